"""Reads a server's lists of resources, templates and prompts. No fault in them keeps its tools from being listed."""

import asyncio
import json
from contextlib import suppress
from typing import Any, NamedTuple

from mcp import MCPError
from mcp_types import METHOD_NOT_FOUND, Prompt, Resource, ResourceTemplate
from pydantic import BaseModel
from pydantic_core import to_json

from toolbay.domain import limits
from toolbay.domain.connectors import Connector
from toolbay.domain.resources import NAMED_BY, Listed
from toolbay.domain.snapshots import is_deeper_than
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.mcp import failures
from toolbay.upstream.mcp.connection import Connection

_PROBE_SECONDS = 1
_LIST_SECONDS = 8
_MOST_PAGES = 1_000
_ENTRY_BYTES = 64 * limits.KIB
_LIST_BYTES = 4 * limits.MIB


class _List(NamedTuple):
    setting: str  # of the connector, and also the server's capability
    method: str
    field: str
    model: type[BaseModel]


_LISTS: dict[Listed, _List] = {
    "prompt": _List("prompts", "prompts/list", "prompts", Prompt),
    "resource": _List("resources", "resources/list", "resources", Resource),
    "template": _List("resources", "resources/templates/list", "resourceTemplates", ResourceTemplate),
}


async def read_lists(connector: Connector, connection: Connection) -> tuple[dict[Listed, list[JsonObject]], list[str]]:
    """The lists that the connector carries, and warnings."""
    found: dict[Listed, list[JsonObject]] = {}
    warnings: list[str] = []
    unused: list[str] = []
    for kind, listed in _LISTS.items():
        is_offered = connection.capabilities is None or listed.setting in connection.capabilities
        if not getattr(connector, listed.setting):
            if is_offered and listed.setting not in unused and await _has_any(connection, listed):
                unused.append(listed.setting)
            continue
        try:
            async with asyncio.timeout(_LIST_SECONDS):
                found[kind] = await _read(connection, kind, warnings) if is_offered else []
        except failures.KNOWN as error:
            warnings.append(
                f"Its {kind}s could not be listed. {failures.explain(error, connection.redactor).for_members}"
            )
    if unused:
        how = f"in the connector's settings, or with {' '.join(f'--{setting}' for setting in unused)}"
        offers = f"The server also offers {' and '.join(unused)}"
        warnings.append(f"{offers}, which the gateway does not carry until they are turned on {how}.")
    return found, warnings


async def _has_any(connection: Connection, listed: _List) -> bool:
    """Popular frameworks declare prompts and resources for every server, so the declaration alone says little."""
    with suppress(Exception):  # this only decides a warning
        return bool((await connection.request(listed.method, {}, probe_seconds=_PROBE_SECONDS)).get(listed.field))
    return False


async def _read(connection: Connection, kind: Listed, warnings: list[str]) -> list[JsonObject]:
    entries: dict[str, JsonObject] = {}
    cursors: list[str] = []
    size = skipped = 0
    while len(cursors) < _MOST_PAGES:
        given, cursor = await _read_page(connection, _LISTS[kind], cursors[-1:])
        for each in given:
            if max(len(entries), skipped) == limits.RESOURCES_PER_LIST or size > _LIST_BYTES:
                warnings.append(f"Only its first {len(entries):,} {kind}s are listed.")
                return list(entries.values())
            if entry := _usable(each, kind, connection):
                entries.setdefault(entry[NAMED_BY[kind]], entry)
                size += len(to_json(entry))
            else:
                skipped += 1
        if not cursor or cursor in cursors:
            break
        cursors.append(cursor)
    if skipped:
        warnings.append(f"Skipped {skipped:,} of its {kind}s, as too large or not valid MCP.")
    return list(entries.values())


async def _read_page(connection: Connection, listed: _List, after: list[str]) -> tuple[list[Any], str | None]:
    try:
        page = await connection.request(listed.method, {"cursor": after[0]} if after else {})
    except MCPError as error:
        if error.code != METHOD_NOT_FOUND:  # many servers have resources and no templates
            raise
        return [], None
    if not isinstance(entries := page.get(listed.field) or [], list):
        raise UpstreamError(f"The server's answer to {listed.method} has no list.")
    return entries, cursor if isinstance(cursor := page.get("nextCursor"), str) else None


def _usable(entry: Any, kind: Listed, connection: Connection) -> JsonObject | None:
    """Clients refuse a whole list for one entry that is not valid."""
    if not isinstance(entry, dict) or is_deeper_than(entry, limits.TOOL_DEPTH) or len(to_json(entry)) > _ENTRY_BYTES:
        return None
    try:
        valid = _LISTS[kind].model.model_validate(connection.redactor.definition(entry), by_name=False)
    except ValueError:
        return None
    usable: JsonObject = json.loads(valid.model_dump_json(by_alias=True, exclude_none=True))
    return usable if 0 < len(usable[NAMED_BY[kind]]) <= limits.URI_CHARACTERS else None
