"""Waiting for a stored call, and picking up how it ended."""

import time
from collections.abc import Callable
from contextlib import suppress

from toolbay.domain.accounts import Account
from toolbay.domain.cancellation import Cancellation
from toolbay.domain.errors import CallError, NotFound, Unavailable
from toolbay.domain.keys import Caller
from toolbay.domain.stored_calls import StoredCall
from toolbay.domain.tools import JsonObject
from toolbay.services import stored_calls
from toolbay.services.calls import kept_results
from toolbay.services.calls.run import CallAnswer
from toolbay.services.catalog.views import view_of
from toolbay.services.gateway import Gateway

_PAUSES = 0.002, 0.4  # the shortest and the longest, between two reads
_FIRST_AWS_PAUSE = 0.05  # no queue is quicker


def while_running(gateway: Gateway, caller: Caller, call: StoredCall, deadline: float) -> StoredCall:
    return _wait(gateway, caller, call, deadline, lambda now: now.status == "running")


def until_end_or_question(gateway: Gateway, caller: Caller, call: StoredCall, deadline: float) -> StoredCall:
    return _wait(gateway, caller, call, deadline, lambda now: not now.has_ended and now.round == call.round)


def _wait(
    gateway: Gateway, caller: Caller, call: StoredCall, deadline: float, goes_on: Callable[[StoredCall], bool]
) -> StoredCall:
    began, cancellation, was_queued = time.monotonic(), Cancellation.current(), False
    shortest = _FIRST_AWS_PAUSE if gateway.settings.table else _PAUSES[0]
    while True:
        if not was_queued and stored_calls.is_neglected(call):
            stored_calls.queue(gateway, caller.project_id, call)
            was_queued = True
        now = time.monotonic()
        if not goes_on(call) or now >= deadline or (cancellation and cancellation.is_cancelled):
            return call
        time.sleep(min(max(shortest, (now - began) / 8), _PAUSES[1], deadline - now))
        with suppress(Unavailable):  # the caller must still learn the call's id
            call = stored_calls.read(gateway, caller.project_id, call.id)


def answer_of(gateway: Gateway, caller: Caller, call: StoredCall) -> CallAnswer:
    """The result of the caller's own call, which has ended. Raises its `CallError` if it has none."""
    if call.failure:
        raise call.failure.error()
    assert call.result_id
    try:
        result = kept_results.load(gateway, caller, call.result_id)
    except NotFound as error:
        raise CallError("TOOL_NOT_ENABLED", f"{call.name} has run. {error}") from None
    owner = view_of(gateway, caller).connectors[call.connection_key]
    account = Account(call.account_id, call.connection_key, call.generation, None, call.account_label)
    return CallAnswer(account, result, owner.connector, call.tool_name, kept_as=call.result_id)


def arguments_of(gateway: Gateway, caller: Caller, call: StoredCall) -> JsonObject:
    arguments: JsonObject = stored_calls.unseal(gateway, caller.project_id, call.id, call.arguments)
    return arguments


def open_questions(gateway: Gateway, caller: Caller, call: StoredCall) -> dict[str, JsonObject]:
    """They are for the caller alone."""
    if call.state != "needs_input" or call.maker.user != caller.user:
        return {}
    return stored_calls.exchange_of(gateway, caller.project_id, call).unanswered
