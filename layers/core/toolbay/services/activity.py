"""Writing the activity log: who called or changed what."""

import time

from toolbay.domain.ids import new_id
from toolbay.domain.keys import Caller
from toolbay.domain.projects import Activity
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Put

_KEPT_SECONDS = 90 * 24 * 3600


def entry(
    caller: Caller,
    action: str,
    connection_key: str | None = None,
    *,
    subject: str | None = None,
    account_id: str | None = None,
    outcome: str = "ok",
    duration_ms: int | None = None,
    call_id: str | None = None,
) -> list[Put]:
    """The writes that log an action."""
    activity = Activity(
        id=new_id(),
        at=time.time(),
        user=caller.user,
        action=action,
        key_id=caller.key.id if caller.key else None,
        acted_by=caller.acted_by,
        connection_key=connection_key,
        subject=subject,
        account_id=account_id,
        outcome=outcome,
        duration_ms=duration_ms,
        call_id=call_id,
    )
    return writes_of(caller.project_id, activity)


def writes_of(project_id: str, activity: Activity) -> list[Put]:
    """It is stored twice, so that a member's own log is read without the others'."""
    layout = Layout(project_id)
    shelves = layout.activity(), layout.activity(activity.user)
    return [shelf[activity.id].put(activity, expires_at=activity.at + _KEPT_SECONDS) for shelf in shelves]
