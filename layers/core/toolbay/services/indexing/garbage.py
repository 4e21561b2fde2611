"""Deleting the blobs that nothing refers to, old results, deleted connectors' examples, and the oldest changes.

A blob is named by its content, so one that is about to be deleted can come back into use. `blobs.store_blobs` says how
writers and the collector keep out of each other's way.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from typing import Any

from toolbay.domain import limits
from toolbay.domain.ids import first_id_at
from toolbay.domain.publication import Collection
from toolbay.domain.times import DAY
from toolbay.domain.tool_table import TOOL_TABLE_FORMAT, ToolTable
from toolbay.services.blobs import CONDEMNED_SECONDS, RESULT_SECONDS, is_deleting, results_folder, short_name
from toolbay.services.gateway import Gateway
from toolbay.storage import example_layout
from toolbay.storage.layout import Layout
from toolbay.storage.records import Stored

GRACE_SECONDS = 3600  # a blob goes when two collections, at least this far apart, both find it unreferenced
_IDLE_SECONDS = DAY
_MOST_AT_ONCE = 15_000  # so that twice as many short names fit in one record
_DELETES_AT_ONCE = 16


def is_due(gateway: Gateway, layout: Layout) -> bool:
    """A collection reads every account, so it runs hourly only while the project changes, and otherwise daily."""
    last = gateway.records.get_or(layout.collection, Collection()).value
    waited = abs(time.time() - last.at)  # a time in the future came from a wrong clock
    if waited < GRACE_SECONDS or is_deleting(last):
        return False
    return waited >= _IDLE_SECONDS or bool(last.unreferenced) or last.revision != gateway.records.count(layout.revision)


def collect(gateway: Gateway, layout: Layout) -> None:
    """Raises `Raced` if another collector got there first."""
    records, now = gateway.records, time.time()
    last, revision = records.get_or(layout.collection, Collection()), records.count(layout.revision)
    if abs(now - last.value.at) < GRACE_SECONDS:
        return
    _trim_histories(gateway, layout)
    _drop_orphaned_examples(gateway, layout)
    unreferenced = set(gateway.archive(layout.project_id).names()) - _referenced(gateway, layout)
    unreferenced |= _old_results(gateway, layout.project_id)
    marked = set(last.value.unreferenced)
    condemned = {name for name in unreferenced if short_name(name) in marked}
    state = Collection(now, revision, tuple(map(short_name, sorted(unreferenced - condemned)[:_MOST_AT_ONCE])))
    until = time.time() + CONDEMNED_SECONDS
    fence = last.replace(replace(state, condemned=tuple(map(short_name, condemned)), condemned_until=until))
    records.commit(fence)
    if condemned:
        _delete(gateway, condemned - _referenced(gateway, layout), deadline=until - CONDEMNED_SECONDS / 4)
    records.commit(layout.collection.put(state, expect=fence.version))


def _delete(gateway: Gateway, names: set[str], deadline: float) -> None:
    def delete(name: str) -> None:
        if time.time() < deadline:
            gateway.backend.blobs.delete(name)

    with ThreadPoolExecutor(_DELETES_AT_ONCE) as pool:
        list(pool.map(delete, names))


def _referenced(gateway: Gateway, layout: Layout) -> set[str]:
    """A reference moves from a pin to accounts and connectors, then to the index and history, so read in that order."""
    records, archive = gateway.records, gateway.archive(layout.project_id)
    pinned = {name for names in records.values(layout.pins) for name in names}
    accounts = records.stream(layout.all_accounts)
    snapshots: set[str | None] = {
        digest for each in accounts for digest in (*each.value.snapshots, each.value.resources, each.value.prompts)
    }
    connectors = records.values(layout.connectors)
    snapshots |= {
        digest for each in connectors for digest in (each.latest_snapshot, each.approved_tools, each.uploaded)
    }
    indexes = []
    if publication := records.value(layout.publication):
        indexes += [publication.roster, publication.index]
        snapshots |= ToolTable(archive.index_state(publication.roster, TOOL_TABLE_FORMAT)[0]).all_snapshots()
    if embedding := records.value(layout.embedding):
        indexes.append(embedding.vectors)
    transitions = records.values(layout.transitions())
    snapshots |= {digest for each in transitions for digest in (each.before, each.after, each.merged_since)}
    return {
        *pinned,
        *(archive.name("snapshots", digest) for digest in snapshots if digest),
        *(archive.name("approvals", connector.approvals) for connector in connectors if connector.approvals),
        *(archive.name("indexes", digest) for digest in indexes),
    }


def _old_results(gateway: Gateway, project_id: str) -> set[str]:
    """Like any blob they must be found twice, so that one reading of a wrong clock deletes nothing."""
    folder = results_folder(project_id)
    oldest_kept = folder + first_id_at(time.time() - RESULT_SECONDS)
    return {name for name in gateway.backend.blobs.names(folder) if name < oldest_kept}


def _trim_histories(gateway: Gateway, layout: Layout) -> None:
    for _, history in groupby(gateway.records.scan(layout.transitions()), lambda each: each.value.generation):
        gateway.records.delete_all(list(history)[: -limits.TRANSITIONS_PER_CONNECTOR])


def _drop_orphaned_examples(gateway: Gateway, layout: Layout) -> None:
    """The connectors are read last, so that the examples of one that was made just now are not taken for orphans."""
    records, project_id = gateway.records, layout.project_id
    found: list[Stored[Any]] = [
        *records.scan(example_layout.written(project_id)),
        *records.scan(example_layout.generated(project_id)),
    ]
    live = {connector.history_id for connector in records.values(layout.connectors)} if found else set()
    records.delete_all([each for each in found if example_layout.history_id_of(each.slot.address) not in live])
