"""`tools/call`. What a model can mend comes back as a tool error that says how."""

from collections.abc import Callable
from dataclasses import replace

from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic_core import to_json

from toolbay.domain.calls import Call
from toolbay.domain.errors import BadRequest, CallError
from toolbay.domain.results import ToolResult, fits_lambda, text_block
from toolbay.domain.tools import JsonObject
from toolbay.services.calls.run import CallAnswer
from toolbay.services.search import tool_search
from toolbay.web.calls import run_call
from toolbay.web.listing import answer_listing
from toolbay.web.mcp import tool_list, tool_metadata
from toolbay.web.mcp.gateway_tools import CallArguments, MetadataArguments, SearchArguments
from toolbay.web.observability import measure
from toolbay.web.requests import Request, check_project
from toolbay.web.search import answer_search
from toolbay.web.wire import parse


def call(request: Request, name: str, arguments: JsonObject, revision: str) -> JsonObject:
    try:
        if run := _GATEWAY_TOOLS.get(name):
            result = run(request, {field: value for field, value in arguments.items() if value is not None})
        else:
            result = _connector_tool(request, name, arguments)
    except CallError as error:
        result = _error(error.code, str(error))
    except BadRequest as error:
        result = _error("INVALID_ARGUMENTS", str(error))
    if result.is_error:
        measure(request.gateway, "FailedToolCalls")
    if revision not in MODERN_PROTOCOL_VERSIONS and not isinstance(result.structured, dict):
        result = replace(result, structured=None)  # earlier revisions can carry only an object
    return result.as_mcp()


def _list_connectors(request: Request, _: JsonObject) -> ToolResult:
    return _structured(answer_listing(request))


def _tool_metadata(request: Request, arguments: JsonObject) -> ToolResult:
    return _structured(tool_metadata.describe_tools(request, parse(MetadataArguments, arguments).tools))


def _search(request: Request, arguments: JsonObject) -> ToolResult:
    check_project(request.caller, arguments.pop("projectId", None))
    asked = parse(SearchArguments, {"ranking": tool_search.best_method(request.gateway), "suggest": True} | arguments)
    return _structured(answer_search(request, asked))


def _call(request: Request, arguments: JsonObject, *, only_reads: bool = False) -> ToolResult:
    _check_shape(arguments)
    asked = parse(CallArguments, arguments)
    call = Call(asked.name.strip(), asked.arguments, request.call_deadline(), asked.account, only_reads)
    return _result(run_call(request, call))


def _check_shape(arguments: JsonObject) -> None:
    """The two mistakes that models make most."""
    if isinstance(arguments.get("arguments"), str):
        raise BadRequest('"arguments" must be an object, not a string of JSON.')
    if stray := [field[:60] for field in arguments if field not in CallArguments.model_fields][:5]:
        shape = '{"name": ..., "arguments": {...}, "account": ...}'
        raise BadRequest(f'Put {", ".join(stray)} inside "arguments". A call has the shape {shape}.')


def _read(request: Request, arguments: JsonObject) -> ToolResult:
    return _call(request, arguments, only_reads=True)


_GATEWAY_TOOLS: dict[str, Callable[[Request, JsonObject], ToolResult]] = {
    "mcpgate_list_connectors": _list_connectors,
    "mcpgate_tool_metadata": _tool_metadata,
    "toolbay_search": _search,
    "toolbay_call": _call,
    "toolbay_read": _read,
}


def _connector_tool(request: Request, name: str, arguments: JsonObject) -> ToolResult:
    answer = run_call(request, Call(name, arguments, request.call_deadline(), account_is_an_argument=True))
    # A client checks a success against the outputSchema that was listed, which only the tool's own result can meet.
    tool = tool_list.tool_named(request, name) if answer.result_url or answer.account is None else None
    if tool and "outputSchema" in tool.definition:
        return replace(answer.result, structured=None, is_error=True)
    return _result(answer)


def _result(answer: CallAnswer) -> ToolResult:
    return replace(answer.result, structured={"resultUrl": answer.result_url}) if answer.result_url else answer.result


def _structured(answer: object) -> ToolResult:
    data = to_json(answer)
    result = ToolResult([text_block(data.decode())], answer)
    if not fits_lambda(result, 3 * len(data)):  # once as it is, and once with every quote escaped
        raise BadRequest("The answer is too large to send. Ask for less, with a lower `limit` or fewer `tools`.")
    return result


def _error(code: str, message: str) -> ToolResult:
    return ToolResult([text_block(f"{code}: {message}")], is_error=True)
