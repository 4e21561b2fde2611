"""Reading the activity log, of which a caller sees only what is theirs to see."""

import time
from collections.abc import Callable, Iterator
from itertools import takewhile

from toolbay.domain import names
from toolbay.domain.ids import first_id_at
from toolbay.domain.keys import Caller
from toolbay.domain.patterns import Patterns
from toolbay.domain.projects import Activity
from toolbay.services.catalog.view_inputs import inputs_of
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import Page, Shelf

_CLOCK_SLACK_SECONDS = 24 * 3600
_MOST_READ = 2_000  # for one page, which may so be short or empty and still have a cursor


def list_activity(gateway: Gateway, caller: Caller, cursor: str | None, limit: int) -> Page[Activity]:
    shelf = Layout(caller.project_id).activity(None if caller.is_admin else caller.user)
    is_shown = _shown_to(gateway, caller)
    found: list[Activity] = []
    for read, entry in enumerate(_newest_first(gateway, shelf, cursor, limit + 1), start=1):
        if is_shown(entry):
            if len(found) == limit:
                return Page(found, found[-1].id)
            found.append(entry)
        if read == _MOST_READ:
            return Page(found, entry.id)
    return Page(found, None)


def _newest_first(gateway: Gateway, shelf: Shelf[Activity], cursor: str | None, at_first: int) -> Iterator[Activity]:
    """Entries that a wrong clock dated in the future come last, or they would bury today's."""
    future = first_id_at(time.time() + _CLOCK_SLACK_SECONDS)

    def before(start: str | None) -> Iterator[Activity]:
        return (each.value for each in gateway.records.stream(shelf, after=start, first_page=at_first, backward=True))

    is_past_done = cursor is not None and cursor > future
    if not is_past_done:
        yield from before(cursor or future)
    yield from takewhile(lambda each: each.id > future, before(cursor if is_past_done else None))


def _shown_to(gateway: Gateway, caller: Caller) -> Callable[[Activity], bool]:
    """Nothing of a hidden connector. A narrowed key sees what it did itself, and its user's calls of its tools."""
    if caller.is_admin:
        return lambda _: True
    access, patterns = caller.access, None if caller.tools is None else Patterns(caller.tools)
    hidden = {key for key, each in inputs_of(gateway, caller)[0].connectors.items() if not access.may_see(each)}

    def is_shown(entry: Activity) -> bool:
        if entry.connection_key in hidden:
            return False
        if patterns is None or (caller.key and entry.key_id == caller.key.id):
            return True
        name = entry.connection_key and names.copy_paste_name(entry.connection_key, entry.subject or "")
        return entry.action.startswith(("tool.call", "call.")) and name is not None and patterns.match(name)

    return is_shown
