"""Taking an account's snapshot: from its server, or from what was uploaded to its connector."""

import time
from dataclasses import replace

from toolbay.domain.errors import ToolbayError, Unavailable
from toolbay.domain.jobs import RefreshAccount
from toolbay.domain.snapshots import TooManyTools, take_snapshot
from toolbay.services.catalog import published
from toolbay.services.connectors import account_health, syncs
from toolbay.services.connectors.lookup import AccountRecords, read_account
from toolbay.services.gateway import Gateway
from toolbay.services.refresh import backoff, bulkhead, rechecks
from toolbay.services.refresh.change_events import announce
from toolbay.services.refresh.save import FetchedSnapshot, record_failure, record_nothing_uploaded, record_snapshot
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races
from toolbay.upstream.errors import SignInDead, UpstreamError


def refresh_account(gateway: Gateway, job: RefreshAccount) -> None:
    layout = Layout(job.project_id)
    if found := _if_wanted(gateway, layout, job):
        with bulkhead.room_for(gateway, layout, found, job) as has_room:
            if has_room and (begun := _begin(gateway, layout, job)):
                _finish(gateway, layout, job, begun.sync.value.started + 1, _ask_server(gateway, layout, begun))
    announce(gateway, layout, job.generation, job.account_id)


@retry_races
def _if_wanted(gateway: Gateway, layout: Layout, job: RefreshAccount) -> AccountRecords | None:
    """The account, or None if there is nothing to do."""
    found = read_account(gateway, layout, job.generation, job.account_id)
    if found is None or not found.connector.value.has_server:
        return None
    sync = found.sync.value
    if not found.account.value.active:  # nothing is due until someone signs in again
        gateway.records.commit(*syncs.update(layout, found.sync, replace(sync, due=None)), found.account.unchanged())
        return None
    is_early = time.time() < (sync.due or 0) <= backoff.latest_possible_due(gateway.settings)
    return None if is_early and not job.asked else found


@retry_races
def _begin(gateway: Gateway, layout: Layout, job: RefreshAccount) -> AccountRecords | None:
    """Give this refresh the next sequence number."""
    if found := read_account(gateway, layout, job.generation, job.account_id):
        gateway.records.commit(found.sync.replace(replace(found.sync.value, started=found.sync.value.started + 1)))
    return found


def _ask_server(gateway: Gateway, layout: Layout, found: AccountRecords) -> FetchedSnapshot | Exception | None:
    """None while the connector waits for its first upload, which is no failure."""
    connector, account = found.connector.value, found.account.value
    if connector.has_uploaded_tools:
        if connector.uploaded is None:
            return None
        if (uploaded := published.snapshot_or_none(gateway, layout.project_id, connector.uploaded)) is None:
            return ToolbayError("The uploaded tools are missing from the store. Upload them again.")
        return FetchedSnapshot(uploaded, connector.upload_warnings)
    try:
        target = rechecks.watched_target(gateway, layout.project_id, connector, account)
        listing = gateway.upstreams.list_tools(replace(target, lists_in_session=found.sync.value.recheck is not None))
        snapshot, warnings = take_snapshot(listing.tools)
    except Unavailable:
        raise  # our own fault, not the server's: the queue will try again
    except (UpstreamError, ToolbayError) as error:
        if gateway.stopping.is_set():
            raise Unavailable("The gateway is stopping.") from error
        if isinstance(error, SignInDead):
            account_health.deactivate(gateway, layout.project_id, account)
        return error
    return FetchedSnapshot(
        snapshot, [*listing.warnings, *warnings], listing.dialect, listing.instructions, listing.others
    )


@retry_races
def _finish(
    gateway: Gateway, layout: Layout, job: RefreshAccount, number: int, outcome: FetchedSnapshot | Exception | None
) -> None:
    found = read_account(gateway, layout, job.generation, job.account_id)
    if found is None or found.sync.value.finished >= number:
        return
    if outcome is None:
        record_nothing_uploaded(gateway, layout, found, number)
        return
    if isinstance(outcome, FetchedSnapshot):
        try:
            record_snapshot(gateway, layout, found, number, outcome)
            return
        except TooManyTools as error:
            outcome = error
    record_failure(gateway, layout, found, number, outcome)
