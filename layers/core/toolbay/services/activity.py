"""The activity log: who called or changed what."""

import time

from toolbay.domain.ids import first_id_at, new_id
from toolbay.domain.keys import Caller
from toolbay.domain.projects import Activity
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Put
from toolbay.storage.records import Page

_KEPT_SECONDS = 90 * 24 * 3600
_CLOCK_SLACK_SECONDS = 24 * 3600


def entry(
    caller: Caller,
    action: str,
    connection_key: str | None = None,
    *,
    subject: str | None = None,
    account_id: str | None = None,
    outcome: str = "ok",
    duration_ms: int | None = None,
) -> list[Put]:
    """The writes that log an action. It is stored twice, so that a member's own log is read without the others'."""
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
    )
    layout = Layout(caller.project_id)
    shelves = layout.activity(), layout.activity(caller.user)
    return [shelf[activity.id].put(activity, expires_at=activity.at + _KEPT_SECONDS) for shelf in shelves]


def list_activity(gateway: Gateway, caller: Caller, cursor: str | None, limit: int) -> Page[Activity]:
    """Newest first. Entries that a wrong clock dated in the future come last, or they would bury today's."""
    shelf = Layout(caller.project_id).activity(None if caller.is_admin else caller.user)
    future = first_id_at(time.time() + _CLOCK_SLACK_SECONDS)

    def before(start: str | None) -> list[Activity]:
        return [each.value for each in gateway.records.scan(shelf, after=start, limit=limit + 1, backward=True)]

    is_past_done = cursor is not None and cursor > future
    found = [] if is_past_done else before(cursor or future)
    if len(found) <= limit:
        found += [each for each in before(cursor if is_past_done else None) if each.id > future]
    return Page(found[:limit], found[limit - 1].id if len(found) > limit else None)
