"""Limits the refreshes that ask one server at once, across all processes, so that a silent one holds up no other.

A refresh that finds no room frees its worker and goes on a waiting list. Each one that ends queues the next.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from toolbay.domain.accounts import DueAccount
from toolbay.domain.ids import short_hash
from toolbay.domain.jobs import RefreshAccount
from toolbay.services import jobs
from toolbay.services.connectors import syncs
from toolbay.services.connectors.lookup import AccountRecords, read_account
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced
from toolbay.storage.records import retry_races

REFRESHES_AT_ONCE = 4

_RUNNING_SECONDS = 150  # longer than any listing, and all that a worker that died can cost
_WAITING_SECONDS = 24 * 3600
_SCHEDULED, _ASKED = "0", "1"  # the list is read backward, so what a person waits for comes first, newest account first


@contextmanager
def room_for(gateway: Gateway, layout: Layout, found: AccountRecords, job: RefreshAccount) -> Iterator[bool]:
    """Says whether the refresh may run now."""
    connector = found.connector.value
    server = short_hash(connector.url or connector.generation, 16)
    if not _enter(gateway, layout, server, job):
        yield False
        return
    try:
        yield True
    finally:
        waiting = layout.waiting_refreshes(server)
        gateway.records.commit(
            layout.running_refreshes(server)[job.id].delete(), waiting[f"{_SCHEDULED}#{job.account_id}"].delete()
        )
        _queue_next(gateway, layout, server)


@retry_races
def _enter(gateway: Gateway, layout: Layout, server: str, job: RefreshAccount) -> bool:
    """Each refresh writes a record of its own and then counts the others, so no record is contended."""
    running = layout.running_refreshes(server)

    def is_full() -> bool:
        others = gateway.records.scan(running, limit=REFRESHES_AT_ONCE + 1)
        return sum(running.name_of(each) != job.id for each in others) >= REFRESHES_AT_ONCE

    if is_full():
        _wait(gateway, layout, server, job)
        if is_full():  # otherwise the last one may have ended before it could see us
            return False
    gateway.backend.table.append([running[job.id].put(time.time(), expires_at=time.time() + _RUNNING_SECONDS)])
    if is_full():
        gateway.records.commit(running[job.id].delete())
        raise Raced
    if asked := gateway.records.get(layout.waiting_refreshes(server)[f"{_ASKED}#{job.account_id}"]):
        gateway.records.commit(asked.slot.delete())  # this refresh answers that request too
    return True


def _wait(gateway: Gateway, layout: Layout, server: str, job: RefreshAccount) -> None:
    """It is made due as well, so that the schedule finds it if those that run all die."""
    slot = layout.waiting_refreshes(server)[f"{_ASKED if job.asked else _SCHEDULED}#{job.account_id}"]
    place = slot.put(DueAccount(job.generation, job.account_id), expires_at=time.time() + _WAITING_SECONDS)
    sync = gateway.records.get(layout.syncs(job.generation)[job.account_id]) if job.asked else None
    gateway.records.commit(place, *(syncs.update(layout, sync, replace(sync.value, due=0)) if sync else ()))


@retry_races
def _queue_next(gateway: Gateway, layout: Layout, server: str) -> None:
    while waiting := gateway.records.scan(layout.waiting_refreshes(server), limit=1, backward=True):
        gateway.records.commit(waiting[0].delete())
        due = waiting[0].value
        found = read_account(gateway, layout, due.generation, due.account_id)
        if found and found.account.value.active:
            jobs.follow_up(gateway, RefreshAccount(layout.project_id, due.generation, due.account_id))
            return
