"""The records that say which stored blobs are a project's index."""

from dataclasses import dataclass
from typing import Literal

Method = Literal["bm25", "hybrid"]  # of ranking; the second needs the vectors too


@dataclass(frozen=True, slots=True)
class Publication:
    inputs: int  # the count of changes that it has taken in
    plan: str  # digest of what it was built from, and of the formats
    roster: str  # the tool table; a stored field keeps its name
    index: str
    at: float


@dataclass(frozen=True, slots=True)
class Embedding:
    """Points to the vectors. It is published apart from the index, so that a slow model never delays BM25."""

    index: str
    model: str
    vectors: str
    complete: bool


@dataclass(frozen=True, slots=True)
class Collection:
    """The state of blob collection. Writers respect `condemned`, so a blob is never deleted as it comes into use."""

    at: float = 0
    unreferenced: tuple[str, ...] = ()  # as of `at`
    condemned: tuple[str, ...] = ()
    condemned_until: float = 0  # so that a collector that crashed holds nobody up for long
