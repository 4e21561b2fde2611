"""A list of strings held as two byte strings, so that loading 100,000 of them makes no object for each."""

from array import array
from collections.abc import Iterable
from itertools import accumulate
from typing import Self


class PackedStrings:
    """Read-only and indexable, so `bisect` works on one that is sorted."""

    __slots__ = ("_bounds", "_text", "state")

    def __init__(self, state: tuple[bytes, bytes]) -> None:
        self.state = state
        self._text = state[0]
        self._bounds = memoryview(state[1]).cast("I")

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        encoded = [string.encode() for string in strings]
        bounds = array("I", accumulate(map(len, encoded), initial=0))
        return cls((b"".join(encoded), bounds.tobytes()))

    def joined(self, positions: range) -> bytes:
        return self._text[self._bounds[positions.start] : self._bounds[positions.stop]]

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, position: int) -> str:
        return self._text[self._bounds[position] : self._bounds[position + 1]].decode()
