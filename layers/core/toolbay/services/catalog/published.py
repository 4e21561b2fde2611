"""A project's published blobs, loaded once for each version. In place of a damaged one, the last good one serves."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from toolbay.domain.errors import Unavailable
from toolbay.domain.publication import Publication
from toolbay.domain.roster import ROSTER_FORMAT, Roster
from toolbay.domain.snapshots import Snapshot
from toolbay.services.cache import Place
from toolbay.services.gateway import Gateway
from toolbay.storage.archive import Damaged

if TYPE_CHECKING:
    from toolbay.search.index import SearchIndex

logger = logging.getLogger(__name__)

T = TypeVar("T")
V = TypeVar("V")

EMPTY_ROSTER = Roster.of([])
_RETRY_SECONDS = 2
_OBJECT_BYTES_PER_JSON_BYTE = 6


@dataclass(frozen=True, slots=True, eq=False)
class Edition:
    """An index, with the roster whose rows it ranks."""

    digest: str
    roster: Roster
    index: "SearchIndex"


def roster_of(gateway: Gateway, project_id: str, publication: Publication | None) -> Roster:
    if publication is None:
        return EMPTY_ROSTER
    return or_last_good(gateway, ("roster", project_id), publication.roster, _load_roster)


def edition_of(gateway: Gateway, project_id: str, publication: Publication) -> Edition:
    return or_last_good(gateway, ("index", project_id), (publication.roster, publication.index), _load_edition)


def snapshot_of(gateway: Gateway, project_id: str, digest: str) -> Snapshot:
    """Full definitions are in no index. They are read from here when someone needs one."""
    return or_last_good(gateway, ("snapshot", project_id, digest), digest, _load_snapshot)


def snapshot_or_none(gateway: Gateway, project_id: str, digest: str | None) -> Snapshot | None:
    """For the pipeline and for review, which go on without a snapshot that is lost."""
    if digest is None:
        return None
    try:
        return gateway.cache.get(
            ("snapshot", project_id, digest), digest, lambda: _load_snapshot(gateway, project_id, digest)
        )
    except Damaged:
        return None


def _load_snapshot(gateway: Gateway, project_id: str, digest: str) -> tuple[Snapshot, int]:
    snapshot, size = gateway.archive(project_id).snapshot(digest)
    return snapshot, size * _OBJECT_BYTES_PER_JSON_BYTE


def _load_roster(gateway: Gateway, project_id: str, digest: str) -> tuple[Roster, int]:
    state, size = gateway.archive(project_id).index_state(digest, ROSTER_FORMAT)
    return Roster(state), size


def _load_edition(gateway: Gateway, project_id: str, digests: tuple[str, str]) -> tuple[Edition, int]:
    from toolbay.search.index import INDEX_FORMAT, SearchIndex  # brings in numpy, which listing does without

    roster = gateway.cache.get(
        ("roster", project_id), digests[0], lambda: _load_roster(gateway, project_id, digests[0])
    )
    state, size = gateway.archive(project_id).index_state(digests[1], INDEX_FORMAT)
    return Edition(digests[1], roster, SearchIndex(state)), size


def or_last_good(gateway: Gateway, place: Place, version: V, load: Callable[[Gateway, str, V], tuple[T, int]]) -> T:
    def load_unless_just_tried() -> tuple[T, int]:
        tried, attempt = ("damaged", place[1], place), (version, time.monotonic() // _RETRY_SECONDS)
        if gateway.cache.has(tried, attempt):
            raise Damaged
        try:
            return load(gateway, place[1], version)
        except Damaged as damage:
            gateway.cache.mark(tried, attempt)
            report(gateway, place[1], damage)
            raise

    try:
        return gateway.cache.get(place, version, load_unless_just_tried)
    except Damaged:
        last_good: T | None = gateway.cache.latest(place)
        if last_good is None:
            raise Unavailable("The project's index is being rebuilt. Try again in a moment.") from None
        return last_good


def report(gateway: Gateway, project_id: str, damage: Damaged) -> None:
    from toolbay.domain.jobs import TendIndex  # a reader queues nothing else, and its cold start does without these
    from toolbay.services.jobs import follow_up

    logger.error("The blob %s is missing, damaged or of another format.", damage)
    follow_up(gateway, TendIndex(project_id, suspect=True))
