"""The in-memory cache of a warm process, bounded in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

# What it is, then the project's id, then anything else that tells entries apart.
Place = tuple[str, str, *tuple[Hashable, ...]]

_ENTRY_BYTES = 500


class _Entry(NamedTuple):
    version: object
    value: Any
    size: int


class Cache:
    """Each place holds one version, so a new one frees the old. Past the bound, the least recently used go."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._bytes = 0
        self._entries: OrderedDict[Place, _Entry] = OrderedDict()
        self._lock = threading.Lock()
        self._loading: WeakValueDictionary[Place, threading.Lock] = WeakValueDictionary()

    def get(self, place: Place, version: object, load: Callable[[], tuple[T, int]]) -> T:
        """`load` gives the value and its size. Callers who miss at the same time share one load."""
        if (entry := self._find(place, version)) is None:
            with self._lock:
                loading = self._loading.setdefault(place, threading.Lock())
            with loading:
                entry = self._find(place, version) or self._keep(place, version, *load())
        value: T = entry.value
        return value

    def latest(self, place: Place) -> Any:
        """Whichever version is held, or None."""
        entry = self._entries.get(place)
        return entry and entry.value

    def has(self, place: Place, version: object) -> bool:
        return self._find(place, version) is not None

    def mark(self, place: Place, version: object) -> None:
        self._keep(place, version, None, 0)

    def drop(self, kinds: tuple[str, ...], project_id: str) -> None:
        with self._lock:
            for place in [place for place in self._entries if place[1] == project_id and place[0] in kinds]:
                self._bytes -= self._entries.pop(place).size

    def _find(self, place: Place, version: object) -> _Entry | None:
        with self._lock:
            entry = self._entries.get(place)
            if entry is None or entry.version != version:
                return None
            self._entries.move_to_end(place)
            return entry

    def _keep(self, place: Place, version: object, value: object, size: int) -> _Entry:
        entry = _Entry(version, value, size + _ENTRY_BYTES)
        with self._lock:
            if replaced := self._entries.pop(place, None):
                self._bytes -= replaced.size
            while self._entries and self._bytes + entry.size > self._most_bytes:
                self._bytes -= self._entries.popitem(last=False)[1].size
            self._entries[place] = entry
            self._bytes += entry.size
        return entry
