"""What people do with a stored call: decide it, answer its server's question, or cancel it."""

import time
from collections.abc import Mapping
from dataclasses import asdict

from toolbay.domain.activity import Action
from toolbay.domain.errors import BadRequest, Conflict, Forbidden
from toolbay.domain.keys import Caller
from toolbay.domain.questions import check_content
from toolbay.domain.schemas.validation import find_fault
from toolbay.domain.stored_calls import PEOPLE_SECONDS, StoredCall
from toolbay.domain.tools import JsonObject
from toolbay.services import activity, stored_calls
from toolbay.services.gateway import Gateway
from toolbay.services.waiting import audience, follow
from toolbay.storage.call_layout import CallLayout
from toolbay.storage.ports import Put, Raced


def must_be_deciding_key(caller: Caller) -> None:
    if not audience.is_deciding_key(caller):
        raise Forbidden(
            "A read-only key, an MCP client's token or a key with `tools` decides no call. Use the dashboard."
        )


def decide(gateway: Gateway, caller: Caller, call_id: str, *, approve: bool) -> StoredCall:
    must_be_deciding_key(caller)
    call = audience.find_call(gateway, caller, call_id)
    if call.approval and not audience.may_decide(caller, call):
        raise Forbidden(f"Another person must decide this call: {call.approval.deciders}.")
    return record_decision(gateway, caller, call, approve=approve)


def record_decision(gateway: Gateway, caller: Caller, call: StoredCall, *, approve: bool) -> StoredCall:
    """Of a caller who is known to have the right."""
    decision = audience.decision_by(caller, call)

    def step(now: StoredCall) -> StoredCall:
        if now.state != "awaiting_approval":
            already = f"{now.decision.user} has decided it already" if now.decision else f"it is {now.status}"
            raise Conflict(f"This call awaits no decision: {already}.")
        return now.approved(decision, time.time()) if approve else now.denied(decision)

    logged = _entry(caller, "call.approve" if approve else "call.deny", call)
    return stored_calls.update(gateway, caller.project_id, call.id, step, logged)


def answer(gateway: Gateway, caller: Caller, call_id: str, given: JsonObject, question_id: str | None) -> StoredCall:
    """Answer the first open question. With `question_id`, only if that is still the one."""
    call = _own_call(gateway, caller, call_id, "answer its questions")
    questions = follow.open_questions(gateway, caller, call)
    if not questions or question_id not in (None, str(call.round)):
        raise _no_question(call)
    key, question = next(iter(questions.items()))
    if given["action"] != "accept":
        return record_answers(gateway, caller, call, {key: {"action": given["action"]}})
    check_content(given["content"])
    if fault := find_fault(question["requestedSchema"], given["content"]):
        raise BadRequest(f"{fault.replace('arguments', 'content', 1)}.")
    return record_answers(gateway, caller, call, {key: given})


def record_answers(gateway: Gateway, caller: Caller, call: StoredCall, answers: Mapping[str, JsonObject]) -> StoredCall:
    """Raises `Conflict` if the call has moved on since it was read."""
    before = stored_calls.exchange_of(gateway, caller.project_id, call)
    if (exchange := before.with_answers(answers)) == before:
        return call
    sealed = stored_calls.seal(gateway, caller.project_id, call.id, asdict(exchange))

    def step(now: StoredCall) -> StoredCall:
        if (now.state, now.round) != ("needs_input", call.round):
            raise _no_question(now)
        return now.asking(sealed) if exchange.unanswered else now.answered(sealed, time.time())

    return stored_calls.update(gateway, caller.project_id, call.id, step, _entry(caller, "call.answer", call))


def use_state_once(gateway: Gateway, caller: Caller, state_id: str) -> bool:
    """Note that a `requestState` has come back, and say whether that was its first time."""
    slot, now = CallLayout(caller.project_id).spent_states[state_id], time.time()
    try:
        gateway.records.commit(slot.create(now, expires_at=now + 3 * PEOPLE_SECONDS))  # it outlives its call
    except Raced:
        return False
    return True


def cancel(gateway: Gateway, caller: Caller, call_id: str) -> None:
    """Its worker, if it has one, sees this and tells the server."""
    _own_call(gateway, caller, call_id, "cancel it")
    if (call := stored_calls.update(gateway, caller.project_id, call_id, stored_calls.cancelling)).state != "cancelled":
        raise Conflict(f"This call cannot be cancelled, as it has ended: it is {call.status}.")


def _own_call(gateway: Gateway, caller: Caller, call_id: str, action: str) -> StoredCall:
    call = audience.find_call(gateway, caller, call_id)
    if call.maker.user != caller.user:
        raise Forbidden(f"Only the person who made a call may {action}.")
    return call


def _no_question(call: StoredCall) -> Conflict:
    if call.state == "needs_input":
        return Conflict("That question has been answered, and the server has asked another.")
    return Conflict(f"This call has no open question: it is {call.status.replace('_', ' ')}.")


def _entry(caller: Caller, action: Action, call: StoredCall) -> list[Put]:
    return activity.entry(
        caller, action, call.connection_key, subject=call.tool_name, owner=call.maker.user, call_id=call.id
    )
