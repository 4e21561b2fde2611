"""The tools of `/mcp/agent`. Their words must do without the server's instructions, which most frameworks drop."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from toolbay.domain.calls import Call
from toolbay.domain.errors import Unavailable
from toolbay.domain.limits import QUERY_CHARACTERS
from toolbay.domain.results import ToolResult, text_block
from toolbay.domain.tools import JsonObject
from toolbay.services.calls.large_results import fit_context, result_characters
from toolbay.services.catalog.views import view_of
from toolbay.services.search.several import search_several
from toolbay.web.calls import run_uncut
from toolbay.web.mcp import call_arguments, find_text, gateway_tools, leniency, resource_tool
from toolbay.web.mcp.result_tool import read_result
from toolbay.web.mcp.tool_set import READ_ONLY_CLOSED_WORLD, ToolSet, by_name, gateway_tool, schema_of
from toolbay.web.requests import Request
from toolbay.web.wire import Query, parse

_INSTRUCTIONS = (
    "Toolbay gives you the tools of all the user's connected services. Find one with toolbay_find, then run it with "
    "toolbay_read or toolbay_call. Search before you conclude that something cannot be done."
)
_DESCRIPTION_CHARACTERS = 1024  # the most that some model APIs take


class FindArguments(Query, extra="forbid"):
    queries: list[Annotated[str, Field(max_length=QUERY_CHARACTERS)]] = Field(
        min_length=1,
        max_length=8,
        description='A few words for each action that you need, as in ["list open issues", "send message"].',
    )
    namespace: str = Field("", description='Only this service. With it, the query "*" names all its tools.')
    limit: int = Field(5, ge=1, le=100, description="Tools for each query.")


@gateway_tool(
    name="toolbay_find",
    title="Find tools",
    description=(
        "Find tools among those of all the user's services. Start here, with a query for each step of the task. "
        "Each hit has a name and a signature, which are enough to run it with toolbay_read or toolbay_call. "
        "A query that is a tool's exact name, as in linear/create_issue, gives its whole definition."
    ),
    inputSchema=schema_of(FindArguments),
    annotations=READ_ONLY_CLOSED_WORLD,
)
def _find(request: Request, arguments: JsonObject) -> ToolResult:
    arguments = leniency.with_list(arguments, "queries", singular="query")
    known = leniency.drop_unknown_arguments(FindArguments.model_fields, arguments, is_complete="queries" in arguments)
    asked = parse(FindArguments, known)
    found = search_several(request.gateway, request.caller, asked.queries, asked.namespace, asked.limit)
    return ToolResult([text_block(find_text.write(request, found))])


@gateway_tool(
    name="toolbay_read",
    title="Run a read-only tool",
    description=(
        "Run a tool that toolbay_find marks (reads), and get its result. It refuses every other tool. "
        'With `account` = "*", it asks all the user\'s accounts on that service.'
    ),
    inputSchema=call_arguments.schema("toolbay_find", only_reads=True),
    annotations=call_arguments.READ_ONLY_OPEN_WORLD,
)
def _read(request: Request, arguments: JsonObject) -> ToolResult:
    return _run(request, call_arguments.read(request, arguments, only_reads=True))


@gateway_tool(
    name="toolbay_call",
    title="Run a tool",
    description="Run a tool that toolbay_find marks (writes), and get its result. It may change or delete things.",
    inputSchema=call_arguments.schema("toolbay_find", only_reads=False),
    annotations=call_arguments.MAY_WRITE,
)
def _call(request: Request, arguments: JsonObject) -> ToolResult:
    return _run(request, call_arguments.read(request, arguments, only_reads=False))


@gateway_tool(**gateway_tools.list_connectors.definition)
def _list_connectors(request: Request, arguments: JsonObject) -> ToolResult:
    """Its structured content only repeats its text, and so is not counted."""
    listing = gateway_tools.list_connectors.run(request, arguments)
    if len(listing.text) <= result_characters(request.gateway, request.caller):
        return listing
    return fit_context(request.gateway, request.caller, request.site, listing, None)


def _run(request: Request, call: Call) -> ToolResult:
    answer = run_uncut(request, call)
    return fit_context(request.gateway, request.caller, request.site, answer.result, answer)


def _definitions(request: Request) -> list[JsonObject]:
    """A model searches only if it suspects that a tool exists, so it is told which services there are."""
    described, optional = _find.definition["description"], []
    with suppress(Unavailable):  # a client that cannot list its tools does not start at all
        view = view_of(request.gateway, request.caller)
        described += f" {find_text.services(view, _DESCRIPTION_CHARACTERS - len(described) - 1)}"
        optional = resource_tool.definitions(view)
    return [_find.definition | {"description": described}, *(each.definition for each in _ALL[1:]), *optional]


_ALL = _find, _read, _call, read_result, _list_connectors
TOOLS = ToolSet(_INSTRUCTIONS, _definitions, by_name([*_ALL, resource_tool.running_with(_run)]), _run)
