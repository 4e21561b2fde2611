"""Passes what a server sends during a call to that call's listener: its progress, and an older server's questions."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from contextvars import Context
from dataclasses import dataclass, field

from mcp_types import INVALID_PARAMS, ErrorData, JSONRPCError, JSONRPCMessage, JSONRPCResponse, RequestId
from pydantic_core import to_json

from toolbay.domain import limits
from toolbay.domain.excerpts import shorten
from toolbay.domain.snapshots import is_deeper_than
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Listener

ELICITATION = "elicitation/create"
QUESTIONS_OFF = "The gateway passes questions on only if an admin turns on this connector's `questions`."

_MOST_OPEN = 20  # questions of one call
_QUESTION_DEPTH = 16
_PROGRESS_CHARACTERS = 300


@dataclass(slots=True)
class Recipient:
    """One request's listener, with the questions that it has not answered yet."""

    listener: Listener
    redact: Redactor
    takes_questions: bool
    open: dict[RequestId, Future[JsonObject]] = field(default_factory=dict)


class ServerRequests:
    """Of one connection. It lives on the event loop."""

    def __init__(self) -> None:
        self.send: Callable[[JSONRPCMessage], Awaitable[None]] | None = None  # once the channel is open
        self._calls: dict[int, Recipient] = {}  # by the id of their request, which is also their progress token
        self._replies: set[asyncio.Task[None]] = set()

    @contextmanager
    def passing_to(self, call: Recipient | None, request_id: int) -> Iterator[None]:
        if call is None:
            yield
            return
        self._calls[request_id] = call
        try:
            yield
        finally:
            del self._calls[request_id]
            for answer in call.open.values():  # or the server would wait for them
                with suppress(InvalidStateError):
                    answer.set_result({"action": "cancel"})

    def notify(self, method: str, params: object) -> None:
        match method, params:
            case "notifications/progress", {"progressToken": int(token)} if token in self._calls:
                call = self._calls[token]
                call.listener.progress(shorten(call.redact(_progress_text(params)), _PROGRESS_CHARACTERS))
            case "notifications/cancelled", {"requestId": int(asked) | str(asked)}:
                for call in self._calls.values():
                    if asked in call.open:
                        call.open[asked].cancel()

    def ask(self, request_id: RequestId, params: object, own_id: int | None) -> bool:
        """Say whether a call has taken the question. `own_id` is the request in whose response it came, if any."""
        call = self._likeliest() if own_id is None else self._calls.get(own_id)
        if not (call and call.takes_questions) or len(call.open) >= _MOST_OPEN or request_id in call.open:
            return False
        if question := read_question(params, call.redact):
            answer = call.listener.ask(question, on_shared_stream=own_id is None)
        else:
            (answer := Future()).set_exception(UpstreamError("The gateway passes on only forms, of up to 64 KiB."))
        # In a context of its own, or the reply would be taken for the request that is being sent.
        call.open[request_id] = answer
        reply = asyncio.create_task(self._reply(request_id, answer), context=Context())
        self._replies.add(reply)
        reply.add_done_callback(self._replies.discard)
        reply.add_done_callback(lambda _: call.open.pop(request_id))
        return True

    def _likeliest(self) -> Recipient | None:
        """The newest of those with the fewest open questions."""
        return min(reversed(self._calls.values()), key=lambda call: len(call.open), default=None)

    async def _reply(self, request_id: RequestId, answer: Future[JsonObject]) -> None:
        reply: JSONRPCMessage
        try:
            reply = JSONRPCResponse(jsonrpc="2.0", id=request_id, result=await asyncio.wrap_future(answer))
        except UpstreamError as refusal:
            error = ErrorData(code=INVALID_PARAMS, message=str(refusal))
            reply = JSONRPCError(jsonrpc="2.0", id=request_id, error=error)
        assert self.send
        with suppress(Exception):  # the connection has ended, and the call is told so
            await self.send(reply)


def read_question(params: object, redact: Redactor) -> JsonObject | None:
    """None unless it is a form."""
    match params:
        case {"message": str(message), "requestedSchema": {"properties": dict()} as schema}:
            question = {"message": message, "requestedSchema": schema}
            if not is_deeper_than(question, _QUESTION_DEPTH) and len(to_json(question)) <= limits.QUESTION_BYTES:
                return {"message": redact(message), "requestedSchema": redact.definition(schema)}
    return None


def _progress_text(params: object) -> str:
    match params:
        case {"message": str(message)} if message.strip():
            return message
        case {"progress": int(done) | float(done), "total": int(total) | float(total)}:
            return f"{done} of {total}"
    return ""
