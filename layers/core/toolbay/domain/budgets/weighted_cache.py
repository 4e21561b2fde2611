"""A cache for values whose size a stranger chooses, where a limit on their number would not limit memory."""

import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class WeightedCache(Generic[T]):
    """Drops the oldest values when the sum of the weights passes its capacity."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._entries: dict[Hashable, tuple[T, int]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def put(self, key: Hashable, value: T, weight: int) -> T:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value, weight
                self._room -= weight
            while self._room < 0:
                self._room += self._entries.pop(next(iter(self._entries)))[1]
        return value
