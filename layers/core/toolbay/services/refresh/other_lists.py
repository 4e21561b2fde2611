"""Storing an account's resources and prompts beside its tools. They are in no index, so they need no build."""

from collections.abc import Mapping
from dataclasses import replace

from toolbay.domain.accounts import Account, Sync
from toolbay.domain.changes import compare
from toolbay.domain.resources import Listed, prompts_snapshot, resources_snapshot
from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tools import JsonObject
from toolbay.services.blobs import store_blobs
from toolbay.services.catalog import published
from toolbay.services.connectors.lookup import AccountRecords
from toolbay.services.gateway import Gateway
from toolbay.services.refresh import history
from toolbay.storage.archive import snapshot_blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write


def record(
    gateway: Gateway,
    layout: Layout,
    found: AccountRecords,
    account: Account,
    sync: Sync,
    lists: Mapping[Listed, list[JsonObject]],
) -> tuple[Account, Sync, list[Write]]:
    """A list that the server failed to give stays as it was."""
    connector, writes = found.connector.value, list[Write]()

    def stored(snapshot: Snapshot, earlier: str | None) -> str:
        if snapshot.digest != earlier or not published.snapshot_or_none(gateway, layout.project_id, earlier):
            writes.append(store_blobs(gateway, layout, snapshot_blob(snapshot)))
        return snapshot.digest

    if not connector.resources:
        account = replace(account, resources=None)
    elif "resource" in lists and ("template" in lists or account.resources is None):
        snapshot = resources_snapshot(lists["resource"], lists.get("template", ()))
        account = replace(account, resources=stored(snapshot, account.resources))
    if not connector.prompts:
        return replace(account, prompts=None), sync, writes
    if "prompt" not in lists:
        return account, sync, writes
    before, prompts = account.prompts, prompts_snapshot(lists["prompt"])
    account = replace(account, prompts=stored(prompts, before))
    earlier = published.snapshot_or_none(gateway, layout.project_id, before)
    if before and (changes := compare(earlier, prompts)):
        transition = history.new_transition(connector, before, prompts.digest, changes, is_new_account=False)
        apart = replace(sync, last_transition=None)  # so that it is not merged with a run of changes to tools
        told, history_writes = history.record(gateway, layout, connector, found.sync.value, apart, transition, changes)
        sync = replace(sync, unannounced=told.unannounced)
        writes += history_writes
    return account, sync, writes
