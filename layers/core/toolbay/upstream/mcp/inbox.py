"""Gives each answer that a server sends to the request that it belongs to.

The SDK's own parsing takes a hundred times the bytes of a list of small rows, and drops what it cannot read, which
leaves the request waiting. So every transport's messages come here first. An answer goes straight to its `Pending`,
and the SDK is given an empty one with the same id, which ends its wait.
"""

import math
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import anyio
from mcp import MCPError
from mcp.shared.dispatcher import coerce_request_id
from mcp_types import METHOD_NOT_FOUND, PARSE_ERROR
from pydantic_core import to_json

from toolbay.domain.budgets.answer_budget import AnswerBudget, shared_budget
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import AnswerTooCostly
from toolbay.upstream.mcp import leniency
from toolbay.upstream.mcp.message import TOO_MUCH, Message
from toolbay.upstream.mcp.server_requests import ELICITATION, ServerRequests
from toolbay.upstream.mcp.tool_changes import ToolChanges
from toolbay.upstream.net.http import TooLarge

GRACE_SECONDS = 2  # for a proper answer to follow what may have been a request's broken one

_LOWEST_ID = 2**20  # far from the 0 or 1 that a careless server puts on every answer
_ENVELOPE = frozenset({"jsonrpc", "id", "result", "error"})
_MOST_ABANDONED = 100
_NAME_CHARACTERS = 512  # of the id or method of a server's request
_MOST_SERVER_REQUESTS = 1_000  # between two of ours: each takes a task until the server has read its answer


class NotMcp(MCPError):
    def __init__(self) -> None:
        super().__init__(PARSE_ERROR, "Not a JSON-RPC answer to this request")


@dataclass(slots=True)
class Pending:
    """A request that waits for its answer."""

    id: int
    budget: AnswerBudget
    outcome: JsonObject | Exception | None = None
    wait: anyio.CancelScope = field(default_factory=anyio.CancelScope)  # the request is sent inside it

    def result(self) -> JsonObject:
        if isinstance(self.outcome, dict):
            return self.outcome
        raise self.outcome or NotMcp()

    def fail_soon(self, failure: Exception) -> None:
        """Fail shortly, unless a proper answer comes first."""
        self.outcome = failure
        self.wait.deadline = min(self.wait.deadline, anyio.current_time() + GRACE_SECONDS)


@dataclass(frozen=True, slots=True)
class _Stray:
    """An answer that names no request. It is for one of those that were under way, whose ids are below `before`."""

    before: int
    failure: Exception


# The SDK sends a request, and resumes its stream, in a copy of its caller's context.
being_sent = ContextVar[Pending | None]("being_sent", default=None)


