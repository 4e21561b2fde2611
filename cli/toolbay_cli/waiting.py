"""Waiting for the gateway's background work, by asking it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from toolbay.domain.errors import Forbidden, Unavailable
from toolbay_cli import terminal

if TYPE_CHECKING:
    from toolbay.client import AccountDetail, Client, ConnectorAnswer
    from toolbay_cli.target import Target

_SYNC_SECONDS = 180  # the gateway gives a command two minutes to start
_INDEX_SECONDS = 900
_VECTORS_SECONDS = 3600


def ask_for_sync(client: Client, key: str) -> str | None:
    """Gives the time of the sync before this one, by which `synced` tells them apart."""
    before = client.connector(key)["sync"]["at"]
    client.refresh(key)
    return before


def synced(client: Client, before: Mapping[str, str | None]) -> Iterator[ConnectorAnswer]:
    """Each of these connectors, as soon as its server has answered or failed, or at once if it cannot be asked."""
    waiting = dict(before)
    ticks = _ticks(_SYNC_SECONDS, "A sync")
    while waiting:
        next(ticks)
        for connector in [client.connector(key) for key in waiting]:
            key, status, at = connector["connectionKey"], connector["status"], connector["sync"]["at"]
            has_no_account = status == "needs_sign_in" or (status == "needs_account" and not at)
            if at != waiting[key] or has_no_account or connector["kind"] == "search_only":
                del waiting[key]
                yield connector


def until_searchable(client: Client, key: str, before: str | None) -> None:
    next(synced(client, {key: before}))
    until_indexed(client)


def until_refreshed(client: Client, keys: Sequence[str]) -> dict[str, list[AccountDetail]]:
    """Refreshes these connectors, and gives their accounts when the server has answered or failed for each."""
    before = {account["id"]: account["sync"]["at"] for key in keys for account in client.accounts(key)}
    for key in keys:
        client.refresh(key)
    done: dict[str, list[AccountDetail]] = {}
    ticks = _ticks(_SYNC_SECONDS, "A sync")
    while waiting := [key for key in keys if key not in done]:
        next(ticks)
        for key in waiting:
            accounts = list(client.accounts(key))
            if not any(each["active"] and each["sync"]["at"] == before.get(each["id"]) for each in accounts):
                done[key] = accounts
    until_indexed(client)
    return done


def until_account_searchable(client: Client, key: str, account_id: str, before: str | None) -> str | None:
    """Gives the error of the account's next sync, if it fails. A member can tell only by the status."""
    for _ in _ticks(_SYNC_SECONDS, "The sync"):
        sync = next((each["sync"] for each in client.accounts(key) if each["id"] == account_id), None)
        if sync is None or sync["at"] != before:
            break
    try:
        until_indexed(client)
    except Forbidden:
        _until(lambda: _status(client, key) != "syncing", _INDEX_SECONDS, "The index")
    return sync["error"] if sync else None


def _status(client: Client, key: str) -> str | None:
    return next((each["status"] for each in client.connectors() if each["id"] == key), None)


def until_indexed(client: Client) -> None:
    _until(lambda: not client.project()["indexing"], _INDEX_SECONDS, "The index")


def until_hybrid(target: Target) -> None:
    """On a data folder, has the tools embedded. Without a working model there is nothing to wait for."""

    def is_ready() -> bool:
        return target.client.search("ready", ranking="hybrid", limit=1)["ranking"] == "hybrid"

    if not (target.folder and target.folder.gateway.encoder() and target.client.search()["total"]) or is_ready():
        return
    terminal.note("Embedding the tools. Each is embedded only once.")
    for _ in _ticks(_VECTORS_SECONDS, "The embedding"):
        if is_ready():
            return
        target.ask_for_vectors()


def _until(is_done: Callable[[], bool], seconds: float, what: str) -> None:
    for _ in _ticks(seconds, what):
        if is_done():
            return


def _ticks(seconds: float, what: str) -> Iterator[None]:
    """Often at first, as most work is quick, and then seldom."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds:
        yield
        time.sleep(min(1, 0.02 + waited / 10))
    raise Unavailable(f"{what} was not done after {seconds:,} seconds. The gateway goes on with it.")
