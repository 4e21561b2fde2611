"""The worker's job: claiming a stored call, checking it again, sending it, and storing how it ended."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

from toolbay.domain.calls import NotRun, PreparedCall
from toolbay.domain.errors import CallError, NotFound, Unauthorized, Unavailable
from toolbay.domain.ids import new_id
from toolbay.domain.jobs import AdvanceCall
from toolbay.domain.keys import Caller
from toolbay.domain.questions import Exchange
from toolbay.domain.results import KeptResult, ToolResult
from toolbay.domain.site import Site
from toolbay.domain.stored_calls import MAY_HAVE_RUN, StoredCall
from toolbay.services import stored_calls
from toolbay.services.calls import kept_results
from toolbay.services.calls.check import CheckedCall, check
from toolbay.services.calls.execute import execute, seconds_for
from toolbay.services.calls.locate import link_writes
from toolbay.services.catalog.views import view_of
from toolbay.services.connectors import last_used
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.services.waiting.supervisor import Supervisor
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write

EVENT_KIND = "Approval Requested"

_SAVE_PAUSES = (0.05, 0.5, 2, 5)


def advance(gateway: Gateway, job: AdvanceCall) -> None:
    """Do what the call needs now. Until it is claimed, a failure only has the job delivered again."""
    try:
        call = stored_calls.read(gateway, job.project_id, job.call_id)
    except NotFound:
        return
    if call.state == "queued":
        _start(gateway, job.project_id, call)
    elif call.needs_worker:
        _announce(gateway, job.project_id, call)


def _announce(gateway: Gateway, project_id: str, call: StoredCall) -> None:
    assert call.approval
    detail = {
        "projectId": project_id,
        "callId": call.id,
        "url": Site(call.site).call(call.id),
        "user": call.maker.user,
        "connectionKey": call.connection_key,
        "toolName": call.tool_name,
        "effect": call.approval.effect,
        "approvers": call.approval.approvers,
    }
    gateway.backend.events.emit(EVENT_KIND, json.dumps(detail))
    stored_calls.update(
        gateway,
        project_id,
        call.id,
        lambda now: replace(now, is_announced=True) if now.state == "awaiting_approval" else now,
    )


def _start(gateway: Gateway, project_id: str, call: StoredCall) -> None:
    def if_still_queued(step: stored_calls.Step) -> StoredCall:
        return stored_calls.update(
            gateway,
            project_id,
            call.id,
            lambda now: step(now) if (now.state, now.round) == ("queued", call.round) else now,
        )

    try:
        caller, checked, answered = _check_again(gateway, project_id, call)
    except CallError as refusal:
        if_still_queued(partial(StoredCall.failed, error=_saying_whether_it_ran(call, refusal)))
        return
    worker = new_id()
    claimed = if_still_queued(lambda now: now.claimed(worker, time.time()))
    if claimed.worker != worker:
        return
    supervisor = Supervisor(gateway, project_id, claimed, seconds_for(gateway, checked.connector))
    # As a member, since any of the user's keys may read the error.
    outcome = supervisor.run(partial(execute, gateway, caller.as_member(), Site(call.site), checked), answered)
    for pause in _SAVE_PAUSES:
        with suppress(Unavailable):  # the tool has run, and its answer is nowhere else
            _finish(gateway, caller, checked, claimed, outcome)
            return
        time.sleep(pause)
    _finish(gateway, caller, checked, claimed, outcome)


def _saying_whether_it_ran(call: StoredCall, refusal: CallError) -> CallError:
    """A call that comes back with answers has been with its server once."""
    if not call.started_at:
        return (
            refusal if isinstance(refusal, NotRun) else CallError(refusal.code, f"{call.name} was not run. {refusal}")
        )
    message = f"{call.name} was stopped: {refusal.cause}" if isinstance(refusal, NotRun) else str(refusal)
    return CallError(refusal.code, f"{message} {MAY_HAVE_RUN}")


def _check_again(gateway: Gateway, project_id: str, call: StoredCall) -> tuple[Caller, CheckedCall, Exchange | None]:
    try:
        caller = authentication.identify_again(gateway, project_id, call.maker)
        arguments = stored_calls.unseal(gateway, project_id, call.id, call.arguments)
        answered = stored_calls.exchange_of(gateway, project_id, call) if call.exchange else None
    except Unauthorized:
        raise NotRun("DENIED", call.name, "the key that made the call is revoked or expired.") from None
    except NotFound:
        raise NotRun("EXPIRED", call.name, "its stored arguments are gone.") from None
    prepared = PreparedCall(
        name=call.name,
        connection_key=call.connection_key,
        account_id=call.account_id,
        tool_name=call.tool_name,
        tool_version=call.tool_version,
        arguments=arguments,
        only_reads=call.is_read_only,
        on_every_account=False,
        is_method=call.is_method,
    )
    checked = check(gateway, Site(call.site), view_of(gateway, caller), prepared)
    if checked.account.id != call.account_id:  # another account has that id as its label
        raise NotRun("UNKNOWN_ACCOUNT", call.name, "its account was removed.")
    is_approved = not checked.approval or (call.decision and checked.approval.accepts(call.decision, call.maker.user))
    if not is_approved or json.dumps(checked.arguments) != json.dumps(arguments):
        raise NotRun("DENIED", call.name, "its rules or settings have changed. Make the call again.")
    return caller, checked, answered


def _finish(
    gateway: Gateway,
    caller: Caller,
    checked: CheckedCall,
    call: StoredCall,
    outcome: ToolResult | Exchange | stored_calls.Step,
) -> None:
    project_id = caller.project_id
    also: Sequence[Write] = ()
    step: stored_calls.Step
    if isinstance(outcome, ToolResult):
        result_id, kept = new_id(), KeptResult(caller.user, call.name, call.generation)
        also = [kept_results.put(gateway, project_id, result_id, kept_results.as_json(outcome), kept)]
        notes = link_writes(project_id, caller.user, checked, outcome)
        if notes := notes + last_used.note_use(gateway, Layout(project_id), checked.account):
            gateway.backend.table.append(notes)
        step = partial(StoredCall.finished, result_id=result_id, is_error=outcome.is_error)
    elif isinstance(outcome, Exchange):
        step = partial(StoredCall.released, exchange=stored_calls.seal(gateway, project_id, call.id, asdict(outcome)))
    else:
        step = outcome
    stored_calls.update(gateway, project_id, call.id, lambda now: step(now) if now.worker == call.worker else now, also)
