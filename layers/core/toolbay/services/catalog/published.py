"""Loading and caching a project's index and snapshots. If one is damaged, the last good version is used."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from toolbay.domain.errors import Unavailable
from toolbay.domain.publication import Publication
from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tool_table import TOOL_TABLE_FORMAT, ToolTable
from toolbay.services.cache import Place
from toolbay.services.gateway import Gateway
from toolbay.storage.archive import Damaged

if TYPE_CHECKING:
    from toolbay.search.index import SearchIndex

logger = logging.getLogger(__name__)

T = TypeVar("T")
V = TypeVar("V")

EMPTY_TOOL_TABLE = ToolTable.of([])
_RETRY_SECONDS = 2
_OBJECT_BYTES_PER_JSON_BYTE = 6


@dataclass(frozen=True, slots=True, eq=False)
class LoadedIndex:
    """An index, with the tool table whose rows it ranks."""

    digest: str
    tool_table: ToolTable
    index: "SearchIndex"


def tool_table_of(gateway: Gateway, project_id: str, publication: Publication | None) -> ToolTable:
    if publication is None:
        return EMPTY_TOOL_TABLE
    return or_last_good(gateway, ("tool_table", project_id), publication.roster, _load_tool_table)


def tool_table_or_empty(gateway: Gateway, project_id: str, publication: Publication | None) -> ToolTable:
    """For background work, which must not take an earlier table for this one, and can do without."""
    try:
        return _exact_tool_table(gateway, project_id, publication.roster) if publication else EMPTY_TOOL_TABLE
    except Damaged:
        return EMPTY_TOOL_TABLE


def index_of(gateway: Gateway, project_id: str, publication: Publication) -> LoadedIndex:
    return or_last_good(gateway, ("index", project_id), (publication.roster, publication.index), _load_index)


def snapshot_of(gateway: Gateway, project_id: str, digest: str) -> Snapshot:
    """Load a snapshot, for tools' full definitions, which the index does not hold."""
    return or_last_good(gateway, ("snapshot", project_id, digest), digest, _load_snapshot)


def snapshot_or_none(gateway: Gateway, project_id: str, digest: str | None) -> Snapshot | None:
    """Load a snapshot, or return None if it is lost. Refreshes and change review go on without it."""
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


def _exact_tool_table(gateway: Gateway, project_id: str, digest: str) -> ToolTable:
    return gateway.cache.get(("tool_table", project_id), digest, lambda: _load_tool_table(gateway, project_id, digest))


def _load_tool_table(gateway: Gateway, project_id: str, digest: str) -> tuple[ToolTable, int]:
    state, size = gateway.archive(project_id).index_state(digest, TOOL_TABLE_FORMAT)
    return ToolTable(state), size


def _load_index(gateway: Gateway, project_id: str, digests: tuple[str, str]) -> tuple[LoadedIndex, int]:
    from toolbay.search.index import INDEX_FORMAT, SearchIndex  # brings in numpy, which listing does without

    tool_table = _exact_tool_table(gateway, project_id, digests[0])
    state, size = gateway.archive(project_id).index_state(digests[1], INDEX_FORMAT)
    return LoadedIndex(digests[1], tool_table, SearchIndex(state)), size


def or_last_good(gateway: Gateway, place: Place, version: V, load: Callable[[Gateway, str, V], tuple[T, int]]) -> T:
    def load_unless_just_tried() -> tuple[T, int]:
        tried, attempt = ("damaged", place[1], place), (version, time.monotonic() // _RETRY_SECONDS)
        if gateway.cache.has(tried, attempt):
            raise Damaged
        try:
            return load(gateway, place[1], version)
        except Damaged as damage:
            gateway.cache.mark(tried, attempt)
            report_damage(gateway, place[1], damage)
            raise

    try:
        return gateway.cache.get(place, version, load_unless_just_tried)
    except Damaged:
        last_good: T | None = gateway.cache.latest(place)
        if last_good is None:
            raise Unavailable("The project's index is being rebuilt. Try again in a moment.") from None
        return last_good


def report_damage(gateway: Gateway, project_id: str, damage: Damaged) -> None:
    from toolbay.domain.jobs import RepairIndex  # a reader queues nothing else, and its cold start does without these
    from toolbay.services.jobs import follow_up

    logger.error("The blob %s is missing, damaged or of another format.", damage)
    follow_up(gateway, RepairIndex(project_id, suspect=True))
