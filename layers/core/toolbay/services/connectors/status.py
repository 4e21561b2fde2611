"""One connector in detail: its status, its accounts and how their syncing goes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from toolbay.domain.accounts import Account, Sync, default_account
from toolbay.domain.connectors import Connector
from toolbay.domain.keys import Caller
from toolbay.domain.tools import Tool
from toolbay.domain.views import Status, status_of
from toolbay.services.catalog import published
from toolbay.services.catalog.views import tool_at, view_of
from toolbay.services.connectors.lookup import find_connector, usable_accounts
from toolbay.services.connectors.tool_switches import unmatched_names
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import Page

_SYNCS_COMPARED = 100


@dataclass(frozen=True, slots=True)
class ConnectorReport:
    connector: Connector
    status: Status
    sync: Sync | None


@dataclass(frozen=True, slots=True)
class AccountReport:
    account: Account
    is_default: bool  # for the caller
    sync: Sync


def inspect_connector(gateway: Gateway, caller: Caller, key: str) -> ConnectorReport:
    caller.must_be_admin()
    return report_on(gateway, caller, find_connector(gateway, caller, key).value)


def report_on(gateway: Gateway, caller: Caller, connector: Connector) -> ConnectorReport:
    """It reads this connector's records alone, so that importing 700 connectors does not read all of them 700 times.

    `sync` is that of the caller's default account or, if they have none, the latest of someone else's.
    """
    layout = Layout(caller.project_id)
    syncs = layout.syncs(connector.generation)
    if default := _default(gateway, caller, usable_accounts(gateway, caller, connector.generation)):
        sync = gateway.records.value(syncs[default.id])
    else:
        others = gateway.records.page(syncs, None, _SYNCS_COMPARED, backward=True).values
        sync = max(others, key=lambda each: each.at or 0, default=None)
    sync = sync and _with_warnings(sync, unmatched_names(gateway, caller, connector))
    # The status is read last, so that it is never older than the sync beside it.
    tool_table = published.tool_table_of(gateway, caller.project_id, gateway.records.value(layout.publication))
    return ConnectorReport(
        connector, status_of(usable_accounts(gateway, caller, connector.generation), tool_table), sync
    )


def list_tools(gateway: Gateway, caller: Caller, key: str, start: int) -> Iterator[Tool]:
    """The full definitions of the connector's tools, from that position on."""
    caller.must_be_admin()
    find_connector(gateway, caller, key)
    view = view_of(gateway, caller)
    return (tool_at(gateway, view, row) for row in view.managed_rows(key)[start:])


def list_accounts(
    gateway: Gateway, caller: Caller, key: str, cursor: str | None, limit: int, *, only_usable: bool = False
) -> Page[AccountReport]:
    """A member's own and the shared ones, or for an admin everyone's, unless `only_usable`. Oldest first."""
    layout = Layout(caller.project_id)
    connector = find_connector(gateway, caller, key).value
    syncs = layout.syncs(connector.generation)
    usable = usable_accounts(gateway, caller, connector.generation)
    if caller.is_admin and not only_usable:
        page = gateway.records.page(syncs, cursor, limit)
    else:
        later = sorted(account.id for account in usable if account.id > (cursor or ""))
        found = gateway.records.get_many([syncs[account_id] for account_id in later[:limit]])
        page = Page([each.value for each in found], later[limit - 1] if len(later) > limit else None)
    unmatched = unmatched_names(gateway, caller, connector)
    sync_of = {
        sync.account_id: _with_warnings(sync, unmatched) if caller.is_admin else sync.for_members(connector)
        for sync in page.values
    }
    accounts = [each.value for each in gateway.records.get_many([layout.account_of(sync) for sync in page.values])]
    default = _default(gateway, caller, usable)
    return Page([AccountReport(each, each == default, sync_of[each.id]) for each in accounts], page.cursor)


def is_default(gateway: Gateway, caller: Caller, account: Account) -> bool:
    default = _default(gateway, caller, usable_accounts(gateway, caller, account.generation))
    return default is not None and default.id == account.id


def _with_warnings(sync: Sync, warnings: list[str]) -> Sync:
    return replace(sync, warnings=(*warnings, *sync.warnings))


def _default(gateway: Gateway, caller: Caller, accounts: list[Account]) -> Account | None:
    if not accounts:
        return None
    chosen = gateway.records.value(Layout(caller.project_id).defaults(caller.user)[accounts[0].generation])
    return default_account(accounts, chosen)
