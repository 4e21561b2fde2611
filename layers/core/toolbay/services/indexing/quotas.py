"""Rejecting snapshots that are lost or would pass a limit on tools. Only their own accounts fail."""

from collections.abc import Sequence, Set
from dataclasses import replace

from toolbay.domain.jobs import RefreshAccount
from toolbay.domain.publication import BuildRequest
from toolbay.domain.snapshots import TooManyTools
from toolbay.domain.tool_quota import Quota
from toolbay.domain.tool_table import ConnectorTools
from toolbay.services import jobs
from toolbay.services.connectors import syncs
from toolbay.services.connectors.lookup import read_account
from toolbay.services.gateway import Gateway
from toolbay.services.indexing.plan import Plan, PlannedAccount
from toolbay.services.refresh import save
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races

_LOST = "The stored snapshot was lost. A server is asked again; for a search-only connector, upload it again."


def reject_snapshots(
    gateway: Gateway, layout: Layout, plan: Plan, sources: Sequence[ConnectorTools], lost: Set[str]
) -> bool:
    """Roll such accounts back to their previous snapshot, and say whether there were any."""
    versions = {source.connector.generation: source.snapshots for source in sources}
    quota, refused = Quota(), False
    for account in plan.accounts:
        if account.snapshot in lost:
            drop_lost_snapshot(gateway, layout, account)
            refused = True
            continue
        try:
            quota.admit(account.generation, account.owner, versions[account.generation][account.snapshot])
        except TooManyTools as error:
            _roll_back(gateway, layout, account, str(error))
            refused = True
    return refused


def drop_lost_snapshot(gateway: Gateway, layout: Layout, account: PlannedAccount) -> None:
    _roll_back(gateway, layout, account, _LOST)
    jobs.follow_up(gateway, RefreshAccount(layout.project_id, account.generation, account.id))


@retry_races
def _roll_back(gateway: Gateway, layout: Layout, refused: PlannedAccount, reason: str) -> None:
    found = read_account(gateway, layout, refused.generation, refused.id)
    if found is None or found.account.value.snapshots[:1] != (refused.snapshot,):
        return
    account, sync = found.account.value, found.sync.value
    request, _ = jobs.request_build(layout, BuildRequest())  # whoever called this builds next
    gateway.records.commit(
        found.account.replace(replace(account, snapshots=account.snapshots[1:], failed=True)),
        *syncs.update(layout, found.sync, save.failed(gateway, sync, sync.finished, reason)),
        request,
    )
