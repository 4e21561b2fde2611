"""Parses what a server sends, within a budget, and gives each answer to the request that it belongs to.

The SDK's own parsing takes a hundred times the bytes of a list of small rows, and drops what it cannot read, which
leaves the request waiting. So every transport's messages come here first. An answer goes straight to its `Pending`,
and the SDK is given an empty one with the same id, which ends its wait.
"""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from mcp import MCPError
from mcp.shared.dispatcher import coerce_request_id
from mcp_types import PARSE_ERROR, ErrorData
from pydantic import ValidationError
from pydantic_core import from_json, to_json

from toolbay.domain import limits
from toolbay.domain.budgets.answer_budget import AnswerBudget, memory_to_parse, shared_budget
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import AnswerTooCostly
from toolbay.upstream.net.http import TooLarge

_LOWEST_ID = 2**20  # far from the 0 or 1 that a careless server puts on every answer
_EDGE_BYTES = 512
_ID = re.compile(rb'"id"\s*:\s*"?(\d{1,10})\b')
_ANSWER = re.compile(rb'\s*\{\s*(?:"(?:jsonrpc|id)"\s*:[^,]*,\s*)*"(?:result|error)"')  # and not a log that quotes one
_MOST_SERVER_REQUESTS = 1_000  # between two of ours: each takes a task until the server has read its answer
_TOO_MUCH = "The answer is too large: it has more values than fit in the gateway's memory for one request."


@dataclass(slots=True)
class Pending:
    """A request that waits for its answer."""

    id: int
    budget: AnswerBudget
    outcome: JsonObject | Exception | None = None

    def result(self) -> JsonObject:
        if isinstance(self.outcome, dict):
            return self.outcome
        raise self.outcome or not_mcp()


# The SDK sends a request, and resumes its stream, in a copy of its caller's context.
being_sent = ContextVar[Pending | None]("being_sent", default=None)


class Message:
    """One message as it arrives. Past a limit only its two ends are kept, as one of them holds its id."""

    def __init__(self, budget: AnswerBudget) -> None:
        self.budget = budget
        self.refusal: Exception | None = None
        self.head = self.tail = b""
        self._data = bytearray()

    def add(self, piece: bytes) -> None:
        if len(self.head) < _EDGE_BYTES:
            self.head += piece[: _EDGE_BYTES - len(self.head)]
        self.tail = (self.tail + piece[-_EDGE_BYTES:])[-_EDGE_BYTES:]
        if self.refusal:
            return
        if len(self._data) + len(piece) > limits.UPSTREAM_ANSWER_BYTES:
            self._refuse(TooLarge(limits.UPSTREAM_ANSWER_BYTES))
        elif not self.budget.take(len(piece)):
            self._refuse(AnswerTooCostly(_TOO_MUCH))
        else:
            self._data += piece

    def take(self) -> bytes:
        data, self._data = bytes(self._data), bytearray()
        self.budget.give_back(len(data))
        return data

    def _refuse(self, refusal: Exception) -> None:
        self.refusal = refusal
        self.take()


