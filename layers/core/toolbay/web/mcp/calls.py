"""`tools/call`. What a model can mend comes back as a tool error that says how."""

from dataclasses import replace

from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolbay.domain.calls import Call
from toolbay.domain.errors import BadRequest, CallError
from toolbay.domain.results import ToolResult, text_block
from toolbay.domain.tools import JsonObject
from toolbay.web.mcp import leniency
from toolbay.web.mcp.elicitation import Round, converse
from toolbay.web.mcp.resources import capabilities
from toolbay.web.mcp.result_tool import read_result
from toolbay.web.mcp.tool_set import ToolSet
from toolbay.web.observability import measure
from toolbay.web.pending import Pending
from toolbay.web.requests import Request


def call(request: Request, tools: ToolSet, name: str, arguments: JsonObject, revision: str, this: Round) -> JsonObject:
    try:
        return converse(request, this, lambda resumed: _answer(resumed, tools, name, arguments, revision))
    except Pending as pending:
        return pending.as_result(is_error=name != read_result.definition["name"]).as_mcp()


def _answer(request: Request, tools: ToolSet, name: str, arguments: JsonObject, revision: str) -> JsonObject:
    try:
        if own := tools.by_name.get(name):
            result = own.run(request, leniency.given_arguments(own.definition["inputSchema"], arguments))
        else:
            result = tools.run_by_mcp_name(request, Call(name, arguments, account_is_an_argument=True))
    except Pending:
        raise
    except CallError as error:
        result = _error(error.code, str(error))
    except BadRequest as error:
        result = _error("INVALID_ARGUMENTS", str(error))
    if result.is_error:
        measure(request.gateway, "FailedToolCalls")
    if revision not in MODERN_PROTOCOL_VERSIONS and not isinstance(result.structured, dict):
        result = replace(result, structured=None)  # earlier revisions can carry only an object
    # Only where links can be read: a script that names no revision counts as an old client, and may expect them.
    has_links = any(block.get("type") == "resource_link" for block in result.content)
    if has_links and leniency.predates_links(revision) and "resources" in capabilities(request):
        result = replace(result, content=list(map(leniency.link_as_text, result.content)))
    return result.as_mcp()


def _error(code: str, message: str) -> ToolResult:
    return ToolResult([text_block(f"{code}: {message}")], is_error=True)
