"""An API's answer as a tool's result. It is passed on whatever it holds, as documents are often wrong about it."""

import re
from base64 import b64encode
from contextlib import suppress
from typing import Any

import httpx2
from pydantic_core import to_json

from toolbay.domain.budgets.answer_budget import AnswerBudget, memory_to_parse, shared_budget
from toolbay.domain.openapi.templates import essence, is_json
from toolbay.domain.results import ToolResult, text_block
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import AnswerTooCostly
from toolbay.upstream.mcp import leniency
from toolbay.upstream.mcp.message import TOO_MUCH
from toolbay.upstream.redaction import Redactor

# What it takes to page, to wait, to follow a redirect, or to write conditionally. Others may be a session's secrets.
_PASSED_ON = re.compile(
    r"link|location|etag|last-modified|retry-after|content-(type|range)|(x-)?rate-?limit.*"
    r"|(.*-)?(total.*|count|page.*|pagination.*|cursor|next.*|prev.*|has-?more|continuation.*|offset|limit)"
)
_PICTURES = "image/png", "image/jpeg", "image/gif", "image/webp"  # model APIs refuse a request with any other
_CHARSET = re.compile(
    r"utf-?(16|32).*|iso-?8859.*|latin.*|windows.*|shift.jis|euc.*|gb.*|big5"
)  # not every codec of Python's
_TEXTUAL = re.compile(r"text/.*|.*(json|xml|yaml|javascript|x-www-form-urlencoded)")


def result_of(response: httpx2.Response, redactor: Redactor) -> ToolResult:
    redact = redactor if response.is_error else redactor.answer
    media_type = essence(response.headers.get("content-type", ""))
    headers = {name: redact(value) for name, value in response.headers.items() if _PASSED_ON.fullmatch(name)}
    body: Any = None
    if not response.content:
        content = [] if response.is_success else [text_block(f"HTTP {response.status_code} {response.reason_phrase}")]
    elif (text := _text_of(response, media_type)) is None:
        content = [_binary_block(response.content, media_type)]
    else:
        body = parsed_or_text(text, is_labelled_json=is_json(media_type))
        plain = to_json(body).decode() if "\\" in text and body is not text else text  # JSON may escape any character
        if (redacted := redact(plain)) != plain:
            text, body = redacted, parsed_or_text(redacted, is_labelled_json=is_json(media_type))
        elif plain is not text:  # parsing dropped the first value of a repeated key, which the text still has
            text = redact(text)
        content = [text_block(text)]
    structured = {"status": response.status_code, "body": body, "headers": headers}
    return ToolResult(content, structured, response.is_error, is_unauthorized=response.status_code == 401)


def parsed_or_text(text: str, *, is_labelled_json: bool) -> Any:
    """It takes its memory from the call's budget, as an MCP server's answer does."""
    data = text.encode(errors="replace")
    size = 2 * memory_to_parse(data) if is_labelled_json else 8 * len(data)
    if not (shared_budget.get() or AnswerBudget()).take(size):
        raise AnswerTooCostly(TOO_MUCH)
    try:
        return leniency.parse_json(data) if is_labelled_json else text
    except ValueError:
        return text


def _text_of(response: httpx2.Response, media_type: str) -> str | None:
    """Source files often come as application/octet-stream, so any label may hide text."""
    if _TEXTUAL.fullmatch(media_type):
        named = (response.charset_encoding or "").lower()
        with suppress(LookupError):
            if _CHARSET.fullmatch(named):
                return response.content.decode(named, errors="replace")
        return leniency.as_utf8(response.content).decode()
    try:
        return None if b"\0" in response.content or media_type in _PICTURES else response.content.decode()
    except UnicodeDecodeError:
        return None


def _binary_block(data: bytes, media_type: str) -> JsonObject:
    if not (shared_budget.get() or AnswerBudget()).take(4 * len(data)):
        raise AnswerTooCostly(TOO_MUCH)
    encoded = b64encode(data).decode()
    if media_type in _PICTURES or media_type.startswith("audio/"):
        return {"type": media_type.partition("/")[0], "data": encoded, "mimeType": media_type}
    resource = {"uri": "toolbay:answer", "mimeType": media_type or "application/octet-stream", "blob": encoded}
    return {"type": "resource", "resource": resource}