class Inbox:
    """The requests under way on one channel. `own` is the request whose HTTP response a message came in, if any.

    A method that takes a message gives the small one that the SDK should see in its place, or None.
    """

    def __init__(self) -> None:
        # Several processes may share one session, and a server routes its answers by id.
        self._first_id = self._next_id = _LOWEST_ID + secrets.randbits(30)
        self._pending: dict[int, Pending] = {}
        self._server_requests = 0
        self.messages = 0
        self.exchanges = 0  # requests begun, and requests ended

    @contextmanager
    def expecting(self) -> Iterator[Pending]:
        pending = self._pending[self._next_id] = Pending(self._next_id, shared_budget.get() or AnswerBudget())
        self._next_id += 1
        self._server_requests = 0
        self.exchanges += 1
        token = being_sent.set(pending)
        try:
            yield pending
        finally:
            being_sent.reset(token)
            self.exchanges += 1
            self._pending.pop(pending.id, None)
            pending.outcome = None  # the transport keeps its last context, and would keep the answer with it

    def new_message(self, own: Pending | None) -> Message:
        likely = own or self._only_pending()
        return Message(likely.budget if likely else AnswerBudget())

    def deliver(self, message: Message, own: Pending | None) -> bytes | None:
        self.messages += 1
        try:
            parsed, size = _parse(message)
        except (TooLarge, AnswerTooCostly) as refusal:  # without its traceback, whose frames hold the message
            return self.settle(own or self._named_in(message) or self._suspect(message), refusal.with_traceback(None))
        except ValueError:
            return self.settle(own or self._named_in(message), not_mcp())
        if parsed.get("jsonrpc") != "2.0":
            return self.settle(own, not_mcp())  # on a shared stream, servers print logs among their messages
        if isinstance(parsed.get("method"), str):
            return self._server_request(parsed)
        named = _gateway_id(parsed.get("id"))
        if own and named not in (own.id, None):
            return self.settle(own, not_mcp())  # it answers another request, which may be another caller's
        if pending := own or self._pending.get(named or 0):
            return self.settle(pending, _outcome(parsed) if pending.budget.take(size) else AnswerTooCostly(_TOO_MUCH))
        return None

    def refuse_early(self, message: Message, own: Pending | None) -> bytes | None:
        """Fail the request of a message that is already too large, without waiting for its end."""
        return self.settle(own or self._named_in(message), message.refusal) if message.refusal else None

    def settle(self, pending: Pending | None, outcome: JsonObject | Exception) -> bytes | None:
        """Only a request's first outcome counts, and only while its caller waits."""
        if pending is None or self._pending.pop(pending.id, None) is None:
            return None
        pending.outcome = outcome
        return b'{"jsonrpc":"2.0","id":%d,"result":{}}' % pending.id

    def _server_request(self, parsed: JsonObject) -> bytes | None:
        """Nobody listens to notifications, and no request that the gateway answers has parameters."""
        request_id, method = parsed.get("id"), parsed["method"][:_EDGE_BYTES]
        has_id = type(request_id) in (int, str) and len(str(request_id)) <= _EDGE_BYTES
        if not has_id or self._server_requests >= _MOST_SERVER_REQUESTS:
            return None
        self._server_requests += 1
        return to_json({"jsonrpc": "2.0", "id": request_id, "method": method})

    def _named_in(self, message: Message) -> Pending | None:
        """The request that an answer which cannot be parsed is for."""
        ids = _ids_in(message) if _ANSWER.match(message.head) else []
        return next((self._pending[each] for each in ids if each in self._pending), None)

    def _suspect(self, message: Message) -> Pending | None:
        """The only request under way, unless the message is a notification or names an earlier request."""
        names_another = any(self._first_id <= each < self._next_id for each in _ids_in(message))
        return None if names_another or b'"method"' in message.head else self._only_pending()

    def _only_pending(self) -> Pending | None:
        return next(iter(self._pending.values())) if len(self._pending) == 1 else None


def _gateway_id(given: object) -> int | None:
    """The id as a number, if a gateway process could have issued it."""
    number = coerce_request_id(given) if isinstance(given, int | str) else None
    return number if isinstance(number, int) and number >= _LOWEST_ID else None


def _ids_in(message: Message) -> list[int]:
    return [int(found) for found in _ID.findall(message.head + b" " + message.tail)]


def _parse(message: Message) -> tuple[JsonObject, int]:
    """Also gives the memory that it takes."""
    if message.refusal:
        raise message.refusal
    data = message.take()
    if message.head.lstrip()[:1] not in b"{":
        raise ValueError("not an object")
    if not data.isascii():
        data = data.decode(errors="replace").encode()
    if (size := memory_to_parse(data)) > message.budget.left:
        raise AnswerTooCostly(_TOO_MUCH)
    parsed = from_json(data)
    return parsed if isinstance(parsed, dict) else {}, size


def _outcome(parsed: JsonObject) -> JsonObject | MCPError:
    if isinstance(result := parsed.get("result"), dict):
        return result
    try:
        return MCPError.from_error_data(ErrorData.model_validate(parsed.get("error")))
    except ValidationError:
        return not_mcp()


def not_mcp() -> MCPError:
    return MCPError(PARSE_ERROR, "Not a JSON-RPC answer to this request")
