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
from toolbay.domain.site import origin_of
from toolbay.domain.times import DAY
from toolbay.services import jobs
from toolbay.services.connectors import syncs
from toolbay.services.connectors.lookup import AccountRecords, read_account
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced
from toolbay.storage.records import retry_races

REFRESHES_AT_ONCE = 4  # of one URL
REFRESHES_OF_A_HOST = 8  # as one server may stand behind many connectors, and one host may have many servers

_RUNNING_SECONDS = 150  # longer than any listing, and all that a worker that died can cost
_WAITING_SECONDS = DAY
_SCHEDULED, _ASKED = "0", "1"  # a list is read backward, so what a person waits for comes first, newest account first


@contextmanager
def room_for(gateway: Gateway, layout: Layout, found: AccountRecords, job: RefreshAccount) -> Iterator[bool]:
    """Says whether the refresh may run now."""
    url = found.connector.value.url or job.generation
    server, host = short_hash(url, 16), short_hash(f"host {origin_of(url) or url}", 16)
    if not _enter(gateway, layout, server, host, job):
        yield False
        return
    try:
        yield True
    finally:
        gateway.records.commit(layout.running_refreshes(host)[job.id].delete())
        _stop_waiting(gateway, layout, (server, host), _SCHEDULED, job)  # a tick may have found it still due
        for scope in server, host:
            _queue_next(gateway, layout, scope)


@retry_races
def _enter(gateway: Gateway, layout: Layout, server: str, host: str, job: RefreshAccount) -> bool:
    """Each refresh writes a record of its own and then counts the others, so no record is contended."""
    running = layout.running_refreshes(host)
    workers = gateway.settings.refresh_workers  # with few of them, the usual shares would be all
    of_a_url, of_a_host = min(REFRESHES_AT_ONCE, max(1, workers // 4)), min(REFRESHES_OF_A_HOST, workers // 2)

    def full() -> str | None:
        others = [each.value for each in gateway.records.scan(running) if running.name_of(each) != job.id]
        return server if others.count(server) >= of_a_url else host if len(others) >= of_a_host else None

    if scope := full():
        _wait(gateway, layout, scope, job)
        if full() == scope:  # otherwise the last one may have ended before it could see us
            if scope == host:  # no refresh of this URL may be left to queue those that wait for it
                _queue_next(gateway, layout, server)
            return False
    gateway.backend.table.append([running[job.id].put(server, expires_at=time.time() + _RUNNING_SECONDS)])
    if full():
        gateway.records.commit(running[job.id].delete())
        raise Raced
    _stop_waiting(gateway, layout, (server, host), _ASKED, job)  # this refresh answers earlier requests too
    return True


def _wait(gateway: Gateway, layout: Layout, scope: str, job: RefreshAccount) -> None:
    """It is made due as well, so that the schedule finds it if those that run all die."""
    slot = layout.waiting_refreshes(scope)[f"{_ASKED if job.asked else _SCHEDULED}#{job.account_id}"]
    place = slot.put(DueAccount(job.generation, job.account_id), expires_at=time.time() + _WAITING_SECONDS)
    sync = gateway.records.get(layout.syncs(job.generation)[job.account_id]) if job.asked else None
    gateway.records.commit(place, *(syncs.update(layout, sync, replace(sync.value, due=0)) if sync else ()))


def _stop_waiting(gateway: Gateway, layout: Layout, scopes: tuple[str, str], rank: str, job: RefreshAccount) -> None:
    places = [layout.waiting_refreshes(scope)[f"{rank}#{job.account_id}"] for scope in scopes]
    gateway.records.delete_all(gateway.records.get_many(places))


@retry_races
def _queue_next(gateway: Gateway, layout: Layout, scope: str) -> None:
    while waiting := gateway.records.scan(layout.waiting_refreshes(scope), limit=1, backward=True):
        gateway.records.commit(waiting[0].delete())
        due = waiting[0].value
        found = read_account(gateway, layout, due.generation, due.account_id)
        if found and found.account.value.active:
            jobs.follow_up(gateway, RefreshAccount(layout.project_id, due.generation, due.account_id))
            return
