"""Reads every page of a server's `tools/list`, in bounded time and memory."""

from hashlib import sha256
from typing import Any

from mcp import MCPError
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.inbound import find_invalid_x_mcp_header
from mcp_types import METHOD_NOT_FOUND
from pydantic_core import to_json

from toolbay.domain import limits
from toolbay.domain.budgets.answer_budget import LISTING_MEMORY_BYTES, AnswerBudget, shared_budget
from toolbay.domain.connectors import Connector
from toolbay.domain.excerpts import shorten
from toolbay.domain.instructions import KEPT_CHARACTERS
from toolbay.domain.tools import JsonObject, Tool
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.mcp import leniency
from toolbay.upstream.mcp.connection import Connection
from toolbay.upstream.mcp.other_lists import read_lists
from toolbay.upstream.mcp.refusals import HttpRefusal
from toolbay.upstream.net.http import TooLarge
from toolbay.upstream.targets import Listing

_MOST_PAGES = 1_000
_MOST_FRUITLESS_PAGES = 20
_MOST_ENTRIES = 2 * limits.TOOLS_PER_SNAPSHOT  # enough to be sure that the snapshot will be refused
_MOST_ON_A_PAGE = 100_000
_MOST_WARNINGS = 10


async def list_tools(connector: Connector, connection: Connection) -> Listing:
    shared_budget.set(AnswerBudget(LISTING_MEMORY_BYTES))  # in this task's own context
    offered = connection.capabilities
    try:
        with connection.channel.tool_changes.listing():
            entries, warnings = await _read_pages(connection)
    except MCPError as error:
        if error.code != METHOD_NOT_FOUND or offered is None or "tools" in offered:
            raise
        entries, warnings = [], ["The server offers no tools."]
    others, other_warnings = await read_lists(connector, connection)
    tools, skipped = [], []
    for entry in entries:
        tool = _redacted(entry, connection)
        if not isinstance(tool, dict):
            tools.append(tool)  # the snapshot warns of it
        elif problem := leniency.why_unusable(tool) or (connection.is_modern and _header_problem(tool)):
            skipped.append(shorten(f"Skipped tool {tool.get('name')!r}: {problem}.", 300))
        else:
            leniency.drop_ui_references(tool)
            tools.append(tool)
    if len(skipped) > _MOST_WARNINGS:
        skipped[_MOST_WARNINGS - 1 :] = [f"Skipped {len(skipped) - _MOST_WARNINGS + 1:,} more."]
    instructions = connection.instructions
    if instructions:  # redacted before they are cut, which could leave half of a secret
        instructions = shorten(connection.redactor(instructions), KEPT_CHARACTERS)
    return Listing(tools, connection.dialect, warnings + other_warnings + skipped, instructions, others)


async def _read_pages(connection: Connection) -> tuple[list[Any], list[str]]:
    entries: dict[bytes, Any] = {}
    cursors: list[object] = []
    size = fruitless = 0
    while len(cursors) < _MOST_PAGES and fruitless < _MOST_FRUITLESS_PAGES and len(entries) <= _MOST_ENTRIES:
        page = await _read_page(connection, cursors)
        if not isinstance(page.get("tools"), list):
            raise UpstreamError("The server's answer to tools/list has no list of tools.")
        if (size := size + len(to_json(page))) > limits.UPSTREAM_ANSWER_BYTES:
            raise TooLarge(limits.UPSTREAM_ANSWER_BYTES)
        if len(page["tools"]) > _MOST_ON_A_PAGE:
            raise TooLarge(_MOST_ON_A_PAGE, "tools")
        before = len(entries)
        entries |= {sha256(to_json(entry)).digest(): entry for entry in page["tools"]}
        fruitless = fruitless + 1 if len(entries) == before else 0
        if (cursor := page.get("nextCursor")) is None:
            return list(entries.values()), []
        if isinstance(cursor, list | dict) and len(to_json(cursor)) > limits.TOOL_BYTES:  # the SDK would copy it
            raise UpstreamError("The server's answer to tools/list has a cursor that is not a string.")
        if cursor in cursors and cursors[-1] == "" and fruitless:  # it was taken for no cursor, so it meant the end
            return list(entries.values()), []
        if cursor in cursors:
            return list(entries.values()), ["The server repeated a cursor, so its list of tools may be incomplete."]
        cursors.append(cursor)
    return list(entries.values()), [f"The server's list of tools had not ended after {len(cursors):,} pages."]


async def _read_page(connection: Connection, cursors: list[object]) -> JsonObject:
    """An empty cursor is a real one by the specification. But many servers mean the end by it, and then refuse it."""
    if cursors[-1:] != [""]:
        return await connection.request("tools/list", {"cursor": cursors[-1]} if cursors else {})
    try:
        page = await connection.request("tools/list", {"cursor": ""})
    except (MCPError, HttpRefusal) as error:
        is_passing = isinstance(error, HttpRefusal) and error.status not in (400, 422, 500)
        if is_passing or isinstance(error, ConnectionClosedError):
            raise
        page = {}
    return page if page.get("tools") is not None else {"tools": []}


def _redacted(entry: Any, connection: Connection) -> Any:
    """The name is kept, as the tool could not be called by any other."""
    name = {"name": entry["name"]} if isinstance(entry, dict) and "name" in entry else None
    cleaned = connection.redactor.definition(entry)
    if name:
        cleaned |= name
    return cleaned


def _header_problem(tool: JsonObject) -> str | None:
    """The specification has clients drop a tool whose arguments cannot be mirrored into headers as it asks."""
    return find_invalid_x_mcp_header(Tool(tool).header_schema)
