"""Finding the work that is due, and fanning it out. Whatever a lost message left undone is found here."""

import time
from contextlib import suppress
from itertools import takewhile

from toolbay.domain.connectors import RetiredGeneration
from toolbay.domain.jobs import RefreshAccount, RefreshConnector, RepairIndex, SweepProject
from toolbay.domain.times import DAY
from toolbay.services import jobs, stored_calls
from toolbay.services.connectors import accounts, syncs
from toolbay.services.credentials import upstream_grants
from toolbay.services.gateway import Gateway
from toolbay.services.refresh import backoff, credential_hints
from toolbay.storage.layout import PROJECT_IDS, Layout
from toolbay.storage.ports import Put, Raced

_RECONCILE_SECONDS = DAY


def tick(gateway: Gateway) -> None:
    project_ids = gateway.records.values(PROJECT_IDS)
    jobs.send(gateway, [*map(SweepProject, project_ids), *map(RepairIndex, project_ids)])


def refresh_connector(gateway: Gateway, job: RefreshConnector) -> None:
    layout, records = Layout(job.project_id), gateway.records
    connectors = [records.value(layout.connectors[job.key])] if job.key else records.values(layout.connectors)
    for connector in connectors:
        if connector and connector.has_server:
            found = records.values(layout.syncs(connector.generation))
            jobs.send(gateway, [RefreshAccount(job.project_id, each.generation, each.account_id) for each in found])
            if job.key and not found:
                credential_hints.find_if_missing(gateway, layout, connector)


def sweep_project(gateway: Gateway, job: SweepProject) -> None:
    layout = Layout(job.project_id)
    if abs(time.time() - (gateway.records.value(layout.reconciled_at) or 0)) > _RECONCILE_SECONDS:
        _reconcile(gateway, layout)
    jobs.send(gateway, [*_due_refreshes(gateway, layout), *upstream_grants.revocations_due(gateway, job.project_id)])
    for retired in gateway.records.scan(layout.retired):
        _clear_away(gateway, layout, retired.value)
        gateway.records.commit(retired.slot.delete())
    stored_calls.sweep(gateway, job.project_id)


def _due_refreshes(gateway: Gateway, layout: Layout) -> list[RefreshAccount]:
    records, later = gateway.records, syncs.due_prefix(time.time() + 1)
    entries = list(takewhile(lambda each: layout.due.name_of(each) < later, records.stream(layout.due, first_page=8)))
    entries += records.scan(layout.due, after=syncs.due_prefix(backoff.latest_possible_due(gateway.settings) + 1))
    slots = [layout.syncs(each.value.generation)[each.value.account_id] for each in entries]
    current = {syncs.due_slot(layout, each.value): each.value for each in records.get_many(slots)}
    for entry in entries:
        if entry.slot not in current:  # a release that keeps no such entries has moved or deleted its sync
            with suppress(Raced):
                records.commit(entry.delete())
    return [
        RefreshAccount(layout.project_id, each.generation, each.account_id, asked=False) for each in current.values()
    ]


def _reconcile(gateway: Gateway, layout: Layout) -> None:
    """Read every sync, to add what a release without due entries left out. This is also the migration from format 1."""
    records = gateway.records
    listed = {each.slot.address for each in records.stream(layout.due)}
    missing: list[Put] = []
    generations = set()
    for sync in records.stream(layout.syncs()):
        generations.add(sync.value.generation)
        missing += [entry for entry in syncs.due_entry(layout, sync.value) if entry.address not in listed]
    histories = {each.value.generation for each in records.stream(layout.transitions())}
    # Read last, so that what belongs to a connector made just now is not taken for left-overs.
    connectors = records.values(layout.connectors)
    dead = histories - {connector.history_id for connector in connectors}
    for generation in (generations | dead) - {connector.generation for connector in connectors}:
        missing.append(
            layout.retired[generation].put(RetiredGeneration(generation, generation if generation in dead else None))
        )
    gateway.backend.table.append(missing)
    records.commit(layout.reconciled_at.put(time.time()))


def _clear_away(gateway: Gateway, layout: Layout, retired: RetiredGeneration) -> None:
    for sync in gateway.records.stream(layout.syncs(retired.generation)):
        accounts.erase(gateway, layout.project_id, retired.generation, sync.value.account_id)
    if retired.history_id:
        gateway.records.delete_all(gateway.records.scan(layout.transitions(retired.history_id)))
