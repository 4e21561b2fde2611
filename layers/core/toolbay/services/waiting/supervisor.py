"""Watching over a call that is with its server: its lease, its time, its cancellation and its questions."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial

from toolbay.domain import limits
from toolbay.domain.cancellation import Cancellation
from toolbay.domain.errors import CallError, Unavailable
from toolbay.domain.keys import user_tag
from toolbay.domain.questions import Exchange
from toolbay.domain.results import ToolResult
from toolbay.domain.stored_calls import LEASE_SECONDS, MAY_HAVE_RUN, StoredCall
from toolbay.domain.tools import JsonObject
from toolbay.services import stored_calls
from toolbay.services.calls.execute import MORE_TIME
from toolbay.services.gateway import Gateway
from toolbay.storage.call_layout import CallLayout
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.targets import Dialogue

logger = logging.getLogger(__name__)

Send = Callable[[float, Cancellation, Dialogue], ToolResult | Exchange]

_POLL_SECONDS = 0.25
_RENEW_SECONDS = LEASE_SECONDS / 4
_CANCEL_SECONDS = 0.3  # for the server to be told of a cancellation, before Lambda freezes the process
_KEY = "question"
_STOPPED_WAITING = "Its server stopped waiting for an answer."
_WHOSE = "Another person's call may be running on this account, so the gateway cannot tell whom to ask. Try later."


@dataclass(slots=True)
class _Question:
    asked: JsonObject
    on_shared_stream: bool
    answer: Future[JsonObject]
    is_stored: bool = False


class Supervisor:
    """It is the request's `Listener`. Only the thread in `run` touches the store."""

    def __init__(self, gateway: Gateway, project_id: str, call: StoredCall, seconds: float) -> None:
        self._gateway, self._project_id, self._call = gateway, project_id, call
        self._seconds_left = seconds  # for the server: the clock stops while a person is asked
        self._questions: deque[_Question] = deque()
        self._progress: str | None = None
        self._was_given_up = False  # the server withdrew its last question
        self._wake = threading.Event()

    def ask(self, question: JsonObject, *, on_shared_stream: bool) -> Future[JsonObject]:
        self._questions.append(added := _Question(question, on_shared_stream, Future()))
        self._wake.set()
        return added.answer

    def progress(self, message: str) -> None:
        self._progress = message or None

    def run(self, send: Send, answered: Exchange | None) -> ToolResult | Exchange | stored_calls.Step:
        """The server's answer, or else the step that ends the call."""
        cancellation, reply = Cancellation(), Future[ToolResult | Exchange]()
        deadline = time.monotonic() + limits.WORKER_CALL_SECONDS

        def request() -> None:
            try:
                reply.set_result(send(deadline, cancellation, Dialogue(self, answered, self._call.trace)))
            except BaseException as error:
                reply.set_exception(error)
            self._wake.set()

        threading.Thread(target=request, name="call", daemon=True).start()
        try:
            return self._watch(reply) or self._outcome(reply)
        finally:
            if not reply.done():
                cancellation.cancel()
                time.sleep(_CANCEL_SECONDS)

    def _watch(self, reply: Future[ToolResult | Exchange]) -> stored_calls.Step | None:
        """None once the server has answered."""
        last = time.monotonic()
        while True:
            self._wake.wait(_POLL_SECONDS)
            self._wake.clear()
            if self._gateway.stopping.is_set() and not (reply.done() and reply.exception() is None):
                return StoredCall.lost
            if reply.done():
                return None
            now = time.monotonic()
            self._seconds_left -= 0 if self._questions and self._questions[0].is_stored else now - last
            last = now
            if self._seconds_left <= 0:
                late = CallError("TIMEOUT", f"The server did not answer in time. {MAY_HAVE_RUN} {MORE_TIME}")
                return partial(StoredCall.failed, error=late)
            with suppress(Unavailable):  # the lease allows for a few failures
                if not self._keep_up():
                    return StoredCall.lost  # which changes nothing, as the call is no longer this worker's

    def _outcome(self, reply: Future[ToolResult | Exchange]) -> ToolResult | Exchange | stored_calls.Step:
        is_unanswered = self._was_given_up or any(each.is_stored for each in list(self._questions))
        try:
            outcome = reply.result()
        except CallError as error:
            return (
                partial(StoredCall.expired, why=_STOPPED_WAITING)
                if is_unanswered
                else partial(StoredCall.failed, error=error)
            )
        except Exception as error:
            logger.error("A stored call failed in its worker, after %s.", type(error).__name__)
            return StoredCall.lost
        if is_unanswered and isinstance(outcome, ToolResult) and outcome.is_error:
            return partial(StoredCall.expired, why=_STOPPED_WAITING)
        return outcome

    def _keep_up(self) -> bool:
        """Say whether the call is still this worker's."""
        call = self._update(self._renewed)
        if call.worker != self._call.worker:
            return False
        if self._questions and self._questions[0].is_stored:
            self._pass_answer_on(call, self._questions[0])
        if self._questions and not self._questions[0].is_stored:
            self._store_question(self._questions[0])
        return True

    def _renewed(self, call: StoredCall) -> StoredCall:
        age = abs(time.time() - call.since)
        is_due = age >= _RENEW_SECONDS or (age >= 1 and call.progress != self._progress)
        return replace(call, since=time.time(), progress=self._progress) if is_due else call

    def _pass_answer_on(self, call: StoredCall, question: _Question) -> None:
        if call.state == "running":
            exchange = stored_calls.exchange_of(self._gateway, self._project_id, call)
            with suppress(InvalidStateError):  # withdrawn just now
                question.answer.set_result(exchange.answers[_KEY])
        elif question.answer.cancelled():
            self._update(lambda now: replace(now, state="running"))
        else:
            return
        self._was_given_up = question.answer.cancelled()
        self._questions.popleft()

    def _store_question(self, question: _Question) -> None:
        if question.on_shared_stream and self._is_account_in_use_by_others():
            with suppress(InvalidStateError):
                question.answer.set_exception(UpstreamError(_WHOSE))
            self._questions.popleft()
            return
        sealed = stored_calls.seal(
            self._gateway, self._project_id, self._call.id, asdict(Exchange({_KEY: question.asked}))
        )
        self._update(partial(StoredCall.asking, exchange=sealed))
        question.is_stored = True

    def _is_account_in_use_by_others(self) -> bool:
        """Every call to a server that asks on a stream is a stored one, so this knows of those in all processes."""
        own, records, layout = self._call, self._gateway.records, CallLayout(self._project_id)
        running = (each.value for each in records.stream(layout.unfinished_calls()) if each.value.worker)
        if any(each.account_id == own.account_id and each.maker.user != own.maker.user for each in running):
            return True
        abandoned = layout.abandoned_calls(own.account_id)  # read second, as a call moves from there to here
        return any(
            abandoned.name_of(each) != user_tag(own.maker.user)
            and abs(time.time() - each.value) < limits.WORKER_CALL_SECONDS
            for each in records.stream(abandoned)
        )

    def _update(self, step: stored_calls.Step) -> StoredCall:
        worker = self._call.worker
        return stored_calls.update(
            self._gateway, self._project_id, self._call.id, lambda now: step(now) if now.worker == worker else now
        )
