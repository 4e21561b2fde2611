"""Recording how a refresh or an upload ended: a new snapshot, the same one, or a failure.

For a user's own account, only records of that account are written, so that any number can refresh at once.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from toolbay.domain import instructions, tool_quota
from toolbay.domain.accounts import Account, Dialect, Sync
from toolbay.domain.changes import compare
from toolbay.domain.connectors import Connector
from toolbay.domain.ids import new_id
from toolbay.domain.publication import BuildRequest, Publication
from toolbay.domain.resources import Listed
from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tools import JsonObject
from toolbay.services import jobs
from toolbay.services.blobs import store_blobs
from toolbay.services.catalog import published
from toolbay.services.connectors import last_used, syncs
from toolbay.services.connectors.lookup import AccountRecords
from toolbay.services.gateway import Gateway
from toolbay.services.identity import projects
from toolbay.services.refresh import backoff, history, other_lists
from toolbay.storage.archive import approvals_blob, snapshot_blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.storage.records import Stored
from toolbay.upstream.errors import CredentialRejected

_TENTATIVE = "-"  # sorts before every other request's id, so that no build steps aside for one that is withdrawn


@dataclass(frozen=True, slots=True)
class FetchedSnapshot:
    snapshot: Snapshot
    warnings: Sequence[str]
    dialect: Dialect | None = None
    instructions: str | None = None  # None leaves them as they were
    others: Mapping[Listed, list[JsonObject]] = field(default_factory=dict)  # resources, templates and prompts


def record_snapshot(
    gateway: Gateway, layout: Layout, found: AccountRecords, number: int, fetched: FetchedSnapshot, *also: Write
) -> None:
    """Every write depends on the account and its sync being unchanged, and raises `Raced` otherwise."""
    text = found.sync.value.instructions if fetched.instructions is None else fetched.instructions
    account = replace(
        found.account.value,
        failed=False,
        is_untried=False,
        dialect=fetched.dialect,
        instructions=instructions.version_of(text),
    )
    wait = backoff.after_success(gateway.settings, in_use=last_used.is_in_use(gateway, layout, account))
    sync = replace(
        _finished(found.sync.value, number, wait),
        error=None,
        warnings=tuple(fetched.warnings),
        failures=0,
        instructions=text,
    )
    if found.connector.value.has_uploaded_tools and found.sync.value.unauthorized:
        # No server was asked, so the refusal of the last call still stands.
        account, sync = replace(account, failed=True), replace(sync, error=found.sync.value.error, unauthorized=True)
    account, sync, other_writes = other_lists.record(gateway, layout, found, account, sync, fetched.others)
    also = (*also, *other_writes)
    if account.snapshots[:1] == (fetched.snapshot.digest,):
        sync = replace(sync, changes_in_a_row=0, last_transition=None)
        gateway.records.commit(*syncs.update(layout, found.sync, sync), *_if_changed(found, account), *also)
    else:
        _record_new(gateway, layout, found, account, sync, fetched.snapshot, also)


def record_failure(gateway: Gateway, layout: Layout, found: AccountRecords, number: int, error: Exception) -> None:
    """Record a failed refresh. The account keeps its last good snapshot."""
    sync = failed(gateway, found.sync.value, number, str(error))
    gateway.records.commit(
        *syncs.update(layout, found.sync, replace(sync, unauthorized=isinstance(error, CredentialRejected))),
        *_if_changed(found, replace(found.account.value, failed=True, is_untried=False)),
    )


def record_nothing_uploaded(gateway: Gateway, layout: Layout, found: AccountRecords, number: int) -> None:
    is_api = found.connector.value.kind == "openapi"
    warning = "It has no document yet. Upload one, or set documentUrl." if is_api else "Its tools must be uploaded."
    sync = _finished(found.sync.value, number, backoff.after_success(gateway.settings, in_use=False))
    gateway.records.commit(
        *syncs.update(layout, found.sync, replace(sync, warnings=(warning,), error=None, failures=0)),
        *_if_changed(found, replace(found.account.value, failed=False, is_untried=False)),
    )


def failed(gateway: Gateway, sync: Sync, number: int, error: str) -> Sync:
    wait = backoff.after_failure(gateway.settings, sync.failures)
    return replace(_finished(sync, number, wait), error=error, failures=sync.failures + 1)


def with_latest(
    layout: Layout, stored: Stored[Connector], connector: Connector, digest: str, tools: int
) -> list[Write]:
    """The writes that make a snapshot its connector's latest."""
    growth = tools - stored.value.latest_tool_count
    latest = stored.replace(replace(connector, latest_snapshot=digest, latest_tool_count=tools))
    return [latest, layout.listed_tools.add(growth)] if growth else [latest]


