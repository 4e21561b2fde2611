"""`toolbay_resource`: resources, for the many clients that give a model only tools."""

from collections.abc import Callable

from pydantic import Field
from pydantic_core import to_json

from toolbay.domain import limits, names
from toolbay.domain.calls import Call
from toolbay.domain.errors import CallError
from toolbay.domain.excerpts import literal, shorten
from toolbay.domain.methods import READ_RESOURCE
from toolbay.domain.resources import Listed
from toolbay.domain.results import ToolResult, text_block
from toolbay.domain.tools import JsonObject
from toolbay.domain.views import ConnectorView, View
from toolbay.services.calls import resolve
from toolbay.services.calls.large_results import fit_context
from toolbay.services.calls.run import CallAnswer
from toolbay.services.catalog.resources import entries_of
from toolbay.services.catalog.views import view_of
from toolbay.web.mcp import call_arguments, leniency
from toolbay.web.mcp.tool_set import GatewayTool, schema_of
from toolbay.web.requests import Request
from toolbay.web.wire import Body, parse

_SHOWN_FIELDS = "uri", "uriTemplate", "name", "description", "mimeType"
_LISTS: dict[Listed, str] = {"resource": "resources", "template": "resourceTemplates"}
_KEYS_CHARACTERS = 600


class ResourceArguments(Body):
    connection_key: str = Field(max_length=200, description="The service, as before the slash in a tool's name.")
    uri: str | None = Field(None, max_length=limits.URI_CHARACTERS, description="Left out, its resources are listed.")
    account: str | None = Field(None, max_length=1000, description="An account's id or label. Usually left out.")


_DEFINITION: JsonObject = {
    "name": "toolbay_resource",
    "title": "Read a resource",
    "description": "Read a resource by its URI, such as a resource_link in a result, or list a service's resources.",
    "inputSchema": schema_of(ResourceArguments),
    "annotations": call_arguments.READ_ONLY_OPEN_WORLD,
}


def definitions(view: View) -> list[JsonObject]:
    """None for a caller who has no connector with resources."""
    keys = shorten(", ".join(_keys(view)), _KEYS_CHARACTERS)
    return [_DEFINITION | {"description": f"{_DEFINITION['description']} These have them: {keys}."}] if keys else []


def running_with(run: Callable[[Request, Call], ToolResult]) -> GatewayTool:
    """`run` is how the endpoint runs a connector's tool."""

    def read_or_list(request: Request, arguments: JsonObject) -> ToolResult:
        known = leniency.drop_unknown_arguments(
            _DEFINITION["inputSchema"]["properties"], arguments, is_complete="uri" in arguments
        )
        asked, view = parse(ResourceArguments, known), view_of(request.gateway, request.caller)
        owner = view.connectors.get(key := asked.connection_key.strip())
        if not (owner and owner.carries(READ_RESOURCE)):
            others = shorten(", ".join(_keys(view)), _KEYS_CHARACTERS) or "none"
            raise CallError(
                "TOOL_NOT_ENABLED", f"You have no resources on {literal(key)}. Those that have them: {others}."
            )
        if asked.uri is None:
            return _list(request, owner, asked.account)
        return run(request, Call(names.copy_paste_name(key, READ_RESOURCE.name), {"uri": asked.uri}, asked.account))

    return GatewayTool(_DEFINITION, read_or_list)


def _keys(view: View) -> list[str]:
    return [key for key, each in view.connectors.items() if each.connector.resources and each.carries(READ_RESOURCE)]


def _list(request: Request, owner: ConnectorView, wanted: str | None) -> ToolResult:
    account = resolve.choose_account(request.site, owner, wanted)
    found = {
        field: [
            {name: value for name, value in each.listed.items() if name in _SHOWN_FIELDS}
            for each in entries_of(request.gateway, request.caller.project_id, owner, kind, account if wanted else None)
        ]
        for kind, field in _LISTS.items()
    }
    source = CallAnswer(account, ToolResult([text_block(to_json(found).decode())]), owner.connector, READ_RESOURCE.name)
    return fit_context(request.gateway, request.caller, request.site, source.result, source)
