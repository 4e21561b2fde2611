"""MCP's resources, templates, prompts and completions. The lists come from snapshots, and the rest are calls."""

from itertools import islice

from mcp import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS

from toolbay.domain import names
from toolbay.domain.calls import Call
from toolbay.domain.errors import CallError
from toolbay.domain.excerpts import literal
from toolbay.domain.methods import GET_PROMPT, READ_RESOURCE, Method, methods_of
from toolbay.domain.resources import Listed
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject
from toolbay.services.calls import completions, locate
from toolbay.services.calls.locate import ResourceSource
from toolbay.services.catalog.resources import Entry, entries_of
from toolbay.services.catalog.views import view_of
from toolbay.web.calls import run_call, trace_of
from toolbay.web.mcp import leniency
from toolbay.web.paging import offset_of, page_of
from toolbay.web.pending import Pending
from toolbay.web.requests import Request

CAPABILITIES = {"resources": "resources", "prompts": "prompts", "completion": "completions"}  # by a method's first part

_FIELDS: dict[Listed, str] = {"resource": "resources", "template": "resourceTemplates", "prompt": "prompts"}
_CALLERS_FAULTS = "INVALID_ARGUMENTS", "TOOL_NOT_ENABLED", "DENIED"


def capabilities(request: Request) -> set[str]:
    """They are offered only to those who have a connector that carries them."""
    connectors = view_of(request.gateway, request.caller).shared.connectors.values()
    carried = {name.partition("/")[0] for each in connectors for name in methods_of(each.connector)}
    return carried | {"completions"} if carried else carried


def list_entries(request: Request, kind: Listed, cursor: str | None) -> JsonObject:
    view = view_of(request.gateway, request.caller)
    entries = (
        each for owner in view.connectors.values() for each in entries_of(request.gateway, view.project.id, owner, kind)
    )
    rest = islice(entries, start := offset_of(cursor), None)
    page = page_of((_with_mcp_name(each) if kind == "prompt" else each.listed for each in rest), start)
    return {_FIELDS[kind]: page.values} | ({"nextCursor": page.cursor} if page.cursor else {})


def read_resource(request: Request, uri: str) -> JsonObject:
    view = view_of(request.gateway, request.caller)
    source = locate.only_source(
        locate.sources_of(request.gateway, view, request.caller.user, uri, view.connectors.values()), uri
    )
    if source is None:
        raise MCPError(INVALID_PARAMS, f"You have no resource {literal(uri, 300)}.", {"uri": uri})
    try:
        result = _run(request, source, READ_RESOURCE, {"uri": uri})
    except CallError as error:
        raise error if isinstance(error, Pending) else as_protocol_error(error, uri=uri) from None
    return {"contents": [block["resource"] for block in result.content]}


def get_prompt(request: Request, name: str, arguments: JsonObject, revision: str) -> JsonObject:
    owner, entry = locate.prompt_named(request.gateway, view_of(request.gateway, request.caller), name)
    asked = {"name": entry.listed["name"], "arguments": arguments}
    prompt: JsonObject = _run(request, ResourceSource(owner, entry.account), GET_PROMPT, asked).structured
    for message in prompt["messages"] if leniency.predates_links(revision) else ():
        message["content"] = leniency.link_as_text(message["content"])
    return prompt


def complete(request: Request, params: JsonObject) -> JsonObject:
    gateway, view, reference = request.gateway, view_of(request.gateway, request.caller), params["ref"]
    source: ResourceSource | None
    if reference["type"] == "ref/prompt":
        owner, entry = locate.prompt_named(gateway, view, reference["name"])
        source, method = ResourceSource(owner, entry.account), GET_PROMPT
        params = params | {"ref": {"type": "ref/prompt", "name": entry.listed["name"]}}
    else:
        source = locate.only_source(locate.template_sources(gateway, view, reference["uri"]), reference["uri"])
        method = READ_RESOURCE
    if source is None:
        return completions.NO_COMPLETIONS
    return completions.complete(gateway, request.caller, request.site, view, source, method, params, trace_of(request))


def as_protocol_error(error: CallError, **data: object) -> MCPError:
    """Only a tool's result can be an error, so here a refusal is the protocol's."""
    if isinstance(error, Pending):
        return MCPError(INTERNAL_ERROR, f"{error.code}: {error.for_a_model}", {"code": error.code, **error.reference})
    code = INVALID_PARAMS if error.code in _CALLERS_FAULTS else INTERNAL_ERROR
    return MCPError(code, f"{error.code}: {error}", {"code": error.code, **data})


def _run(request: Request, source: ResourceSource, method: Method, arguments: JsonObject) -> ToolResult:
    name = names.copy_paste_name(source.owner.connector.key, method.name)
    answer = run_call(request, Call(name, arguments, source.account.id))
    if answer.is_cut:
        where = f"It is at {answer.result_url} (send the same Authorization header)." if answer.result_url else ""
        raise CallError("MCP_ERROR", f"The server's answer is too large to send. {where}".strip())
    return answer.result


def _with_mcp_name(entry: Entry) -> JsonObject:
    listed = entry.listed
    return listed | {"name": names.mcp_name(entry.account.key, listed["name"])}
