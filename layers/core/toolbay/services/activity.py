"""Writing the activity log: who called or changed what."""

import time

from toolbay.domain.accounts import Account
from toolbay.domain.activity import CALL, Action, Activity
from toolbay.domain.ids import new_id
from toolbay.domain.keys import Caller
from toolbay.domain.setting_changes import Changes
from toolbay.domain.times import DAY
from toolbay.domain.traces import Trace
from toolbay.storage.audit_layout import AuditLayout
from toolbay.storage.ports import Put

KEPT_SECONDS = 90 * DAY


def entry(
    caller: Caller,
    action: Action,
    connection_key: str | None = None,
    *,
    subject: str | None = None,
    account: Account | None = None,
    owner: str | None = None,
    changes: Changes = (),
    outcome: str = "ok",
    duration_ms: int | None = None,
    call_id: str | None = None,
    trace: Trace | None = None,
) -> list[Put]:
    """The writes that log an action. `owner` is for what is no account, such as a key."""
    key = caller.key
    activity = Activity(
        id=new_id(),
        at=time.time(),
        user=caller.user,
        action=action,
        key_id=key.id if key else None,
        key_kind=key.kind if key else None,
        key_name=(key.name or None) if key else None,
        grant_id=key.parents[0] if key and key.kind == "access" else None,
        acted_by=caller.acted_by,
        connection_key=connection_key,
        subject=subject,
        account_id=account.id if account else None,
        account_label=account.label if account else None,
        owner=account.owner if account else owner,
        changes=changes,
        outcome=outcome,
        duration_ms=duration_ms,
        call_id=call_id,
        trace_id=trace.id if trace else None,
    )
    return writes_of(caller.project_id, activity)


def writes_of(project_id: str, activity: Activity) -> list[Put]:
    """It is stored again for its user, and among the changes if it is one, so that those are read without the rest."""
    layout = AuditLayout(project_id)
    shelves = [
        layout.activity(),
        layout.activity(activity.user),
        *([] if activity.action == CALL else [layout.changes]),
    ]
    return [shelf[activity.id].put(activity, expires_at=activity.at + KEPT_SECONDS) for shelf in shelves]
