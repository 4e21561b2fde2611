"""Typed records over the table, with optimistic concurrency."""

import random
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, Generic, ParamSpec, TypeVar

from pydantic import TypeAdapter

from toolbay.domain import limits
from toolbay.domain.errors import NewerFormat, PayloadTooLarge, Unavailable
from toolbay.storage.ports import ABSENT, Add, Address, Check, Delete, Item, Put, Raced, Table, Write

# The newest that this release reads. A record is written in format 1 unless its `least_format` says more.
RECORD_FORMAT = 2

T = TypeVar("T")
P = ParamSpec("P")

_RACE_SECONDS = 8
_PAGE_ITEMS = 1000
_WRITES_AT_ONCE = 99  # a transaction holds 100, and one may raise a revision


@dataclass(frozen=True, slots=True)
class Slot(Generic[T]):
    """The place of one record."""

    kind: type[T]
    address: Address
    revision: Address | None = None  # the counter that any change of this record raises

    def put(self, value: T, *, expect: int | None = None, expires_at: float | None = None) -> Put:
        # A release drops the fields that it does not know. Where that would do harm, as by lifting a restriction,
        # the record names a format that such a release refuses. All other records stay open to a rollback.
        data = b"%d:%s" % (getattr(value, "least_format", 1), _codec(self.kind).dump_json(value))
        if len(data) > limits.RECORD_BYTES:
            raise PayloadTooLarge(f"A record may take at most {limits.RECORD_BYTES // limits.KIB} KiB. Send less.")
        # Random, not counted, so that a record that was deleted and made again never has a version it had before.
        version = secrets.randbits(62) + 1
        expiry = None if expires_at is None else int(expires_at) + 1
        return Put(self.address, data.decode(), version, expect, expiry, self.revision)

    def create(self, value: T, *, expires_at: float | None = None) -> Put:
        return self.put(value, expect=ABSENT, expires_at=expires_at)

    def delete(self, *, expect: int | None = None) -> Delete:
        return Delete(self.address, expect, self.revision)

    def decode(self, item: Item) -> "Stored[T]":
        return Stored(self, decode(self.kind, item.data), item.version)


@dataclass(frozen=True, slots=True)
class Shelf(Generic[T]):
    """The place of records of one kind that lie side by side."""

    kind: type[T]
    partition: str
    prefix: str = ""
    revision: Address | None = None

    def __getitem__(self, name: str) -> Slot[T]:
        return Slot(self.kind, Address(self.partition, self.prefix + name), self.revision)

    def decode(self, item: Item) -> "Stored[T]":
        return Slot(self.kind, Address(self.partition, item.name), self.revision).decode(item)

    def name_of(self, stored: "Stored[T]") -> str:
        return stored.slot.address.name.removeprefix(self.prefix)


@dataclass(frozen=True, slots=True)
class Stored(Generic[T]):
    """A record as it was read. The writes made from it succeed only if nobody has changed it since."""

    slot: Slot[T]
    value: T
    version: int

    def replace(self, value: T, *, expires_at: float | None = None) -> Put:
        return self.slot.put(value, expect=self.version, expires_at=expires_at)

    def delete(self) -> Delete:
        return self.slot.delete(expect=self.version)

    def unchanged(self) -> Check:
        return Check(self.slot.address, self.version)


@dataclass(frozen=True, slots=True)
class Counter:
    address: Address

    def add(self, amount: int = 1, *, expect: int | None = None) -> Add:
        return Add(self.address, amount, expect)


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    values: list[T]
    cursor: str | None


@dataclass(frozen=True, slots=True)
class Records:
    table: Table

    def get(self, slot: Slot[T]) -> Stored[T] | None:
        (item,) = self.table.get([slot.address])
        return slot.decode(item) if item else None

    def get_many(self, slots: Sequence[Slot[T]]) -> list[Stored[T]]:
        """Those that exist."""
        items = self.table.get([slot.address for slot in slots]) if slots else []
        return [slot.decode(item) for slot, item in zip(slots, items, strict=True) if item]

    def get_or(self, slot: Slot[T], default: T) -> Stored[T]:
        return self.get(slot) or Stored(slot, default, ABSENT)

    def value(self, slot: Slot[T]) -> T | None:
        return stored.value if (stored := self.get(slot)) else None

    def count(self, counter: Counter) -> int:
        return version_of(*self.table.get([counter.address]))

    def scan(
        self, shelf: Shelf[T], *, after: str | None = None, limit: int | None = None, backward: bool = False
    ) -> list[Stored[T]]:
        start = shelf.prefix + after if after else None
        items = self.table.query(shelf.partition, shelf.prefix, after=start, limit=limit, backward=backward)
        return list(map(shelf.decode, items))

    def values(self, shelf: Shelf[T]) -> list[T]:
        return [stored.value for stored in self.scan(shelf)]

    def stream(
        self,
        shelf: Shelf[T],
        *,
        after: str | None = None,
        first_page: int = _PAGE_ITEMS,
        longest_page: int = _PAGE_ITEMS,
        backward: bool = False,
    ) -> Iterator[Stored[T]]:
        """For a shelf that may be large. Each page is read when it is reached."""
        limit = first_page
        while True:
            yield from (found := self.scan(shelf, after=after, limit=limit, backward=backward))
            if len(found) < limit:
                return
            after, limit = shelf.name_of(found[-1]), min(4 * limit, longest_page)

    def delete_all(self, found: Sequence[Stored[Any]]) -> None:
        """Not atomic, and whether or not they have changed."""
        for start in range(0, len(found), _WRITES_AT_ONCE):
            self.commit(*(each.slot.delete() for each in found[start : start + _WRITES_AT_ONCE]))

    def page(self, shelf: Shelf[T], cursor: str | None, limit: int, *, backward: bool = False) -> Page[T]:
        found = self.scan(shelf, after=cursor, limit=limit + 1, backward=backward)
        last = shelf.name_of(found[limit - 1]) if len(found) > limit else None
        return Page([stored.value for stored in found[:limit]], last)

    def commit(self, *writes: Write) -> None:
        """Write all or none, and raise the revision of each changed record once, so that no cache goes stale."""
        due = {write.revision for write in writes if isinstance(write, Put | Delete) and write.revision}
        raised = {write.address for write in writes if isinstance(write, Add)}
        self.table.write([*writes, *map(Add, sorted(due - raised))])


def decode(kind: type[T], data: str) -> T:
    record_format, _, fields = data.partition(":")
    if int(record_format) > RECORD_FORMAT:
        raise NewerFormat("A stored record", int(record_format), RECORD_FORMAT)
    value: T = _codec(kind).validate_json(fields)
    return value


def version_of(found: Item | Stored[Any] | None) -> int:
    return found.version if found else ABSENT


def retry_races(step: Callable[P, T]) -> Callable[P, T]:
    """Runs a read-then-write step again, from its reads, when someone else wrote first."""

    @wraps(step)
    def retrying(*args: P.args, **kwargs: P.kwargs) -> T:
        deadline, pause = time.monotonic() + _RACE_SECONDS, 0.002
        while time.monotonic() < deadline:
            try:
                return step(*args, **kwargs)
            except Raced:
                time.sleep(random.uniform(0, pause))
                pause = min(2 * pause, 0.25)
        raise Unavailable("Too many changes are being made to this project at once. Try again.")

    return retrying


_codec: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
