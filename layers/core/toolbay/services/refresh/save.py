"""Recording how a refresh or an upload ended: a new snapshot, the same one, or a failure."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolbay.domain import tool_quota
from toolbay.domain.accounts import Account, Dialect, Sync
from toolbay.domain.changes import Transition, compare
from toolbay.domain.connectors import Connector
from toolbay.domain.ids import new_id
from toolbay.domain.snapshots import Snapshot
from toolbay.services import jobs
from toolbay.services.blobs import store_blobs
from toolbay.services.catalog import published
from toolbay.services.connectors import change_review, last_used
from toolbay.services.connectors.lookup import AccountRecords
from toolbay.services.gateway import Gateway
from toolbay.services.identity import projects
from toolbay.services.refresh import backoff
from toolbay.storage.archive import approvals_blob, snapshot_blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.upstream.errors import CredentialRejected

_TRANSITION_SECONDS = 90 * 24 * 3600


@dataclass(frozen=True, slots=True)
class FetchedSnapshot:
    snapshot: Snapshot
    warnings: Sequence[str]
    dialect: Dialect | None = None


def record_snapshot(
    gateway: Gateway, layout: Layout, found: AccountRecords, number: int, fetched: FetchedSnapshot, *also: Write
) -> None:
    """Every write depends on `found` being unchanged, and raises `Raced` otherwise."""
    account = replace(found.account.value, failed=False, dialect=fetched.dialect)
    wait = backoff.after_success(gateway.settings, in_use=last_used.is_in_use(gateway, layout, account))
    sync = replace(_finished(found.sync.value, number, wait), error=None, warnings=tuple(fetched.warnings), failures=0)
    if account.snapshots[:1] == (fetched.snapshot.digest,):
        gateway.records.commit(found.sync.replace(sync), *_if_changed(found, account), *also)
        return
    connector, writes = _as_latest(gateway, layout, found.connector.value, fetched.snapshot)
    if transition := _transition(gateway, layout, found, fetched.snapshot):
        expires_at = None if connector.review_changes else time.time() + _TRANSITION_SECONDS
        writes.append(layout.transitions(connector.generation)[transition.id].put(transition, expires_at=expires_at))
        sync = replace(sync, unannounced=(*sync.unannounced[-99:], transition.id))
        if not transition.is_new_account:
            connector = replace(connector, latest_transition=(transition.before, transition.after))
    is_current = not projects.is_indexing(gateway, layout.project_id)
    account = replace(account, snapshots=account.snapshots_after(fetched.snapshot.digest, index_is_current=is_current))
    connector_changed = connector != found.connector.value
    gateway.records.commit(
        found.connector.replace(connector) if connector_changed else found.connector.unchanged(),
        found.account.replace(account),
        found.sync.replace(sync),
        layout.inputs.add(),
        *writes,
        *also,
    )
    jobs.follow_up_with_build(gateway, layout.project_id)


def record_failure(gateway: Gateway, found: AccountRecords, number: int, error: Exception) -> None:
    """Record a failed refresh. The account keeps its last good snapshot."""
    sync = failed(gateway, found.sync.value, number, str(error))
    gateway.records.commit(
        found.sync.replace(replace(sync, unauthorized=isinstance(error, CredentialRejected))),
        *_if_changed(found, replace(found.account.value, failed=True)),
    )


def failed(gateway: Gateway, sync: Sync, number: int, error: str) -> Sync:
    wait = backoff.after_failure(gateway.settings, sync.failures)
    return replace(_finished(sync, number, wait), error=error, failures=sync.failures + 1)


def _finished(sync: Sync, number: int, wait: float) -> Sync:
    now = time.time()
    due = None if sync.due is None else now + wait
    return replace(sync, at=now, due=due, finished=number, unauthorized=False)


def _if_changed(found: AccountRecords, account: Account) -> list[Write]:
    """A refresh that changes nothing raises no revision, and so invalidates no cache."""
    if account == found.account.value:
        return []
    return [found.account.replace(account)]


def _as_latest(
    gateway: Gateway, layout: Layout, before: Connector, snapshot: Snapshot
) -> tuple[Connector, list[Write]]:
    """Store the snapshot as the connector's latest. Under review, a connector's first one is approved."""
    growth = len(snapshot.tools) - before.latest_tool_count
    if growth > 0:
        tool_quota.check_project_total(gateway.records.count(layout.listed_tools) + growth)
    connector = replace(before, latest_snapshot=snapshot.digest, latest_tool_count=len(snapshot.tools))
    blobs = [snapshot_blob(snapshot)]
    if connector.review_changes and connector.approvals is None:
        blobs.append(approvals_blob(tool.version for tool in snapshot.tools.values()))
        connector = replace(connector, approvals=blobs[-1].digest)
    return connector, [store_blobs(gateway, layout, *blobs), *([layout.listed_tools.add(growth)] if growth else [])]


def _transition(gateway: Gateway, layout: Layout, found: AccountRecords, snapshot: Snapshot) -> Transition | None:
    """None if no tool changed, or if another account has shown the same change already."""
    connector, held = found.connector.value, found.account.value.snapshots
    before = held[0] if held else connector.latest_snapshot
    if before is None or connector.latest_transition == (before, snapshot.digest):
        return None
    if not held and snapshot.digest in change_review.current_snapshots(gateway, layout, connector):
        return None
    if not compare(published.snapshot_or_none(gateway, layout.project_id, before), snapshot, removals=bool(held)):
        return None
    return Transition(new_id(), connector.generation, time.time(), before, snapshot.digest, is_new_account=not held)
