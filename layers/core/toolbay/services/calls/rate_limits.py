"""The third stage of a call: counting it against its user's `callsPerMinute`, across all processes."""

import time

from toolbay.domain.connectors import Connector
from toolbay.domain.errors import CallError
from toolbay.domain.projects import Project
from toolbay.domain.rate_limits import WHOLE_PROJECT, WINDOW_SECONDS, RecentCalls
from toolbay.services.gateway import Gateway
from toolbay.storage.call_layout import CallLayout
from toolbay.storage.records import retry_races


@retry_races
def count_calls(gateway: Gateway, project: Project, connector: Connector, user: str, calls: int) -> None:
    """Count all these calls, or none and raise RATE_LIMITED. With no limit, nothing is read or written."""
    given = {WHOLE_PROJECT: project.calls_per_minute, connector.key: connector.calls_per_minute}
    if not (limits := {scope: limit for scope, limit in given.items() if limit is not None}):
        return
    stored = gateway.records.get_or(CallLayout(project.id).recent_calls(user), RecentCalls())
    recent = stored.value.as_of(now := time.time())
    wait, scope = max((recent.seconds_until_room(scope, limit, calls, now), scope) for scope, limit in limits.items())
    if wait:
        place = "in this project" if scope == WHOLE_PROJECT else f"to {connector.display_name}"
        is_too_many = calls > min(limits.values())
        mend = f"This counts as {calls}, so run it on one account." if is_too_many else f"Try again in {wait} s."
        raise CallError("RATE_LIMITED", f"Your calls {place} are limited to {limits[scope]:,} a minute. {mend}", wait)
    for scope in limits:
        recent = recent.with_calls(scope, calls, now)
    gateway.records.commit(stored.replace(recent, expires_at=now + 2 * WINDOW_SECONDS))
