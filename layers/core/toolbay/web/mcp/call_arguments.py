"""What `toolbay_call` and `toolbay_read` take, on every endpoint."""

from typing import Any

from pydantic import Field

from toolbay.domain.calls import Call
from toolbay.domain.errors import BadRequest
from toolbay.domain.tools import JsonObject
from toolbay.services.catalog.views import tool_named
from toolbay.web.mcp import leniency
from toolbay.web.mcp.tool_set import schema_of
from toolbay.web.requests import Request
from toolbay.web.wire import Body, parse

MAY_WRITE = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}
READ_ONLY_OPEN_WORLD = {"readOnlyHint": True, "openWorldHint": True}


class CallArguments(Body):
    name: str = Field(max_length=2000)
    arguments: dict[str, Any] = Field({}, description="The tool's own arguments, as its inputSchema asks.")
    account: str | None = Field(None, max_length=1000)


def schema(search_tool: str, *, only_reads: bool) -> JsonObject:
    listed, every = schema_of(CallArguments), ', or "*" for all of them' if only_reads else ""
    name, account = (listed["properties"][each] for each in ("name", "account"))
    name["description"] = f"The tool's `name` from {search_tool}, as in linear/create_issue."
    account["description"] = f"An account's id or label{every}. Left out, it is the user's default account."
    return listed


def read(request: Request, arguments: JsonObject, *, only_reads: bool) -> Call:
    asked = parse(CallArguments, _without_strays(request, arguments))
    return Call(asked.name.strip(), asked.arguments, asked.account, only_reads)


def _without_strays(request: Request, arguments: JsonObject) -> JsonObject:
    """Models often put a tool's own arguments beside its name. To run it without them would do something else."""
    if arguments.keys() <= CallArguments.model_fields.keys():
        return arguments
    tool = tool_named(request.gateway, request.caller, str(arguments.get("name")).strip())
    inside = arguments.get("arguments")
    misplaced = tool.parameters.keys() - (inside if isinstance(inside, dict) else ()) if tool else ()
    known = leniency.drop_unknown_arguments(
        CallArguments.model_fields, arguments, is_complete=inside is not None, misplaced=misplaced
    )
    if strays := [field[:60] for field in known if field not in CallArguments.model_fields][:5]:
        shape = '{"name": ..., "arguments": {...}, "account": ...}'
        raise BadRequest(f'Put {", ".join(strays)} inside "arguments". A call has the shape {shape}.')
    return known
