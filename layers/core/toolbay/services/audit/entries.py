"""Reading the activity log, of which a caller sees only what is theirs to see."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile

from toolbay.domain.activity import Activity, ActivityFilter
from toolbay.domain.ids import first_id_at
from toolbay.domain.keys import Caller
from toolbay.domain.patterns import Patterns
from toolbay.domain.times import DAY
from toolbay.services.audit import counting
from toolbay.services.catalog.view_inputs import inputs_of
from toolbay.services.gateway import Gateway
from toolbay.storage.audit_layout import AuditLayout
from toolbay.storage.records import Page, Shelf

_MOST_READ = 2_000  # entries for one page. A page that reaches this may be short or empty, and has a cursor

_CLOCK_SLACK_SECONDS = DAY
_ID_SLACK_SECONDS = 1  # an entry's id is made a moment before its time is taken


def list_activity(
    gateway: Gateway, caller: Caller, wanted: ActivityFilter, cursor: str | None, limit: int
) -> Page[Activity]:
    if not caller.is_admin and wanted.user not in (None, caller.user):
        return Page([], None)
    wanted = wanted if caller.is_admin else replace(wanted, user=caller.user)
    is_shown = _shown_to(gateway, caller)
    found: list[Activity] = []
    for read, entry in enumerate(_candidates(gateway, caller.project_id, wanted, cursor, limit + 1), start=1):
        if wanted.fits(entry) and is_shown(entry):
            if len(found) == limit:
                return Page(found, found[-1].id)
            found.append(_for_reader(caller, entry))
        if read == _MOST_READ:
            return Page(found, entry.id)
    return Page(found, None)


def _candidates(
    gateway: Gateway, project_id: str, wanted: ActivityFilter, cursor: str | None, first_page: int
) -> Iterator[Activity]:
    """Newest first. Entries that a wrong clock dated in the future come last, or they would bury today's."""
    layout, future = AuditLayout(project_id), first_id_at(time.time() + _CLOCK_SLACK_SECONDS)
    first = first_id_at(max(0, (wanted.since or 0) - _ID_SLACK_SECONDS))
    end = None if wanted.until is None else first_id_at(max(0, wanted.until) + _ID_SLACK_SECONDS)

    def between(shelf: Shelf[Activity], low: str, *highs: str | None) -> Iterator[Activity]:
        """The entries whose ids are above `low`, and below all of `highs`."""
        low, high = max(low, first), min(filter(None, (*highs, end)), default=None)
        if high is None or low < high:
            stream = gateway.records.stream(shelf, after=high, first_page=first_page, backward=True)
            yield from takewhile(lambda entry: entry.id > low, (each.value for each in stream))

    log, is_in_future_entries = layout.activity(wanted.user), cursor is not None and cursor > future
    if not is_in_future_entries:
        copied = counting.counted_through(gateway, layout) if wanted.leaves_out_calls else ""
        yield from between(log, copied, cursor, future)
        if copied:
            yield from between(layout.changes, "", cursor, f"{copied}0")  # the next name after that id
    yield from between(log, future, cursor if is_in_future_entries else None)


def _shown_to(gateway: Gateway, caller: Caller) -> Callable[[Activity], bool]:
    """Nothing of a hidden connector. A narrowed key sees what it did itself, and its user's calls of its tools."""
    if caller.is_admin:
        return lambda _: True
    access, patterns = caller.access, None if caller.tools is None else Patterns(caller.tools)
    hidden = {key for key, each in inputs_of(gateway, caller)[0].connectors.items() if not access.may_see(each)}

    def is_shown(entry: Activity) -> bool:
        # If a call of a made-up name vanished, its maker would learn that the connector exists.
        if entry.connection_key in hidden and not entry.is_unknown_tool:
            return False
        if patterns is None or (caller.key and entry.key_id == caller.key.id):
            return True
        return entry.action.startswith(("tool.call", "call.")) and patterns.match(entry.tool or "")

    return is_shown


def _for_reader(caller: Caller, entry: Activity) -> Activity:
    """A member's log may hold what they did with an admin's key, and settings are for admins to read."""
    is_their_own = entry.action.startswith(("account.", "key.", "client.")) and entry.owner == caller.user
    return entry if caller.is_admin or is_their_own else replace(entry, changes=())
