"""Makes one `tools/call`, and hands its result on as it came."""

import asyncio
from itertools import islice
from typing import Any

from mcp.shared.inbound import (
    MCP_NAME_HEADER,
    encode_header_value,
    find_invalid_x_mcp_header,
    mcp_param_headers,
    x_mcp_header_map,
)
from mcp_types import SERVER_INFO_META_KEY, CallToolResult
from pydantic import ValidationError

from toolbay.domain.questions import Exchange
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.mcp import leniency, rounds
from toolbay.upstream.mcp.connection import Connection
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Dialogue

_FIELDS = "content", "structuredContent", "isError", "_meta", "resultType"
_SAMPLE_ITEMS = 16
_SAMPLE_FIELDS = 64


async def call_tool(
    connection: Connection, name: str, arguments: JsonObject, input_schema: JsonObject, dialogue: Dialogue
) -> ToolResult | Exchange:
    headers = _routing_headers(name, arguments, input_schema) if connection.is_modern else {}
    raw = await rounds.request(connection, "tools/call", {"name": name, "arguments": arguments}, headers, dialogue)
    if isinstance(raw, Exchange):
        return raw
    return await _read_result(connection.redactor(raw) if raw.get("isError") else raw, connection.redactor)


def _routing_headers(name: str, arguments: JsonObject, input_schema: JsonObject) -> dict[str, str]:
    mirrored = x_mcp_header_map(input_schema)
    if mirrored and find_invalid_x_mcp_header(input_schema):
        mirrored = {}
    return {MCP_NAME_HEADER: encode_header_value(name), **mcp_param_headers(mirrored, arguments)}


async def _read_result(raw: JsonObject, redact: Redactor) -> ToolResult:
    leniency.drop_ui_references(raw)
    given = {field: raw[field] for field in _FIELDS if raw.get(field) is not None}
    if "structuredContent" in given:
        given.setdefault("content", [])
    if isinstance(given.get("content"), list):
        given["content"] = await _passable_blocks(given["content"], redact)
    is_error = _check(given).is_error
    content, meta = given["content"], given.get("_meta", {})
    for position, block in enumerate(islice(content, _SAMPLE_ITEMS, None)):
        if not _is_plain_text(block):
            _check({"content": [block]})
        if position % 100 == 0:
            await asyncio.sleep(0)  # every other server's calls share this event loop
    meta.pop(SERVER_INFO_META_KEY, None)
    return ToolResult(content, given.get("structuredContent"), is_error, meta or None)


async def _passable_blocks(blocks: list[Any], redact: Redactor) -> list[Any]:
    """A block of an unknown type is often an error, and so may quote a credential."""
    kept = []
    for position, block in enumerate(blocks, 1):
        if leniency.is_unknown_block(block):
            kept.append(leniency.as_text_block(redact(block)))
        elif not leniency.is_ui_link(block):
            kept.append(block)
        blocks[position - 1] = None  # or a block and its text would both be in memory
        if position % 1000 == 0:
            await asyncio.sleep(0)
    return kept


def _is_plain_text(block: Any) -> bool:
    is_pair = isinstance(block, dict) and len(block) == 2
    return is_pair and block.get("type") == "text" and isinstance(block.get("text"), str)


def _check(result: JsonObject) -> CallToolResult:
    """Checks a sample, as pydantic makes an object for each item that is right and several for each that is wrong."""
    sample = {field: _sample(value, 5 if field == "content" else 1) for field, value in result.items()}
    try:
        return CallToolResult.model_validate(sample, by_name=False)
    except ValidationError as error:
        field = error.errors(include_url=False, include_input=False)[0]["loc"][0]
        raise UpstreamError(f"The server's result is not valid MCP: see its {field}.") from None


def _sample(value: Any, depth: int) -> Any:
    if depth and isinstance(value, list):
        return [_sample(item, depth - 1) for item in value[:_SAMPLE_ITEMS]]
    if depth and isinstance(value, dict):
        return {name: _sample(item, depth - 1) for name, item in islice(value.items(), _SAMPLE_FIELDS)}
    return value