def _record_new(
    gateway: Gateway,
    layout: Layout,
    found: AccountRecords,
    account: Account,
    sync: Sync,
    snapshot: Snapshot,
    also: Sequence[Write],
) -> None:
    publication = gateway.records.value(layout.publication)
    tool_table = published.tool_table_or_empty(gateway, layout.project_id, publication)
    selection = tool_table.select(account, snapshot)
    is_listed = tool_table.rows(account.generation, snapshot.digest) is not None
    # An account that has lost tools needs a build all the same, so that its connector's counts and held tools follow.
    is_indexed = is_listed or (selection is not None and not account.snapshots)
    if account.snapshots or not is_indexed:
        sync, history_writes = _with_history(gateway, layout, found, sync, snapshot)
    else:
        history_writes = []
    is_current = not projects.is_indexing(gateway, layout.project_id)
    account = replace(account, snapshots=account.snapshots_after(snapshot.digest, index_is_current=is_current))
    if is_indexed and not is_listed:
        account = replace(account, selection=selection)
    request_id = new_id(_TENTATIVE if is_indexed else "")
    request, build = jobs.request_build(layout, BuildRequest(account.generation, snapshot.digest), request_id)
    gateway.records.commit(
        *_store(gateway, layout, found, account, snapshot),
        found.account.replace(account),
        *syncs.update(layout, found.sync, sync),
        *history_writes,
        request,
        *also,
    )
    if is_indexed and _is_still_the_index(gateway, layout, publication):
        gateway.records.commit(layout.build_requests[request_id].delete())
    else:
        jobs.follow_up(gateway, build)


def _is_still_the_index(gateway: Gateway, layout: Layout, seen: Publication | None) -> bool:
    """A build that read the accounts before our write might drop its tools. One that begins later cannot."""
    if gateway.records.scan(layout.running_builds, limit=1):
        return False
    current = gateway.records.value(layout.publication)  # read second, as a build ends by publishing
    return bool(seen and current and current.roster == seen.roster)


def _with_history(
    gateway: Gateway, layout: Layout, found: AccountRecords, sync: Sync, snapshot: Snapshot
) -> tuple[Sync, list[Write]]:
    """A new account is compared with the connector's latest snapshot or, at a new address, with what was approved."""
    connector, own = found.connector.value, found.account.value.snapshots
    if (before := own[0] if own else connector.latest_snapshot or connector.approved_tools) is None:
        return sync, []
    changes = compare(published.snapshot_or_none(gateway, layout.project_id, before), snapshot, removals=bool(own))
    if own and connector.has_server and not connector.has_uploaded_tools:
        sync = replace(sync, changes_in_a_row=sync.changes_in_a_row + 1)
        sync = replace(sync, warnings=(*sync.warnings, *history.warnings(sync, changes)))
    if not changes:
        return sync, []
    transition = history.new_transition(connector, before, snapshot.digest, changes, is_new_account=not own)
    return history.record(gateway, layout, connector, found.sync.value, sync, transition, changes)


def _store(
    gateway: Gateway, layout: Layout, found: AccountRecords, account: Account, snapshot: Snapshot
) -> list[Write]:
    """Store the snapshot. A connector's first is approved with its prompts, if under review and nothing has been."""
    connector, blobs = found.connector.value, [snapshot_blob(snapshot)]
    if (growth := len(snapshot.tools) - connector.latest_tool_count) > 0:
        tool_quota.check_project_total(gateway.records.count(layout.listed_tools) + growth)
    if found.account.value.owner is not None and connector.latest_snapshot is not None:
        return [store_blobs(gateway, layout, *blobs)]  # the build makes it the connector's latest
    if connector.review_changes and connector.approvals is None:
        prompts = published.snapshot_or_none(gateway, layout.project_id, account.prompts)
        first = [*snapshot.tools.values(), *(prompts.tools.values() if prompts else ())]
        blobs.append(approvals_blob(tool.version for tool in first))
        connector = replace(connector, approvals=blobs[-1].digest, approved_tools=snapshot.digest)
    latest = with_latest(layout, found.connector, connector, snapshot.digest, len(snapshot.tools))
    return [store_blobs(gateway, layout, *blobs), *latest]


def _finished(sync: Sync, number: int, wait: float) -> Sync:
    now = time.time()
    due = None if sync.due is None else now + wait
    return replace(sync, at=now, due=due, finished=number, unauthorized=False)


def _if_changed(found: AccountRecords, account: Account) -> list[Write]:
    """A refresh that changes nothing raises no revision, and so invalidates no cache."""
    return [] if account == found.account.value else [found.account.replace(account)]
