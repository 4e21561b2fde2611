"""Usage reports and the last use of keys: what has been counted, and the newest entries that have not."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, islice, takewhile

from toolbay.domain import usage
from toolbay.domain.errors import BadRequest
from toolbay.domain.ids import first_id_at
from toolbay.domain.jobs import CountUsage
from toolbay.domain.keys import Caller, Key
from toolbay.domain.times import day_of
from toolbay.domain.usage import Grouping, Totals
from toolbay.services import jobs
from toolbay.services.audit import counting
from toolbay.services.gateway import Gateway
from toolbay.storage.audit_layout import AuditLayout
from toolbay.storage.ports import Raced
from toolbay.storage.records import retry_races

DEFAULT_DAYS = 30

_MOST_UNCOUNTED = 2_000
_MOST_FOR_KEYS = 200


@dataclass(frozen=True, slots=True)
class Report:
    since: date
    until: date  # the last day that is in it
    totals: dict[Grouping, dict[str, Totals]]  # each by name
    counted_until: float | None  # None when it has every call so far


@retry_races
def usage_report(
    gateway: Gateway, caller: Caller, groupings: Sequence[Grouping], since: date | None, until: date | None
) -> Report:
    caller.must_be_admin()
    until = until or today()
    since = since or _days_before(until, DEFAULT_DAYS - 1)
    if since > until:
        raise BadRequest(f"since, {since}, is later than until, {until}.")
    layout, first, last = AuditLayout(caller.project_id), since.isoformat(), until.isoformat()
    through = counting.counted_through(gateway, layout)
    uncounted = list(islice(counting.entries_after(gateway, layout, through, time.time() + 1), _MOST_UNCOUNTED))
    recent = [entry for entry in uncounted if first <= day_of(entry.at) <= last]
    totals = {
        by: usage.summed(chain(_counted(gateway, layout, by, first, last), usage.rows_of(recent, by)))
        for by in groupings
    }
    if counting.counted_through(gateway, layout) != through:  # then some entries are in both
        raise Raced
    is_behind = len(uncounted) == _MOST_UNCOUNTED and day_of(uncounted[-1].at) <= last
    if is_behind:
        jobs.follow_up(gateway, CountUsage(caller.project_id))
    return Report(since, until, totals, uncounted[-1].at if is_behind else None)


def today() -> date:
    return date.fromisoformat(day_of(time.time()))


def last_uses(gateway: Gateway, project_id: str, keys: Sequence[Key]) -> dict[str, float]:
    """When these keys last made a call or a change, by id. Listing and search write nothing, so they do not count."""
    layout = AuditLayout(project_id)
    counted = gateway.records.get_many([layout.key_uses[key.id] for key in keys])
    now = first_id_at(time.time() + 1)
    newest = gateway.records.scan(layout.activity(), after=now, limit=_MOST_FOR_KEYS, backward=True)
    uses = {layout.key_uses.name_of(each): each.value for each in counted}
    return uses | counting.key_uses([each.value for each in reversed(newest)])


def _counted(
    gateway: Gateway, layout: AuditLayout, by: Grouping, first: str, last: str
) -> Iterator[tuple[str, Totals]]:
    just_before = f"{_days_before(date.fromisoformat(first), 1)}~"  # sorts after every record of the day before
    if by == "day":
        days = layout.counted_days
        found = ((days.name_of(each), each.value.totals) for each in gateway.records.stream(days, after=just_before))
        yield from (row for row in takewhile(lambda row: row[0] <= last, found) if row[1].calls)
        return
    shelf = layout.usage(by)
    parts = gateway.records.stream(shelf, after=just_before, first_page=8, longest_page=32)
    for part in takewhile(lambda each: shelf.name_of(each).partition("#")[0] <= last, parts):
        yield from part.value.items()


def _days_before(day: date, days: int) -> date:
    """Or the first date that there is."""
    return date.fromordinal(max(1, day.toordinal() - days))
