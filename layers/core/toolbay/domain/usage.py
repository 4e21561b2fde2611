"""Totals of calls, by day and by user, connector or tool."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from toolbay.domain.activity import CALL, Activity
from toolbay.domain.limits import KIB
from toolbay.domain.times import day_of

Dimension = Literal["user", "connector", "tool"]
Grouping = Literal[Dimension, "day"]

OTHERS = "(others)"  # the names that a day has no room for
NO_CONNECTOR = "(none)"

# A day is written in one transaction, which holds 4 MB. These make three times 1.2.
_PART_BYTES = 150 * KIB
_MOST_PARTS = 8
_TOTALS_BYTES = 48  # a row's numbers and punctuation, at some millions of calls


class Totals(NamedTuple):
    """A tuple, so that it is stored without its field names."""

    calls: int = 0
    errors: int = 0
    timed_calls: int = 0  # one that was refused before it had an account has no time
    total_ms: int = 0
    max_ms: int = 0

    @classmethod
    def of(cls, call: Activity) -> Self:
        ms = call.duration_ms
        return cls(1, int(call.outcome != "ok"), int(ms is not None), ms or 0, ms or 0)

    @property
    def average_ms(self) -> int | None:
        return round(self.total_ms / self.timed_calls) if self.timed_calls else None

    def plus(self, other: Self) -> Self:
        return type(self)(
            self.calls + other.calls,
            self.errors + other.errors,
            self.timed_calls + other.timed_calls,
            self.total_ms + other.total_ms,
            max(self.max_ms, other.max_ms),
        )


NO_CALLS = Totals()


@dataclass(frozen=True, slots=True)
class CountedDay:
    through: str = ""  # the id of the last entry that is in its totals
    totals: Totals = NO_CALLS


def rows_of(entries: Iterable[Activity], by: Grouping) -> Iterator[tuple[str, Totals]]:
    """One for each call."""
    return ((_name(entry, by), Totals.of(entry)) for entry in entries if entry.action == CALL)


def summed(rows: Iterable[tuple[str, Totals]]) -> dict[str, Totals]:
    """In the order in which the names first come."""
    sums: dict[str, Totals] = {}
    for name, totals in rows:
        sums[name] = sums[name].plus(totals) if name in sums else totals
    return sums


def in_parts(sums: Mapping[str, Totals]) -> list[dict[str, Totals]]:
    """Cut a day's totals into records. A name's part depends only on the names before it, so no part ever empties."""
    parts: list[dict[str, Totals]] = []
    room = 0
    for name, totals in sums.items():
        size = len(json.dumps(name, ensure_ascii=False).encode(errors="replace")) + _TOTALS_BYTES
        if size > room and len(parts) < _MOST_PARTS:
            parts.append({})
            room = _PART_BYTES
        room -= size
        row = name if room >= 0 else OTHERS
        parts[-1][row] = parts[-1].get(row, NO_CALLS).plus(totals)
    return parts


def _name(call: Activity, by: Grouping) -> str:
    match by:
        case "user":
            return call.user
        case "connector":
            return call.connection_key or NO_CONNECTOR
        case "tool":
            return call.tool or f"{call.connection_key or NO_CONNECTOR}/"
        case "day":
            return day_of(call.at)
