"""Tools that an admin uploads: a list, or an API's document."""

from collections.abc import Iterable
from dataclasses import replace

from toolbay.domain.activity import Action
from toolbay.domain.connectors import Connector, CredentialHint
from toolbay.domain.errors import Conflict
from toolbay.domain.jobs import RefreshAccount, RefreshConnector
from toolbay.domain.keys import Caller
from toolbay.domain.openapi.conversion import convert
from toolbay.domain.openapi.exported import check_templates
from toolbay.domain.snapshots import take_snapshot
from toolbay.domain.tools import Tool
from toolbay.services import activity, jobs
from toolbay.services.blobs import store_blobs
from toolbay.services.catalog import published
from toolbay.services.connectors import refresh_requests
from toolbay.services.connectors.lookup import AccountRecords, find_connector, read_account
from toolbay.services.gateway import Gateway
from toolbay.services.refresh.save import FetchedSnapshot, record_snapshot
from toolbay.storage.archive import snapshot_blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced
from toolbay.storage.records import retry_races


def upload_snapshot(
    gateway: Gateway, caller: Caller, key: str, listed: Iterable[object], hint: CredentialHint | None = None
) -> FetchedSnapshot:
    caller.must_be_manager()
    fetched = FetchedSnapshot(*take_snapshot(listed))
    connector = find_connector(gateway, caller, key).value
    if connector.has_uploaded_tools:
        if connector.kind == "openapi":
            check_templates(fetched.snapshot.tools.values())
            connector = replace(connector, credential_hint=hint or connector.credential_hint)
        _keep_for_accounts(gateway, caller, connector, fetched, "snapshot.upload")
    elif (account := _record_upload(gateway, caller, key, fetched).account.value).snapshots:
        # A first snapshot is no change, so there is nothing to announce.
        jobs.follow_up(gateway, RefreshAccount(caller.project_id, account.generation, account.id))
    return fetched


def upload_document(gateway: Gateway, caller: Caller, key: str, document: object) -> FetchedSnapshot:
    """Only the tools are kept, and not the document."""
    caller.must_be_manager()
    connector = find_connector(gateway, caller, key).value
    if connector.kind != "openapi":
        raise Conflict("Only a connector of kind 'openapi' takes a document.")
    if not connector.has_uploaded_tools:
        raise Conflict("This connector reads its document at documentUrl. To upload one, set that to null first.")
    found = convert(document)
    snapshot, skipped = take_snapshot(found.tools)
    fetched = FetchedSnapshot(snapshot, [*found.warnings, *skipped])
    _keep_for_accounts(
        gateway, caller, replace(connector, credential_hint=found.credential_hint), fetched, "document.upload"
    )
    return replace(fetched, warnings=[*found.advice_on(str(connector.url)), *fetched.warnings])


def uploaded_tools(gateway: Gateway, caller: Caller, key: str) -> tuple[list[Tool], CredentialHint | None]:
    """What an upload would have to hold to change nothing. There are no tools where a server lists them."""
    caller.must_be_admin()
    connector = find_connector(gateway, caller, key).value
    digest = connector.uploaded if connector.has_uploaded_tools else None
    if not connector.has_server:
        accounts = gateway.records.values(Layout(caller.project_id).accounts(None, connector.generation))
        digest = next((each.snapshots[0] for each in accounts if each.snapshots), None)
    snapshot = published.snapshot_or_none(gateway, caller.project_id, digest)
    return (list(snapshot.tools.values()), connector.credential_hint) if snapshot else ([], None)


@retry_races
def _record_upload(gateway: Gateway, caller: Caller, key: str, fetched: FetchedSnapshot) -> AccountRecords:
    layout = Layout(caller.project_id)
    connector = find_connector(gateway, caller, key).value
    if connector.has_server:
        source = "its document" if connector.kind == "openapi" else "its server"
        raise Conflict(f"Only a search-only connector takes a snapshot. This one's tools come from {source}.")
    implicit = gateway.records.values(layout.syncs(connector.generation))
    if not implicit or (found := read_account(gateway, layout, connector.generation, implicit[0].account_id)) is None:
        raise Raced
    record_snapshot(gateway, layout, found, 0, fetched, *activity.entry(caller, "snapshot.upload", key))
    return found


@retry_races
def _keep_for_accounts(
    gateway: Gateway, caller: Caller, seen: Connector, fetched: FetchedSnapshot, action: Action
) -> None:
    """Each account's refresh then finds these tools, as it would find a server's. So review and history just work."""
    layout, stored = Layout(caller.project_id), find_connector(gateway, caller, seen.key)
    if stored.value.kind != seen.kind or not stored.value.has_uploaded_tools:
        raise Conflict("The connector was changed during the upload. Look at its settings, and upload again.")
    changed = replace(
        stored.value,
        uploaded=fetched.snapshot.digest,
        upload_warnings=tuple(fetched.warnings),
        credential_hint=seen.credential_hint,
    )
    gateway.records.commit(
        store_blobs(gateway, layout, snapshot_blob(fetched.snapshot)),
        stored.replace(changed),
        *activity.entry(caller, action, seen.key),
    )
    refresh_requests.mark_as_pending(gateway, caller, changed)
    jobs.follow_up(gateway, RefreshConnector(caller.project_id, seen.key))
