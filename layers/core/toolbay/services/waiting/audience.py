"""Who may see a stored call, and who may decide it."""

import time

from toolbay.domain.approvals import Decision
from toolbay.domain.errors import NotFound
from toolbay.domain.keys import Caller
from toolbay.domain.patterns import Patterns
from toolbay.domain.stored_calls import StoredCall
from toolbay.services import stored_calls
from toolbay.services.catalog.view_inputs import inputs_of
from toolbay.services.gateway import Gateway
from toolbay.storage.call_layout import CallLayout
from toolbay.storage.records import Page

_MOST_READ = 2_000  # for one page, which may so be short or empty and still have a cursor


def find_call(gateway: Gateway, caller: Caller, call_id: str) -> StoredCall:
    call = stored_calls.read(gateway, caller.project_id, call_id)
    if not _may_see(gateway, caller, call):
        raise NotFound(stored_calls.NO_SUCH_CALL)
    return call


def list_calls(gateway: Gateway, caller: Caller, cursor: str | None, limit: int) -> Page[StoredCall]:
    """The caller's unfinished calls, and those that await their decision."""
    shelf, found, now = CallLayout(caller.project_id).unfinished_calls(), list[StoredCall](), time.time()
    for read, each in enumerate(gateway.records.stream(shelf, after=cursor), start=1):
        call = each.value.as_of(now)
        is_theirs = call.maker.user == caller.user or call.state == "awaiting_approval"
        if is_theirs and not call.has_ended and _may_see(gateway, caller, call):
            found.append(call)
        if len(found) == limit or read == _MOST_READ:
            return Page(found, shelf.name_of(each))
    return Page(found, None)


def waits_for(caller: Caller, call: StoredCall) -> bool:
    """Whether it waits for this caller to act."""
    if call.state == "awaiting_approval":
        return may_decide(caller, call)
    return call.state == "needs_input" and call.maker.user == caller.user


def decision_by(caller: Caller, call: StoredCall) -> Decision:
    approvers = call.approval.approvers if call.approval else ()
    return Decision(caller.user, caller.is_admin, tuple(sorted(caller.groups.intersection(approvers))))


def is_deciding_key(caller: Caller) -> bool:
    """Whether the caller's key may approve. Read-only keys, narrowed keys and OAuth tokens may be an agent's."""
    return not (caller.read_only or caller.tools is not None or (caller.key and caller.key.kind == "access"))


def may_decide(caller: Caller, call: StoredCall) -> bool:
    if call.approval is None or not is_deciding_key(caller) or (call.approval.effect == "approve" and caller.acted_by):
        return False
    return call.approval.accepts(decision_by(caller, call), call.maker.user)


def _may_see(gateway: Gateway, caller: Caller, call: StoredCall) -> bool:
    if call.maker.user == caller.user:
        if (caller.read_only and not call.is_read_only) or (
            caller.tools and not Patterns(caller.tools).match(call.name)
        ):
            return False
    elif not may_decide(caller, call):
        return False
    connector = inputs_of(gateway, caller)[0].connectors.get(call.connection_key)
    return connector is not None and caller.access.may_see(connector)
