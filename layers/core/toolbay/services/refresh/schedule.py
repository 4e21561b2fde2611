"""Finding the work that is due, and fanning it out. Whatever a lost message left undone is found here."""

import time

from toolbay.domain.jobs import RefreshAccount, RefreshConnector, RepairIndex, SweepProject
from toolbay.services import jobs
from toolbay.services.connectors import accounts
from toolbay.services.credentials import upstream_grants
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import PROJECT_IDS, Layout


def tick(gateway: Gateway) -> None:
    project_ids = gateway.records.values(PROJECT_IDS)
    jobs.send(gateway, [*map(SweepProject, project_ids), *map(RepairIndex, project_ids)])


def refresh_connector(gateway: Gateway, job: RefreshConnector) -> None:
    layout, records = Layout(job.project_id), gateway.records
    connectors = [records.value(layout.connectors[job.key])] if job.key else records.values(layout.connectors)
    for connector in connectors:
        if connector and connector.has_server:
            syncs = records.values(layout.syncs(connector.generation))
            jobs.send(gateway, [RefreshAccount(job.project_id, each.generation, each.account_id) for each in syncs])


def sweep_project(gateway: Gateway, job: SweepProject) -> None:
    layout, records = Layout(job.project_id), gateway.records
    syncs, transitions = records.values(layout.syncs()), records.scan(layout.transitions())
    # Read last, so that what belongs to a connector made just now is not taken for left-overs.
    live = {connector.generation for connector in records.values(layout.connectors)}
    now = time.time()
    due = [sync for sync in syncs if sync.unannounced or (sync.due is not None and sync.due <= now)]
    refreshes = [
        RefreshAccount(job.project_id, sync.generation, sync.account_id, asked=False)
        for sync in due
        if sync.generation in live
    ]
    jobs.send(gateway, [*refreshes, *upstream_grants.revocations_due(gateway, job.project_id)])
    for sync in syncs:
        if sync.generation not in live:
            accounts.erase(gateway, job.project_id, sync.generation, sync.account_id)
    for transition in transitions:
        if transition.value.generation not in live:
            records.commit(transition.slot.delete())
