"""Rejecting snapshots that are lost or would pass a limit on tools. Only their own accounts fail."""

from collections.abc import Mapping
from dataclasses import replace

from toolbay.domain.accounts import Account
from toolbay.domain.jobs import RefreshAccount
from toolbay.domain.publication import Publication
from toolbay.domain.snapshots import Snapshot, TooManyTools
from toolbay.domain.tool_quota import Quota
from toolbay.domain.tool_table import TOOL_TABLE_FORMAT, ToolTable
from toolbay.services import jobs
from toolbay.services.catalog import published
from toolbay.services.connectors.lookup import read_account
from toolbay.services.gateway import Gateway
from toolbay.services.indexing.plan import Plan
from toolbay.services.refresh import save
from toolbay.storage.archive import Damaged
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races

_LOST = "The stored snapshot was lost. A server is asked again; for a search-only connector, upload it again."


def reject_snapshots(
    gateway: Gateway, layout: Layout, plan: Plan, loaded: Mapping[str, Snapshot], publication: Publication | None
) -> bool:
    """Roll such accounts back to their previous snapshot, and say whether there were any."""
    tool_table = _published_tool_table(gateway, layout.project_id, publication)
    quota, refused = Quota(), False
    for account in sorted(plan.accounts, key=lambda account: _precedence(account, tool_table)):
        if (snapshot := loaded.get(account.snapshots[0])) is None:
            drop_lost_snapshot(gateway, layout, account)
            refused = True
            continue
        try:
            quota.admit(account, snapshot)
        except TooManyTools as error:
            _roll_back(gateway, layout, account, str(error))
            refused = True
    return refused


def drop_lost_snapshot(gateway: Gateway, layout: Layout, account: Account) -> None:
    _roll_back(gateway, layout, account, _LOST)
    jobs.follow_up(gateway, RefreshAccount(layout.project_id, account.generation, account.id))


def _published_tool_table(gateway: Gateway, project_id: str, publication: Publication | None) -> ToolTable:
    try:
        state = publication and gateway.archive(project_id).index_state(publication.roster, TOOL_TABLE_FORMAT)[0]
    except Damaged:
        state = None
    return ToolTable(state) if state else published.EMPTY_TOOL_TABLE


def _precedence(account: Account, tool_table: ToolTable) -> tuple[bool, bool, bool, str]:
    """Sort indexed accounts first, so that it is a new snapshot that hits a limit."""
    absent = [tool_table.rows(account.generation, digest) is None for digest in account.snapshots]
    return absent[0], all(absent), account.owner is not None, account.id


@retry_races
def _roll_back(gateway: Gateway, layout: Layout, refused: Account, reason: str) -> None:
    found = read_account(gateway, layout, refused.generation, refused.id)
    if found is None or found.account.value.snapshots[:1] != refused.snapshots[:1]:
        return
    account, sync = found.account.value, found.sync.value
    gateway.records.commit(
        found.account.replace(replace(account, snapshots=account.snapshots[1:], failed=True)),
        found.sync.replace(save.failed(gateway, sync, sync.finished, reason)),
        layout.inputs.add(),
    )
