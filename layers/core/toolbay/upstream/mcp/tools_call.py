"""Makes one `tools/call`, and hands its result on as it came."""

import asyncio

from mcp.shared.inbound import (
    MCP_NAME_HEADER,
    encode_header_value,
    find_invalid_x_mcp_header,
    mcp_param_headers,
    x_mcp_header_map,
)
from mcp_types import SERVER_INFO_META_KEY, CallToolResult
from pydantic import ValidationError

from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.mcp.connection import Connection

_MOST_ROUNDS = 10
_ROUND_PAUSE_SECONDS = 0.05


async def call_tool(connection: Connection, name: str, arguments: JsonObject, input_schema: JsonObject) -> ToolResult:
    headers = _routing_headers(name, arguments, input_schema) if connection.is_modern else {}
    state: JsonObject = {}
    for round_number in range(_MOST_ROUNDS):
        raw = await connection.request("tools/call", {"name": name, "arguments": arguments, **state}, headers)
        if raw.get("resultType") != "input_required":
            return _read_result(connection.redactor(raw) if raw.get("isError") else raw)
        if raw.get("inputRequests") or "requestState" not in raw:
            raise UpstreamError("The tool asked for more input, which the gateway cannot pass on to its client.")
        state = {"requestState": raw["requestState"]}  # the server only wants to be asked again
        await asyncio.sleep(_ROUND_PAUSE_SECONDS * round_number)
    raise UpstreamError(f"The tool had not finished after being asked {_MOST_ROUNDS} times to go on.")


def _routing_headers(name: str, arguments: JsonObject, input_schema: JsonObject) -> dict[str, str]:
    mirrored = x_mcp_header_map(input_schema)
    if mirrored and find_invalid_x_mcp_header(input_schema):
        mirrored = {}
    return {MCP_NAME_HEADER: encode_header_value(name), **mcp_param_headers(mirrored, arguments)}


def _read_result(raw: JsonObject) -> ToolResult:
    given = {field: value for field, value in raw.items() if value is not None}
    if "structuredContent" in given:
        given.setdefault("content", [])
    try:
        checked = CallToolResult.model_validate(given, by_name=False)
    except ValidationError as error:
        raise UpstreamError(f"The server's result is not valid MCP: see its {error.errors()[0]['loc'][0]}.") from None
    meta = {name: value for name, value in given.get("_meta", {}).items() if name != SERVER_INFO_META_KEY}
    return ToolResult(given["content"], given.get("structuredContent"), checked.is_error, meta or None)
