"""Which accounts are in use, so that the others can be refreshed less often."""

import time

from toolbay.domain.accounts import Account
from toolbay.domain.times import DAY
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Put

_IN_USE_SECONDS = 7 * DAY
_NOTE_EVERY_SECONDS = 3600


def used_now(layout: Layout, account: Account) -> Put:
    return layout.recent_uses[account.id].put(time.time(), expires_at=time.time() + _IN_USE_SECONDS)


def note_use(gateway: Gateway, layout: Layout, account: Account) -> list[Put]:
    """The write that marks an account as in use, unless this process has made one within the hour."""
    place, period = ("use", layout.project_id, account.id), time.time() // _NOTE_EVERY_SECONDS
    if gateway.cache.has(place, period):
        return []
    gateway.cache.mark(place, period)
    return [used_now(layout, account)]


def is_in_use(gateway: Gateway, layout: Layout, account: Account) -> bool:
    return gateway.records.get(layout.recent_uses[account.id]) is not None
