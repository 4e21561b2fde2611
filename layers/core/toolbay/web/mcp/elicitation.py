"""Asking a client that has elicitation to confirm a call, or to answer its server, in the client's own window.

The client repeats its request with the answers and a `requestState`. That names a stored call and one of its rounds,
and is signed with the call's own secret, together with the user and the request. So any process can check it.
Each works once.
"""

import hmac
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from mcp import MCPError
from mcp_types import INVALID_PARAMS
from mcp_types.methods import serialize_server_result
from mcp_types.version import LATEST_MODERN_VERSION

from toolbay.domain.errors import Conflict, NotFound
from toolbay.domain.ids import json_digest, new_id
from toolbay.domain.invisible import made_visible, visible_json
from toolbay.domain.stored_calls import StoredCall
from toolbay.domain.tools import JsonObject
from toolbay.services.waiting import audience, follow, responses
from toolbay.web.pending import Pending
from toolbay.web.requests import Request

_CONFIRMATION = "confirm"
_SHOWN_CHARACTERS = 4_000


@dataclass(frozen=True, slots=True)
class Round:
    """What one request says that bears on elicitation."""

    subject: object  # its method and parameters, which are the same in every round
    can_be_asked: bool
    state: str | None
    answers: dict[str, JsonObject]


def converse(request: Request, this: Round, run: Callable[[Request], JsonObject]) -> JsonObject:
    """Run the request, or take up the call that it comes back to. Raises `Pending` if the client cannot help."""
    if this.state is not None:
        request = replace(request, resumes=_take_answers(request, this, this.state).id)
    try:
        return run(request)
    except Pending as pending:
        # A server that keeps no state takes answers with a first request. A confirmation always needs its state.
        if not request.resumes and pending.questions.keys() & this.answers.keys():
            with suppress(Conflict):
                responses.record_answers(request.gateway, request.caller, pending.call, this.answers)
            return converse(replace(request, resumes=pending.call.id), replace(this, answers={}), run)
        if this.can_be_asked and (asking := _input_required(request, this, pending)):
            return asking
        raise


def _take_answers(request: Request, this: Round, state: str) -> StoredCall:
    gateway, caller = request.gateway, request.caller
    call_id, number, nonce, *_ = *state[:200].split("."), "", ""
    try:
        call = audience.find_call(gateway, caller, call_id)
    except NotFound:
        raise _invalid_state() from None
    is_genuine = hmac.compare_digest(
        state.encode(errors="replace"), _state(request, this, call, number, nonce).encode(errors="replace")
    )
    if is_genuine and call.status == "expired" and call.failure:
        raise _invalid_state(f". {call.failure.message}")
    if not is_genuine or not responses.use_state_once(gateway, caller, f"{call.id}.{nonce}"):
        raise _invalid_state()
    if number == str(call.round):  # or else it was answered on its page meanwhile
        with suppress(Conflict):
            _apply(request, call, this.answers)
    return call


def _apply(request: Request, call: StoredCall, answers: dict[str, JsonObject]) -> None:
    if call.state == "needs_input":
        responses.record_answers(request.gateway, request.caller, call, answers)
    elif (action := answers.get(_CONFIRMATION, {}).get("action")) in ("accept", "decline"):
        responses.record_decision(request.gateway, request.caller, call, approve=action == "accept")


def _input_required(request: Request, this: Round, pending: Pending) -> JsonObject | None:
    call, questions = pending.call, pending.questions
    was_dismissed = this.answers.get(_CONFIRMATION, {}).get("action") == "cancel"
    if call.state == "awaiting_approval" and call.approval and call.approval.effect == "confirm" and not was_dismissed:
        questions = {_CONFIRMATION: _confirmation(request, pending)}
    if not questions:
        return None
    asking = {
        "resultType": "input_required",
        "inputRequests": {
            key: {"method": "elicitation/create", "params": {"mode": "form", **each}} for key, each in questions.items()
        },
        "requestState": _state(request, this, call, str(call.round), new_id()),
    }
    try:
        serialize_server_result("tools/call", LATEST_MODERN_VERSION, asking)
    except ValueError:  # the server's form is not valid MCP, which the call's page forgives
        return None
    return asking


def _confirmation(request: Request, pending: Pending) -> JsonObject:
    call = pending.call
    assert call.approval
    arguments = visible_json(follow.arguments_of(request.gateway, request.caller, call))
    if len(arguments) > _SHOWN_CHARACTERS:
        rest = len(arguments) - _SHOWN_CHARACTERS
        arguments = (
            f"{arguments[:_SHOWN_CHARACTERS]}\n\n{rest:,} more characters are not shown. See them at {pending.url}"
        )
    heading = made_visible(
        f"Run {call.name} on the account “{call.account_label}”? {call.approval.reason or ''}".strip()
    )
    return {"message": f"{heading}\n\n{arguments}", "requestedSchema": {"type": "object", "properties": {}}}


def _state(request: Request, this: Round, call: StoredCall, number: str, nonce: str) -> str:
    signed = json_digest([request.caller.user, this.subject, number, nonce])
    return f"{call.id}.{number}.{nonce}.{hmac.new(call.secret.encode(), signed.encode(), 'sha256').hexdigest()}"


def _invalid_state(cause: str = "") -> MCPError:
    """In the official SDK's words."""
    return MCPError(INVALID_PARAMS, f"Invalid or expired requestState{cause}", {"reason": "invalid_request_state"})
