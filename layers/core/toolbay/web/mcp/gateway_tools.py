"""The gateway's tools on `/mcp` and `/mcp/search`. Their words are for a model that has never seen Toolbay."""

from contextlib import suppress
from dataclasses import replace

from pydantic import Field
from pydantic_core import to_json

from toolbay.domain.calls import Call
from toolbay.domain.errors import BadRequest, Unavailable
from toolbay.domain.results import ToolResult, fits_lambda, text_block
from toolbay.domain.tools import JsonObject
from toolbay.services.calls.run import CallAnswer
from toolbay.services.catalog.views import tool_named, view_of
from toolbay.services.search import tool_search
from toolbay.web.calls import run_call
from toolbay.web.listing import answer_listing
from toolbay.web.mcp import call_arguments, leniency, resource_tool, tool_metadata
from toolbay.web.mcp.result_tool import read_result
from toolbay.web.mcp.tool_set import READ_ONLY_CLOSED_WORLD, ToolSet, by_name, gateway_tool, schema_of
from toolbay.web.requests import Request, check_project
from toolbay.web.search import SearchQuery, answer_search
from toolbay.web.wire import Query, parse

_INSTRUCTIONS = """\
Toolbay gives you the tools of all the user's connected services, far more than are listed here. To use one:
1. Find it: toolbay_search with a few words for what you want to do, such as {"query": "create issue"}.
2. Read its arguments: toolbay_search with {"namespace": <its connectionKey>, "query": <its toolName>, \
"includeInputSchema": true}.
3. Run it by its `name`: with toolbay_read if its isReadOnly is true, else with toolbay_call.
If no hit fits, search in the words that a developer would name the tool with, or give only {"namespace": \
<connectionKey>} to list that service's tools. Do so before you conclude that something cannot be done. \
mcpgate_list_connectors shows the user's accounts on each service. If one is not connected, give the user its \
connectUrl."""


class NoArguments(Query):
    pass


class SearchArguments(SearchQuery, extra="forbid"):
    """Refuses unknown fields, so that a misspelt `query` is not read as empty."""


class MetadataArguments(Query):
    tools: list[str] | None = Field(None, description="MCP names, as in linear_create_issue. Left out: all tools.")


_SEARCH_SCHEMA = schema_of(SearchArguments, ranking=None, suggest=True)


@gateway_tool(
    name="mcpgate_list_connectors",
    title="List connectors",
    description=(
        "List the services that this gateway can reach: whether each is connected, the user's accounts on it (id, "
        "label, and which is the default), its number of tools, and the connectUrl where the user connects it."
    ),
    inputSchema=schema_of(NoArguments),
    annotations=READ_ONLY_CLOSED_WORLD,
)
def list_connectors(request: Request, _: JsonObject) -> ToolResult:
    return _structured(answer_listing(request))


@gateway_tool(
    name="mcpgate_tool_metadata",
    title="Describe tools' risk",
    description=(
        "Give tools' titles, whether each reads, writes or deletes, and a phrase for an approval prompt. "
        "It gives no schemas: toolbay_search does."
    ),
    inputSchema=schema_of(MetadataArguments),
    annotations=READ_ONLY_CLOSED_WORLD,
)
def _tool_metadata(request: Request, arguments: JsonObject) -> ToolResult:
    return _structured(tool_metadata.describe_tools(request, parse(MetadataArguments, arguments).tools))


@gateway_tool(
    name="toolbay_search",
    title="Search tools",
    description=(
        "Find a tool among those of all connected services. Start here. Give `query` a few words for one action, "
        'such as "send message"; hits come best first, without their arguments. To get one tool\'s arguments, '
        "search again with `namespace` = its connectionKey, `query` = its toolName and `includeInputSchema` = "
        "true. Then run it with toolbay_read or toolbay_call. With only `namespace`, this lists that service's "
        "tools, and with nothing, the services. `suggestions` are services that may fit, but that the user must "
        "connect first."
    ),
    inputSchema=_SEARCH_SCHEMA,
    annotations=READ_ONLY_CLOSED_WORLD,
)
def _search(request: Request, arguments: JsonObject) -> ToolResult:
    check_project(request.caller, arguments.pop("projectId", None))
    known = leniency.drop_unknown_arguments(_SEARCH_SCHEMA["properties"], arguments, is_complete="query" in arguments)
    asked = parse(SearchArguments, {"ranking": tool_search.best_method(request.gateway), "suggest": True} | known)
    return _structured(answer_search(request, _with_namespace(request, asked)))


def _with_namespace(request: Request, asked: SearchArguments) -> SearchArguments:
    """A tool's whole name says which connector it is on, so a model that wants its schema need not say so twice."""
    if asked.namespace or not asked.include_input_schema:
        return asked
    view = view_of(request.gateway, request.caller)
    row = view.find(asked.query.strip())
    return asked if row is None else asked.model_copy(update={"namespace": view.tool_table.key(row)})


@gateway_tool(
    name="toolbay_call",
    title="Run a tool",
    description=(
        "Run any tool that toolbay_search found, and get its own result. The tool may change or delete things. "
        "For one whose isReadOnly is true, use toolbay_read instead."
    ),
    inputSchema=call_arguments.schema("toolbay_search", only_reads=False),
    annotations=call_arguments.MAY_WRITE,
)
def _call(request: Request, arguments: JsonObject) -> ToolResult:
    return _run(request, call_arguments.read(request, arguments, only_reads=False))


@gateway_tool(
    name="toolbay_read",
    title="Run a read-only tool",
    description=(
        "Run a tool that toolbay_search found with isReadOnly true, and get its own result. It refuses every other "
        'tool. With `account` = "*", it asks all the user\'s accounts on that service and labels each answer.'
    ),
    inputSchema=call_arguments.schema("toolbay_search", only_reads=True),
    annotations=call_arguments.READ_ONLY_OPEN_WORLD,
)
def _read(request: Request, arguments: JsonObject) -> ToolResult:
    return _run(request, call_arguments.read(request, arguments, only_reads=True))


def _run(request: Request, call: Call) -> ToolResult:
    return _result(run_call(request, call))


def _run_by_mcp_name(request: Request, call: Call) -> ToolResult:
    answer = run_call(request, call)
    # A client checks a success against the outputSchema that was listed, which only the tool's own result can meet.
    tool = tool_named(request.gateway, request.caller, call.name) if answer.is_cut or answer.account is None else None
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


def _definitions(request: Request) -> list[JsonObject]:
    """Two more are listed once a project has a use for them."""
    listed = [each.definition for each in _LISTED]
    with suppress(Unavailable):  # a client that cannot list its tools does not start at all
        view = view_of(request.gateway, request.caller)
        optional = resource_tool.definitions(view)
        listed += [*optional, read_result.definition] if optional or view.has_calls_that_wait else []
    return listed


_LISTED = list_connectors, _tool_metadata, _search, _call, _read
_ALL = *_LISTED, read_result, resource_tool.running_with(_run)
TOOLS = ToolSet(_INSTRUCTIONS, _definitions, by_name(_ALL), _run_by_mcp_name)
