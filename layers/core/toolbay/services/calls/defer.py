"""Storing a checked call that cannot be answered within its request."""

import json
import secrets
import time
from dataclasses import asdict, replace

from toolbay.domain import limits
from toolbay.domain.errors import CallError, NotFound, Unauthorized
from toolbay.domain.ids import new_id, short_hash
from toolbay.domain.keys import Caller
from toolbay.domain.methods import Method
from toolbay.domain.projects import User
from toolbay.domain.questions import Exchange
from toolbay.domain.site import Site
from toolbay.domain.stored_calls import ID_PREFIX, Maker, StoredCall
from toolbay.domain.tools import JsonObject
from toolbay.domain.traces import Trace
from toolbay.services import activity, stored_calls
from toolbay.services.calls.check import CheckedCall
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.storage.call_layout import CallLayout
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.storage.records import retry_races


def find_repeated(gateway: Gateway, caller: Caller, call: CheckedCall) -> StoredCall | None:
    """The user's unfinished call that this one repeats. With none, raise RATE_LIMITED if they may have no more."""
    stored = gateway.records.values(CallLayout(caller.project_id).unfinished_calls(caller.user))
    unfinished = [each for each in stored if not each.as_of(time.time()).has_ended]
    if repeated := next((each for each in unfinished if _is_repeated(gateway, caller, each, call)), None):
        return repeated
    if len(unfinished) >= limits.UNFINISHED_CALLS_PER_USER:
        words = f"You have {len(unfinished)} unfinished calls, which is the most. Wait for one to end, or cancel one."
        raise CallError("RATE_LIMITED", words)
    return None


def store(
    gateway: Gateway, caller: Caller, site: Site, call: CheckedCall, asked: Exchange | None, trace: Trace | None
) -> StoredCall:
    """`asked` is what its server has answered already. If an equal call got there first, that one is returned."""
    project_id, call_id, now = caller.project_id, new_id(ID_PREFIX), time.time()
    made = StoredCall(
        id=call_id,
        created_at=now,
        since=now,
        maker=Maker.of(caller),
        key_kind=caller.key.kind if caller.key else None,
        key_name=(caller.key.name or None) if caller.key else None,
        site=site.url,
        connection_key=call.connector.key,
        generation=call.connector.generation,
        account_id=call.account.id,
        account_label=call.account.label,
        account_owner=call.account.owner,
        tool_name=call.tool.name,
        tool_version=call.version,
        is_method=isinstance(call.tool, Method),
        is_read_only=call.is_read_only,
        arguments=stored_calls.seal(gateway, project_id, call_id, call.arguments),
        fingerprint=_fingerprint(call.arguments),
        secret=secrets.token_hex(16),
        trace=trace,
    )
    if asked:
        made = replace(made, started_at=now).asking(stored_calls.seal(gateway, project_id, call_id, asdict(asked)))
    elif call.approval:
        made = made.awaiting(call.approval)
    if (kept := _insert(gateway, caller, call, made)) is made and made.needs_worker:
        stored_calls.queue(gateway, project_id, made)
    return kept


@retry_races
def _insert(gateway: Gateway, caller: Caller, call: CheckedCall, made: StoredCall) -> StoredCall:
    layout = CallLayout(caller.project_id)
    turn = gateway.records.count(counter := layout.calls_made(caller.user))
    if repeated := find_repeated(gateway, caller, call):
        return repeated
    writes: list[Write] = [*stored_calls.writes_of(layout, made), counter.add(expect=turn)]
    if caller.acted_by:  # they may have no key or account, and must be there to be deleted
        writes.append(Layout(caller.project_id).user(caller.user).put(User(caller.user)))
    if made.approval:
        writes += activity.entry(
            caller,
            "call.request",
            made.connection_key,
            subject=made.tool_name,
            account=call.account,
            trace=made.trace,
            call_id=made.id,
        )
    gateway.records.commit(*writes)
    return made


def _is_repeated(gateway: Gateway, caller: Caller, earlier: StoredCall, call: CheckedCall) -> bool:
    """Not if the earlier one could never start: its tool has changed, the rules want more, or its key is dead."""
    wanted = call.account.id, call.tool.name, call.version, _fingerprint(call.arguments)
    if (earlier.account_id, earlier.tool_name, earlier.tool_version, earlier.fingerprint) != wanted:
        return False
    if earlier.state == "awaiting_approval" and earlier.approval != call.approval:
        return False
    try:
        if earlier.maker != Maker.of(caller) and not earlier.worker:
            authentication.identify_again(gateway, caller.project_id, earlier.maker)
        arguments = stored_calls.unseal(gateway, caller.project_id, earlier.id, earlier.arguments)
    except (Unauthorized, NotFound):
        return False
    return _canonical(arguments) == _canonical(call.arguments)


def _fingerprint(arguments: JsonObject) -> str:
    return short_hash(_canonical(arguments), 2)


def _canonical(arguments: JsonObject) -> str:
    """To Python, `1` and `true` are equal."""
    return json.dumps(arguments, sort_keys=True)
