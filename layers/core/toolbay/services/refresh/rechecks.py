"""Refreshing an account soon after its server's tools change, however often the server says that they have."""

import math
import time
from dataclasses import replace
from functools import partial

from toolbay.domain.accounts import Account, Recheck
from toolbay.domain.connectors import Connector
from toolbay.domain.jobs import RefreshAccount
from toolbay.services import jobs
from toolbay.services.connectors import syncs
from toolbay.services.credentials import account_secrets
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races
from toolbay.upstream.targets import Target

GAP_SECONDS = 5
MOST_IN_A_ROW = 20  # after that, they are left to the schedule until there is a quiet spell

_QUIET_SECONDS = 60
_GUESS_SECONDS = 300


def watched_target(gateway: Gateway, project_id: str, connector: Connector, account: Account) -> Target:
    """The account's target, whose connection asks for a refresh when the server sends `list_changed`."""
    target = account_secrets.target_of(gateway, project_id, connector, account)
    return replace(target, on_tools_changed=partial(request, gateway, project_id, account))


def recheck_after_call(gateway: Gateway, project_id: str, account: Account, tool_name: str) -> None:
    """Queue a refresh after a call on a connection that cannot receive `list_changed`.

    Most tools change nothing, so each is suspected once in a few minutes, and again whenever the list has changed.
    """
    place, version = (
        ("guess", project_id, account.id, tool_name),
        (account.snapshots[:1], time.time() // _GUESS_SECONDS),
    )
    if not gateway.cache.has(place, version):
        gateway.cache.mark(place, version)
        request(gateway, project_id, account)


@retry_races
def request(gateway: Gateway, project_id: str, account: Account) -> None:
    """Queue a refresh, unless one is waiting. It is delayed so that two are never closer than the gap."""
    layout, now = Layout(project_id), time.time()
    if (stored := gateway.records.get(layout.syncs(account.generation)[account.id])) is None:
        return
    sync, last = stored.value, stored.value.recheck
    if last is None or abs(now - last.at) > _QUIET_SECONDS:
        recheck = Recheck(now, sync.started, 1)
    elif last.after == sync.started:
        return
    else:
        recheck = Recheck(min(max(now, last.at + GAP_SECONDS), now + GAP_SECONDS), sync.started, last.in_a_row + 1)
    due = None if sync.due is None else min(sync.due, recheck.at)  # so the schedule finds it if no message does
    gateway.records.commit(*syncs.update(layout, stored, replace(sync, recheck=recheck, due=due)))
    if recheck.in_a_row <= MOST_IN_A_ROW:
        job = RefreshAccount(project_id, account.generation, account.id)
        jobs.follow_up(gateway, job, delay=math.ceil(recheck.at - now))
