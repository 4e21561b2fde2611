"""Reading a connector or its accounts straight from the table, bypassing the cache."""

import re
from dataclasses import dataclass

from toolbay.domain import names
from toolbay.domain.accounts import Account, Sync
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import NotFound
from toolbay.domain.keys import Caller
from toolbay.services.catalog.views import view_of
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import Stored


@dataclass(frozen=True, slots=True)
class AccountRecords:
    connector: Stored[Connector]
    account: Stored[Account]
    sync: Stored[Sync]


def find_connector(gateway: Gateway, caller: Caller, key: str) -> Stored[Connector]:
    """Every route that names a connector finds it here, or in the caller's view."""
    slot = Layout(caller.project_id).connectors[key]
    stored = gateway.records.get(slot) if re.fullmatch(names.KEY_PATTERN, key) else None
    if stored is None or not _may_see(gateway, caller, stored.value):
        raise NotFound(
            "There is no connector with that connectionKey. GET /v1/mcp-connectors lists them.",
            for_people="This project has no such connector. It may have been deleted.",
        )
    return stored


def _may_see(gateway: Gateway, caller: Caller, connector: Connector) -> bool:
    """Which connectors a narrowed key has depends on their tools, so for one of those the view is asked."""
    access = caller.access
    return access.may_see(connector) and (access.tools is None or connector.key in view_of(gateway, caller).connectors)


def read_account(gateway: Gateway, layout: Layout, generation: str, account_id: str) -> AccountRecords | None:
    """Read an account with its connector and sync, or None if it or its connector's generation is gone."""
    if (sync := gateway.records.get(layout.syncs(generation)[account_id])) is None:
        return None
    connector_slot, account_slot = layout.connectors[sync.value.key], layout.account_of(sync.value)
    connector_item, account_item = gateway.backend.table.get([connector_slot.address, account_slot.address])
    if not (connector_item and account_item):
        return None
    connector = connector_slot.decode(connector_item)
    if connector.value.generation != generation:
        return None
    return AccountRecords(connector, account_slot.decode(account_item), sync)


def usable_accounts(gateway: Gateway, caller: Caller, generation: str) -> list[Account]:
    """The caller's own accounts on one connector, then the shared ones."""
    shelves = (Layout(caller.project_id).accounts(owner, generation) for owner in (caller.user, None))
    return [account for shelf in shelves for account in gateway.records.values(shelf)]
