"""What a tool answered, and how large that is once it is sent."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from toolbay.domain import limits
from toolbay.domain.accounts import Account
from toolbay.domain.errors import CallError
from toolbay.domain.tools import JsonObject

_MESSAGE_LENGTH = 1000


@dataclass(frozen=True, slots=True)
class ToolResult:
    content: list[JsonObject]
    structured: Any = None
    is_error: bool = False
    meta: JsonObject | None = None
    may_have_changed_tools: bool = False  # the server would have said so on a stream that nobody was reading
    is_unauthorized: bool = False  # an API answered 401, which may be about this one operation

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block.get("type") == "text")

    def beginning(self, length: int) -> str:
        """The start of `text`, without making all of it."""
        texts = []
        for block in self.content:
            if length >= 0 and block.get("type") == "text":
                texts.append(block["text"][:length])
                length -= len(texts[-1]) + 1
        return "\n".join(texts)

    def as_mcp(self) -> JsonObject:
        optional = {"structuredContent": self.structured, "_meta": self.meta}
        present = {field: value for field, value in optional.items() if value is not None}
        return {"content": self.content, "isError": self.is_error, **present}


@dataclass(frozen=True, slots=True)
class KeptResult:
    """Who may read a large result that is stored as a blob."""

    user: str
    tool: str | None = None  # its copy-paste name; None for the gateway's own tools, and in the first release
    generation: str | None = None  # of its connector
    restrictions: str | None = None  # with no tool, a digest of what was hidden from the caller, if anything was


@dataclass(frozen=True, slots=True)
class ResourceLink:
    """The account whose result linked to a resource."""

    connection_key: str
    account_id: str


def text_block(text: str) -> JsonObject:
    return {"type": "text", "text": text}


def side_by_side(outcomes: Sequence[tuple[Account, ToolResult | CallError]]) -> ToolResult:
    """The answers of several accounts as one, each under its label. It is an error only if all of them are."""
    content, answers = [], []
    for account, outcome in outcomes:
        answer: JsonObject = {"account": account.id, "label": account.label, **as_outcome(outcome)}
        heading = f"Account {account.label!r} ({account.id})" + (":" if answer["ok"] else f" failed, {answer['code']}:")
        content += [text_block(heading), *(answer.get("content") or [text_block(answer.get("message", ""))])]
        answers.append(answer)
    return ToolResult(content, {"results": answers}, is_error=not any(answer["ok"] for answer in answers))


def as_outcome(outcome: ToolResult | CallError) -> JsonObject:
    """How a call ended, as the REST route and a read across accounts both tell it."""
    if isinstance(outcome, CallError):
        delay = {} if outcome.retry_after is None else {"retryAfterSeconds": outcome.retry_after}
        return {"ok": False, "code": outcome.code, "message": str(outcome), **delay}
    given: JsonObject = {"content": outcome.content}
    if outcome.structured is not None:
        given["structuredContent"] = outcome.structured
    if outcome.is_error:
        message = outcome.beginning(_MESSAGE_LENGTH) or "The tool answered with an error."
        return {"ok": False, "code": "MCP_ERROR", "message": message, **given}
    return {"ok": True, **given}


def fits_lambda(result: ToolResult, json_bytes: int) -> bool:
    """`json_bytes` is at least its size as UTF-8 JSON. Escaping makes nothing over 3.5 times as long."""
    most = limits.ENCODED_ANSWER_BYTES
    return 3.5 * json_bytes <= most or encoded_size(result.as_mcp()) <= most


def encoded_size(value: object) -> int:
    """Lambda's limit applies to the envelope, in which the JSON body is escaped a second time."""
    return len(json.dumps(json.dumps(value, separators=(",", ":"))))
