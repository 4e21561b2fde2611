"""The records that say which stored blobs are a project's index."""

from dataclasses import dataclass
from typing import Literal

RankingMethod = Literal["bm25", "hybrid"]  # the second needs the vectors too
ExampleState = Literal["writing", "waiting", "done"]  # of the model that writes examples for the index


@dataclass(frozen=True, slots=True)
class Publication:
    inputs: int  # only the first release reads this, as its count of changes
    plan: str  # digest of what it was built from, and of the formats
    roster: str  # the tool table; a stored field keeps its name
    index: str
    at: float
    documents: str = ""  # digest of what the postings alone were built from


@dataclass(frozen=True, slots=True)
class BuildRequest:
    """A change to what the index is built from. It is stored with that change, and deleted once the index has it."""

    generation: str | None = None
    snapshot: str | None = None  # if the change is that an account of that generation has a new one


@dataclass(frozen=True, slots=True)
class Embedding:
    """Points to the vectors. It is published apart from the index, so that a slow model never delays BM25."""

    index: str
    model: str
    vectors: str
    complete: bool
    documents: str = ""  # as in `Publication`; texts that differ in meaning can still give equal postings

    def covers(self, publication: Publication) -> bool:
        return self.complete and (self.index, self.documents) == (publication.index, publication.documents)


@dataclass(frozen=True, slots=True)
class Collection:
    """The state of blob collection. Writers respect `condemned`, so a blob is never deleted as it comes into use."""

    at: float = 0
    revision: int | None = None  # the project's, as of `at`
    unreferenced: tuple[str, ...] = ()  # as of `at`; here and below, each by its `blobs.short_name`
    condemned: tuple[str, ...] = ()
    condemned_until: float = 0  # so that a collector that crashed holds nobody up for long
