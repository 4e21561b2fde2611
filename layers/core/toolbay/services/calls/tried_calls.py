"""Keeping a call that was made from a page, so that the page can be shown again without making it again."""

import time

from toolbay.domain.errors import NotFound
from toolbay.domain.ids import new_id
from toolbay.domain.keys import Caller
from toolbay.domain.tools import JsonObject
from toolbay.services import stored_calls
from toolbay.services.gateway import Gateway
from toolbay.storage.call_layout import CallLayout

_KEPT_SECONDS = 3600


def keep(gateway: Gateway, caller: Caller, value: JsonObject) -> str:
    """Returns its id. It is sealed, as it holds the arguments."""
    tried_id = new_id()
    sealed = stored_calls.seal(gateway, caller.project_id, tried_id, value)
    slot = CallLayout(caller.project_id).tried_calls(caller.user)[tried_id]
    gateway.records.commit(slot.put(sealed, expires_at=time.time() + _KEPT_SECONDS))
    return tried_id


def find(gateway: Gateway, caller: Caller, tried_id: str) -> JsonObject | None:
    sealed = gateway.records.value(CallLayout(caller.project_id).tried_calls(caller.user)[tried_id])
    try:
        return dict(stored_calls.unseal(gateway, caller.project_id, tried_id, sealed))
    except NotFound:
        return None
