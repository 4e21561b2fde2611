"""Reads a resource, fetches a prompt or asks for completions. Each answer becomes a tool's result."""

from typing import Any

from mcp import MCPError
from mcp.shared.inbound import MCP_NAME_HEADER, NAME_BEARING_METHODS, encode_header_value
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, CompleteResult, GetPromptResult, ReadResourceResult
from pydantic import BaseModel, ValidationError

from toolbay.domain.methods import COMPLETE, GET_PROMPT, READ_RESOURCE, Method
from toolbay.domain.questions import Exchange
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import InvalidParams, UpstreamError
from toolbay.upstream.mcp import failures, rounds
from toolbay.upstream.mcp.connection import Connection
from toolbay.upstream.targets import Dialogue

_RESOURCE_NOT_FOUND = -32002  # before 2026-07-28
_MOST_ITEMS = 10_000  # as pydantic makes several objects for each
# The model of each answer, its list, and any other fields that are passed on.
_ANSWERS: dict[str, tuple[type[BaseModel], str, *tuple[str, ...]]] = {
    READ_RESOURCE.name: (ReadResourceResult, "contents"),
    GET_PROMPT.name: (GetPromptResult, "messages", "description"),
    COMPLETE.name: (CompleteResult, "completion"),
}


async def request(
    connection: Connection, method: Method, params: JsonObject, dialogue: Dialogue
) -> ToolResult | Exchange:
    named = params.get(NAME_BEARING_METHODS.get(method.name, ""))
    headers = {MCP_NAME_HEADER: encode_header_value(named)} if named and connection.is_modern else {}
    try:
        raw = await rounds.request(connection, method.name, params, headers, dialogue)
    except MCPError as error:
        if method is COMPLETE and error.code == METHOD_NOT_FOUND:
            return ToolResult([], {"completion": {"values": []}})
        if error.code in (INVALID_PARAMS, _RESOURCE_NOT_FOUND):
            raise InvalidParams(str(failures.explain(error, connection.redactor))) from None
        raise
    if isinstance(raw, Exchange):
        return raw
    answer = _checked(raw, *_ANSWERS[method.name])
    if method is READ_RESOURCE:
        return ToolResult([{"type": "resource", "resource": each} for each in answer["contents"]])
    return ToolResult([], answer)


def _checked(raw: JsonObject, model: type[BaseModel], *fields: str) -> JsonObject:
    answer: dict[str, Any] = {field: raw[field] for field in fields if raw.get(field) is not None}
    if isinstance(items := answer.get(fields[0]), list) and len(items) > _MOST_ITEMS:
        raise UpstreamError(f"The server's answer has more than {_MOST_ITEMS:,} {fields[0]}.")
    try:
        model.model_validate(answer, by_name=False)
    except ValidationError as error:
        field = error.errors(include_url=False, include_input=False)[0]["loc"][0]
        raise UpstreamError(f"The server's answer is not valid MCP: see its {field}.") from None
    return answer
