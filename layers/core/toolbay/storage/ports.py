"""All that Toolbay asks of a back end. An outage or throttling is raised as `Unavailable`, never as an empty answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from toolbay.domain.jobs import QueueName


ABSENT = 0  # the version of an item that does not exist, or has expired


class Address(NamedTuple):
    partition: str
    name: str


class Item(NamedTuple):
    name: str
    data: str
    version: int


@dataclass(frozen=True, slots=True)
class Put:
    address: Address
    data: str
    version: int
    expect: int | None = None
    expires_at: int | None = None
    revision: Address | None = None  # the counter that `Records.commit` raises with it; a back end ignores this


@dataclass(frozen=True, slots=True)
class Delete:
    address: Address
    expect: int | None = None
    revision: Address | None = None


@dataclass(frozen=True, slots=True)
class Add:
    """Adds to the version of an item that has no data, which makes it a counter."""

    address: Address
    amount: int = 1
    expect: int | None = None


@dataclass(frozen=True, slots=True)
class Check:
    address: Address
    expect: int


Write = Put | Delete | Add | Check


class Raced(Exception):
    """An item did not have the expected version, so nothing was written."""


class Table(Protocol):
    """Every read is strongly consistent, and sees no expired item."""

    def get(self, addresses: Sequence[Address]) -> list[Item | None]:
        """In one round trip for each 100."""

    def query(self, partition: str, prefix: str, *, after: str | None, limit: int | None, backward: bool) -> list[Item]:
        """In order of name."""

    def write(self, writes: Sequence[Write]) -> None:
        """All or none, durably. At most 100, each to another address."""

    def append(self, puts: Sequence[Put]) -> None:
        """Cheaper than `write`, for logs: no conditions, not atomic, and a power cut may lose the last few."""


class Blobs(Protocol):
    def get(self, name: str) -> bytes | None: ...

    def put(self, name: str, data: bytes) -> None:
        """Readers see all of it or none."""

    def delete(self, name: str) -> None: ...

    def names(self, folder: str) -> list[str]:
        """The full names of the blobs in a folder, whose name ends with a slash."""

    def link(self, name: str) -> str | None:
        """A URL that serves the blob for a minute, if the back end has such URLs."""


class Queues(Protocol):
    def send(self, queue: "QueueName", bodies: Sequence[str], delay: int = 0) -> None:
        """Each is delivered at least once, in any order, after `delay` seconds. `delay` is at most 9."""


class DataKeys(Protocol):
    def generate(self, context: Mapping[str, str]) -> tuple[bytes, bytes]:
        """A fresh 256-bit key: plain, and wrapped so that it unwraps only with the same context."""

    def unwrap(self, wrapped: bytes, context: Mapping[str, str]) -> bytes: ...


class Events(Protocol):
    def emit(self, kind: str, detail: str) -> None: ...


@dataclass(frozen=True, slots=True)
class Backend:
    table: Table
    blobs: Blobs
    queues: Queues
    data_keys: DataKeys
    events: Events
