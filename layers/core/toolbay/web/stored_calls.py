"""Routes for calls that wait."""

import time
from typing import Any, Literal, cast

from pydantic import Field

from toolbay.answers import Calls, CallSummary, Failed, Succeeded, Withheld
from toolbay.domain import limits
from toolbay.domain.stored_calls import StoredCall
from toolbay.domain.times import iso
from toolbay.domain.tools import JsonObject
from toolbay.services.calls.large_results import fit_response
from toolbay.services.waiting import audience, follow, responses
from toolbay.web.api import Api
from toolbay.web.calls import as_answer, pick_up
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Paging, Query

api = Api()

_CALL = "/v1/calls/{callId}"


class WaitQuery(Query):
    wait: float = Field(0, ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for its end, or a new question.")


class DecisionBody(Body):
    approve: bool


class AnswerBody(Body):
    action: Literal["accept", "decline", "cancel"]
    content: dict[str, Any] | None = Field(
        None, description="With accept, what the question's requestedSchema asks for."
    )
    question_id: str | None = Field(
        None, max_length=20, description="If another question is open by now, the answer is 409."
    )


@api.route("GET", "/v1/calls", "calls.list")
def list_calls(request: Request, query: Paging) -> Calls:
    """List the caller's unfinished calls, and those that await their decision"""
    page = audience.list_calls(request.gateway, request.caller, query.cursor, query.limit)
    return {"calls": [_summary(request, call) for call in page.values], "nextCursor": page.cursor}


@api.route("GET", _CALL, "calls.get")
def get_call(request: Request, call_id: str, query: WaitQuery) -> Succeeded | Failed | Withheld:
    """Get a stored call's answer, or what it waits for"""
    gateway, caller, deadline = request.gateway, request.caller, time.monotonic() + query.wait
    call = follow.until_end_or_question(gateway, caller, audience.find_call(gateway, caller, call_id), deadline)
    if call.has_ended and call.maker.user != caller.user:
        fields = _without_result(call)
    else:
        fields = as_answer(lambda: fit_response(gateway, caller, request.site, pick_up(request, call)))
    if call.state == "awaiting_approval":
        fields |= {"user": call.maker.user, "name": call.name, "accountLabel": call.account_label}
        fields["arguments"] = follow.arguments_of(gateway, caller, call)
    return cast("Succeeded", fields | {"callId": call.id, "status": call.status, "url": request.site.call(call.id)})


@api.route("POST", f"{_CALL}/decision", "calls.decide", needs=responses.must_be_deciding_key)
def decide_call(request: Request, call_id: str, body: DecisionBody) -> CallSummary:
    """Approve a call, which starts it, or deny it"""
    return _summary(request, responses.decide(request.gateway, request.caller, call_id, approve=body.approve))


@api.route("POST", f"{_CALL}/answer", "calls.answer")
def answer_question(request: Request, call_id: str, body: AnswerBody) -> CallSummary:
    """Answer the question that the server of the caller's own call has asked"""
    given = {"action": body.action, "content": body.content or {}}
    return _summary(request, responses.answer(request.gateway, request.caller, call_id, given, body.question_id))


@api.route("DELETE", _CALL, "calls.cancel", status=204)
def cancel_call(request: Request, call_id: str) -> None:
    """Cancel the caller's own call, and tell its server"""
    responses.cancel(request.gateway, request.caller, call_id)


def _without_result(call: StoredCall) -> JsonObject:
    """An error's text may be a part of the result too."""
    message = f"This call of {call.maker.user} has ended. Only they see its answer."
    return (
        {"ok": True, "message": message}
        if call.outcome == "ok"
        else {"ok": False, "code": call.outcome, "message": message}
    )


def _summary(request: Request, call: StoredCall) -> CallSummary:
    return {
        "callId": call.id,
        "status": call.status,
        "url": request.site.call(call.id),
        "user": call.maker.user,
        "name": call.name,
        "accountLabel": call.account_label,
        "createdAt": iso(call.created_at),
        "effect": call.approval.effect if call.approval else None,
        "reason": call.approval.reason if call.approval else None,
        "needsYou": audience.waits_for(request.caller, call),
    }
