"""Reading and changing stored calls. Each step is one conditional write, so of two that race, one sees the other."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Any

from toolbay.domain import limits
from toolbay.domain.activity import CALL, Activity
from toolbay.domain.errors import NotFound
from toolbay.domain.ids import new_id
from toolbay.domain.jobs import AdvanceCall
from toolbay.domain.keys import user_tag
from toolbay.domain.questions import Exchange
from toolbay.domain.stored_calls import Sealed, StoredCall
from toolbay.domain.times import DAY
from toolbay.services import activity, jobs
from toolbay.services.blobs import RESULT_SECONDS, results_folder
from toolbay.services.gateway import Gateway
from toolbay.storage.call_layout import CallLayout
from toolbay.storage.ports import ABSENT, Write
from toolbay.storage.records import retry_races
from toolbay.storage.vault import Binding

NO_SUCH_CALL = "You have no call with that id. One is kept until a day after it ends, or until its connector goes."

Step = Callable[[StoredCall], StoredCall]

_UNFINISHED_SECONDS = 30 * DAY  # time for a laptop that was off to end it properly
_REQUEUE_SECONDS = 5


def read(gateway: Gateway, project_id: str, call_id: str) -> StoredCall:
    return update(gateway, project_id, call_id, lambda call: call)


@retry_races
def update(gateway: Gateway, project_id: str, call_id: str, step: Step, also: Sequence[Write] = ()) -> StoredCall:
    """Apply a step to the call as it is now. `also` is written only with a change that the step makes."""
    layout = CallLayout(project_id)
    if (stored := gateway.records.get(layout.calls[call_id])) is None:
        raise NotFound(NO_SUCH_CALL)
    version, call = stored.version, stored.value.as_of(time.time())
    if call is not stored.value:  # first, as the step may refuse a call that has ended
        gateway.records.commit(*writes_of(layout, call, version))
        return update(gateway, project_id, call_id, step, also)
    if (after := step(call)) != call:
        assert not call.has_ended
        gateway.records.commit(*writes_of(layout, after, version), *also)
        if after.state == "queued" and call.state != "queued":
            queue(gateway, project_id, after)
    return after


def writes_of(layout: CallLayout, call: StoredCall, version: int = ABSENT) -> list[Write]:
    """A call's one entry in the activity log is written as it ends."""
    now, copy = time.time(), layout.unfinished_calls(call.maker.user)[call.id]
    expires_at = now + (RESULT_SECONDS if call.has_ended else _UNFINISHED_SECONDS)
    record = layout.calls[call.id].put(call, expect=version, expires_at=expires_at)
    if not call.has_ended:
        return [record, copy.put(call, expires_at=expires_at)]
    writes: list[Write] = [record, copy.delete(), *activity.writes_of(layout.project_id, _entry(call, now))]
    if call.was_abandoned:
        slot = layout.abandoned_calls(call.account_id)[user_tag(call.maker.user)]
        writes.append(slot.put(now, expires_at=now + limits.WORKER_CALL_SECONDS))
    return writes


def queue(gateway: Gateway, project_id: str, call: StoredCall) -> None:
    jobs.follow_up(gateway, AdvanceCall(project_id, call.id))


def is_neglected(call: StoredCall) -> bool:
    """Whether its message may have been lost."""
    return call.needs_worker and time.time() - call.since > _REQUEUE_SECONDS


def sweep(gateway: Gateway, project_id: str) -> None:
    """End the calls that are overdue, and queue the neglected ones again.

    A new call that needed nobody's approval is left to its caller, who may have been told that it was not stored.
    """
    for each in gateway.records.stream(CallLayout(project_id).unfinished_calls(), first_page=100):
        call = each.value
        if call.as_of(time.time()).has_ended:
            read(gateway, project_id, call.id)
        elif is_neglected(call) and call.round:
            queue(gateway, project_id, call)


def cancel_all(gateway: Gateway, project_id: str, user: str) -> None:
    for call in gateway.records.values(CallLayout(project_id).unfinished_calls(user)):
        update(gateway, project_id, call.id, cancelling)


def cancelling(call: StoredCall) -> StoredCall:
    return call if call.has_ended else call.cancelled()


def seal(gateway: Gateway, project_id: str, call_id: str, value: object) -> Sealed:
    """The blob lies among the results, and is deleted with them after a day."""
    data = json.dumps(value, separators=(",", ":")).encode()
    key, ciphertext = gateway.vault.seal_apart(data, Binding(project_id, "calls", call_id))
    blob = f"{results_folder(project_id)}{new_id()}.sealed"
    gateway.backend.blobs.put(blob, ciphertext)
    return Sealed(blob, key)


def unseal(gateway: Gateway, project_id: str, call_id: str, sealed: Sealed | None) -> Any:
    """Raises `NotFound` if it has expired, or if the key that sealed it is lost."""
    if sealed and (ciphertext := gateway.backend.blobs.get(sealed.blob)):
        data = gateway.vault.try_open_apart(sealed.key, ciphertext, Binding(project_id, "calls", call_id))
        if data is not None:
            return json.loads(data)
    raise NotFound("What this call had stored is gone.")


def exchange_of(gateway: Gateway, project_id: str, call: StoredCall) -> Exchange:
    return Exchange(**unseal(gateway, project_id, call.id, call.exchange))


def _entry(call: StoredCall, now: float) -> Activity:
    assert call.outcome
    return Activity(
        id=new_id(),
        at=now,
        user=call.maker.user,
        action=CALL,
        key_id=call.maker.key_id,
        key_kind=call.key_kind,
        key_name=call.key_name,
        grant_id=call.maker.parents[0] if call.key_kind == "access" else None,
        acted_by=call.maker.acted_by,
        connection_key=call.connection_key,
        subject=call.tool_name,
        account_id=call.account_id,
        account_label=call.account_label,
        owner=call.account_owner,
        trace_id=call.trace.id if call.trace else None,
        outcome=call.outcome,
        duration_ms=None if call.started_at is None else max(0, round(1000 * (now - call.started_at))),
        call_id=call.id,
    )
