"""Deleting the blobs that nothing refers to.

A blob is named by its content, so one that is about to be deleted can come back into use. The collection record is the
fence between the two: a write that refers to a blob is conditional on it, and the collector changes it before it reads
the references for the last time.
"""

import time
from dataclasses import replace

from toolbay.domain.ids import first_id_at
from toolbay.domain.publication import Collection
from toolbay.domain.tool_table import TOOL_TABLE_FORMAT, ToolTable
from toolbay.services.blobs import RESULT_SECONDS, results_folder
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout

GRACE_SECONDS = 3600  # a blob goes when two collections, at least this far apart, both find it unreferenced
_DELETING_SECONDS = 60
_MOST_AT_ONCE = 1000  # so that their names fit in one record


def collect(gateway: Gateway, layout: Layout) -> None:
    """Raises `Raced` if another collector got there first."""
    records, now = gateway.records, time.time()
    last = records.get_or(layout.collection, Collection())
    if now < max(last.value.at + GRACE_SECONDS, last.value.condemned_until):
        return
    unreferenced = set(gateway.archive(layout.project_id).names()) - _referenced(gateway, layout)
    condemned = unreferenced & set(last.value.unreferenced)
    deadline = time.time() + _DELETING_SECONDS
    state = Collection(now, tuple(sorted(unreferenced - condemned)[:_MOST_AT_ONCE]))
    fence = last.replace(replace(state, condemned=tuple(condemned), condemned_until=deadline + _DELETING_SECONDS))
    records.commit(fence)
    if condemned:
        condemned -= _referenced(gateway, layout)
    for name in condemned:
        if time.time() < deadline:
            gateway.backend.blobs.delete(name)
    records.commit(layout.collection.put(state, expect=fence.version))
    _delete_old_results(gateway, layout.project_id)


def _referenced(gateway: Gateway, layout: Layout) -> set[str]:
    """A reference moves from accounts and connectors to the index and transitions, so they are read in that order."""
    records, archive = gateway.records, gateway.archive(layout.project_id)
    snapshots: set[str | None] = {digest for each in records.values(layout.all_accounts) for digest in each.snapshots}
    connectors = records.values(layout.connectors)
    snapshots |= {connector.latest_snapshot for connector in connectors}
    indexes = []
    if publication := records.value(layout.publication):
        indexes += [publication.roster, publication.index]
        snapshots |= ToolTable(archive.index_state(publication.roster, TOOL_TABLE_FORMAT)[0]).all_snapshots()
    if embedding := records.value(layout.embedding):
        indexes.append(embedding.vectors)
    snapshots |= {digest for each in records.values(layout.transitions()) for digest in (each.before, each.after)}
    return {
        *(archive.name("snapshots", digest) for digest in snapshots if digest),
        *(archive.name("approvals", connector.approvals) for connector in connectors if connector.approvals),
        *(archive.name("indexes", digest) for digest in indexes),
    }


def _delete_old_results(gateway: Gateway, project_id: str) -> None:
    folder = results_folder(project_id)
    for name in gateway.backend.blobs.names(folder):
        if name < folder + first_id_at(time.time() - RESULT_SECONDS):
            gateway.backend.blobs.delete(name)