class Inbox:
    """The requests under way on one channel. `own` is the request whose HTTP response a message came in, if any.

    A method that takes a message gives the small ones that the SDK should see in its place.
    """

    def __init__(self, tool_changes: ToolChanges | None = None, requests: ServerRequests | None = None) -> None:
        self.tool_changes = tool_changes or ToolChanges()
        self.requests = requests or ServerRequests()
        # Several processes may share one session, and a server routes its answers by id.
        self._first_id = self._next_id = _LOWEST_ID + secrets.randbits(30)
        self._pending: dict[int, Pending] = {}
        self._abandoned: set[int] = set()  # requests that the server may still answer, though nobody waits
        self._strays: list[_Stray] = []
        self._has_notified = False  # since the last answer; a careless server answers notifications too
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
            if self._pending.pop(pending.id, None):
                self._abandon(pending)
            pending.outcome = None  # the transport keeps its last context, and would keep the answer with it

    def note_notification(self) -> None:
        self._has_notified = True

    def new_message(self, own: Pending | None) -> Message:
        likely = own or self._only_pending()
        return Message(likely.budget if likely else AnswerBudget())

    def deliver(self, message: Message, own: Pending | None) -> list[bytes]:
        self.messages += 1
        try:
            batch, size = message.parse()
        except (TooLarge, AnswerTooCostly) as refusal:  # without its traceback, whose frames hold the message
            return self._unreadable(message, own, refusal.with_traceback(None))
        except ValueError:
            return self._unreadable(message, own, NotMcp())
        return [small for parsed in batch for small in self._route(parsed, size, own)]

    def refuse_early(self, message: Message, own: Pending | None) -> list[bytes]:
        """Fail the request of a message that is already too large, without waiting for its end."""
        return self.settle(own or self._named_in(message), message.refusal) if message.refusal else []

    def settle(self, pending: Pending | None, outcome: JsonObject | Exception) -> list[bytes]:
        """Only a request's first outcome counts, and only while its caller waits."""
        if pending is None or self._pending.pop(pending.id, None) is None:
            return []
        pending.outcome, pending.wait.deadline, self._has_notified = outcome, math.inf, False
        self._match_strays()
        return [b'{"jsonrpc":"2.0","id":%d,"result":{}}' % pending.id]

    def _route(self, parsed: JsonObject, size: int, own: Pending | None) -> list[bytes]:
        named = _gateway_id(parsed.get("id"))
        if "jsonrpc" not in parsed and not (named and len(parsed) > 1 and parsed.keys() <= _ENVELOPE):
            return self.settle(own, NotMcp())  # on a shared stream, servers print logs among their messages
        if isinstance(parsed.get("method"), str):
            return self._from_server(parsed, own)
        if own and named not in (own.id, None):
            return self.settle(own, NotMcp())  # it answers another request, which may be another caller's
        if pending := own or self._pending.get(named or 0):
            return self.settle(pending, _outcome(parsed) if pending.budget.take(size) else AnswerTooCostly(TOO_MUCH))
        if named and self._was_issued(named):
            self._abandoned.discard(named)
            return []
        if not parsed.keys() & {"result", "error"}:
            return []
        # A result that names no request may be another caller's, so it is never passed on.
        outcome = _outcome(parsed)
        if self._has_notified and _may_answer_notification(outcome):
            return []
        return self._stray(outcome if isinstance(outcome, MCPError) else NotMcp())

    def _unreadable(self, message: Message, own: Pending | None, failure: Exception) -> list[bytes]:
        if pending := own or self._named_in(message):
            return self.settle(pending, failure)
        issued = [each for each in message.ids if self._was_issued(each)]
        if not issued and message.is_broken_answer:
            return self._stray(failure)
        edges = message.head + message.tail
        if b"jsonrpc" in edges and b"method" not in edges and (b"result" in edges or b"error" in edges):
            # An answer behind a log that has no line end, or in another syntax. Or else a log that quotes the answer.
            for each in self._pending.keys() & issued:
                self._pending[each].fail_soon(failure)
        return []

    def _stray(self, failure: Exception) -> list[bytes]:
        """Fail the request that an answer with no usable id is for, once it is known which that is.

        Never at once, as it may be noise that follows an earlier request's answer.
        """
        if self._abandoned:  # it may be the late answer to one of those, whose words are for nobody else
            self._abandoned.pop()
            failure = NotMcp() if isinstance(failure, MCPError) else failure
        if len(self._strays) < len(self._pending):
            self._strays.append(_Stray(self._next_id, failure))
            self._match_strays()
        return []

    def _match_strays(self) -> None:
        """When no more requests are left than there were stray answers to them, those were their answers."""
        for count in range(len(self._strays), 0, -1):
            last = self._strays[count - 1]
            left = [each for each in self._pending.values() if each.id < last.before and each.outcome is None]
            if len(left) <= count:
                for pending in left:
                    pending.fail_soon(last.failure if count == 1 else NotMcp())
                del self._strays[:count]
                return

    def _abandon(self, pending: Pending) -> None:
        """A request has ended with no proper answer, and the server is sent a notification of that."""
        self._has_notified = True
        if pending.outcome is not None:
            return
        if stray := next((each for each in self._strays if pending.id < each.before), None):
            self._strays.remove(stray)  # it may have been this one's
        elif len(self._abandoned) < _MOST_ABANDONED:
            self._abandoned.add(pending.id)

    def _from_server(self, parsed: JsonObject, own: Pending | None) -> list[bytes]:
        """The SDK is left the requests that it answers without their parameters."""
        request_id, method = parsed.get("id"), parsed["method"][:_NAME_CHARACTERS]
        if method == "notifications/tools/list_changed":
            self.tool_changes.note()
        self.requests.notify(method, parsed.get("params"))
        has_id = type(request_id) in (int, str) and len(str(request_id)) <= _NAME_CHARACTERS
        if not has_id or self._server_requests >= _MOST_SERVER_REQUESTS:
            return []
        self._server_requests += 1
        if method == ELICITATION and self.requests.ask(parsed["id"], parsed.get("params"), own.id if own else None):
            return []
        return [to_json({"jsonrpc": "2.0", "id": request_id, "method": method})]

    def _named_in(self, message: Message) -> Pending | None:
        """The request that an answer which cannot be parsed is for."""
        ids = message.ids if message.begins_as_answer else []
        return next((self._pending[each] for each in ids if each in self._pending), None)

    def _was_issued(self, request_id: int) -> bool:
        return self._first_id <= request_id < self._next_id

    def _only_pending(self) -> Pending | None:
        return next(iter(self._pending.values())) if len(self._pending) == 1 else None


def _gateway_id(given: object) -> int | None:
    """The id as a number, if a gateway process could have issued it. Servers echo it as a text or a float too."""
    if isinstance(given, float) and given.is_integer():
        given = int(given)
    number = coerce_request_id(given) if isinstance(given, int | str) else None
    return number if isinstance(number, int) and number >= _LOWEST_ID else None


def _outcome(parsed: JsonObject) -> JsonObject | MCPError:
    result, error = parsed.get("result"), parsed.get("error")
    if isinstance(result, dict) and (result or not error):
        return result
    return leniency.read_error(error) or NotMcp()


def _may_answer_notification(outcome: JsonObject | MCPError) -> bool:
    if isinstance(outcome, MCPError):
        is_unknown_method = outcome.code == METHOD_NOT_FOUND or "notifications/" in outcome.message
        return is_unknown_method or isinstance(outcome, NotMcp)  # such as `"result": null`
    return not outcome
