"""Adding the activity log up into daily totals, in the background. So a call writes no counter, and none is hot."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice, takewhile
from typing import get_args

from toolbay.domain import usage
from toolbay.domain.activity import CALL, Activity
from toolbay.domain.ids import first_id_at
from toolbay.domain.jobs import CountUsage
from toolbay.domain.times import DAY, day_of
from toolbay.domain.usage import CountedDay, Dimension
from toolbay.services import activity, jobs
from toolbay.services.gateway import Gateway
from toolbay.storage.audit_layout import AuditLayout
from toolbay.storage.ports import Put, Raced

KEPT_SECONDS = 400 * DAY
SETTLE_SECONDS = 120  # an entry is written within this time of getting its id, so none turns up behind the count

_MOST_AT_ONCE = 20_000


def count_usage(gateway: Gateway, project_id: str) -> None:
    """Count the entries that have settled. If there are many, count some, and queue a job for the rest."""
    layout = AuditLayout(project_id)
    uncounted = entries_after(gateway, layout, counted_through(gateway, layout), time.time() - SETTLE_SECONDS)
    entries = list(islice(uncounted, _MOST_AT_ONCE))
    with suppress(Raced):  # another worker is at it
        for day, of_day in groupby(entries, key=lambda entry: day_of(entry.at)):
            _count_day(gateway, layout, day, list(of_day))
        if len(entries) == _MOST_AT_ONCE:
            jobs.follow_up(gateway, CountUsage(project_id))


def counted_through(gateway: Gateway, layout: AuditLayout) -> str:
    """The id of the last counted entry. Days after today are ignored, as only a wrong clock can have made them."""
    tomorrow = day_of(time.time() + DAY)
    latest = gateway.records.scan(layout.counted_days, after=tomorrow, limit=2, backward=True)
    return max((day.value.through for day in latest), default="")  # two entries at midnight may swap days


def entries_after(gateway: Gateway, layout: AuditLayout, entry_id: str, until: float) -> Iterator[Activity]:
    """Oldest first."""
    stream, end = gateway.records.stream(layout.activity(), after=entry_id, first_page=100), first_id_at(until)
    return takewhile(lambda entry: entry.id < end, (each.value for each in stream))


def key_uses(entries: Sequence[Activity]) -> dict[str, float]:
    """When each key or connected client last occurs in these, which are oldest first."""
    used = ((each.grant_id or (each.key_id if each.key_kind in ("api", None) else None), each.at) for each in entries)
    return {key_id: at for key_id, at in used if key_id}


def _count_day(gateway: Gateway, layout: AuditLayout, day: str, entries: Sequence[Activity]) -> None:
    """The totals and the id that they reach are one write, so each entry is counted exactly once."""
    stored = gateway.records.get_or(layout.counted_days[day], CountedDay())
    if not (entries := [entry for entry in entries if entry.id > stored.value.through]):
        return
    expires_at = entries[-1].at + KEPT_SECONDS
    copies = (
        layout.changes[each.id].put(each, expires_at=each.at + activity.KEPT_SECONDS)
        for each in entries
        if each.action != CALL
    )
    uses = (layout.key_uses[key_id].put(at, expires_at=expires_at) for key_id, at in key_uses(entries).items())
    gateway.backend.table.append([*copies, *uses])
    totals = usage.summed([(day, stored.value.totals), *usage.rows_of(entries, "day")])[day]
    gateway.records.commit(
        stored.replace(CountedDay(entries[-1].id, totals), expires_at=expires_at),
        *(put for by in get_args(Dimension) for put in _parts(gateway, layout, by, day, entries)),
    )


def _parts(gateway: Gateway, layout: AuditLayout, by: Dimension, day: str, entries: Sequence[Activity]) -> list[Put]:
    """The writes for those parts of a day's totals that these entries change."""
    shelf = layout.usage(by, day)
    before = gateway.records.values(shelf)
    after = usage.in_parts(usage.summed(chain(*(part.items() for part in before), usage.rows_of(entries, by))))
    return [
        shelf[str(number)].put(part, expires_at=entries[-1].at + KEPT_SECONDS)
        for number, part in enumerate(after)
        if before[number : number + 1] != [part]
    ]
