"""Running a tool, in five stages: prepare, check, count, execute and record. Every route comes through here.

A call that must wait is stored after the third, and `services/waiting/` does the rest.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar, cast

from toolbay.domain.accounts import EVERY_ACCOUNT, Account
from toolbay.domain.budgets.answer_budget import EVERY_ACCOUNT_MEMORY_BYTES, AnswerBudget, shared_budget
from toolbay.domain.calls import Call
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import CallError
from toolbay.domain.keys import Caller
from toolbay.domain.questions import Exchange
from toolbay.domain.results import ToolResult, side_by_side
from toolbay.domain.site import Site
from toolbay.domain.stored_calls import StoredCall
from toolbay.services.calls import defer, resolve
from toolbay.services.calls.check import CheckedCall, check, check_worth_connecting
from toolbay.services.calls.execute import execute, seconds_for
from toolbay.services.calls.locate import link_writes
from toolbay.services.calls.prepare import connector_for_call, prepare
from toolbay.services.calls.rate_limits import count_calls
from toolbay.services.calls.record import CallLog
from toolbay.services.gateway import Gateway
from toolbay.upstream.targets import Dialogue

A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True, slots=True)
class CallAnswer:
    account: Account | None  # None when every account was asked
    result: ToolResult
    connector: Connector
    tool_name: str
    result_url: str | None = None  # where the whole result is, once `large_results.fit_response` has cut it
    is_cut: bool = False  # with no URL, if the whole could not be stored
    kept_as: str | None = None  # the id under which the whole is stored already


@dataclass(frozen=True, slots=True)
class Deferred:
    call: StoredCall
    is_repeat: bool = False


def call_tool(gateway: Gateway, caller: Caller, site: Site, call: Call) -> CallAnswer | Deferred:
    """Raises `CallError` unless a server answered, or the call was stored. A tool's own error is an answer."""
    log = CallLog.before_lookup(gateway, caller, call)
    try:
        view, owner, call = connector_for_call(gateway, caller, site, call)
        log = replace(log, connection_key=owner.connector.key, tool_name=resolve.tool_name(view, owner, call.name))
        check_worth_connecting(view, owner, call.name)
        account = None if call.account == EVERY_ACCOUNT else resolve.choose_account(site, owner, call.account)
    except CallError as refusal:
        log.record(refusal.code)
        raise

    def checked_on(account: Account) -> CheckedCall:
        with log.recording_failure(call, account):
            return check(gateway, site, view, prepare(gateway, site, view, account, call))

    def count(calls: int) -> None:
        with log.recording_failure(call, account):
            count_calls(gateway, view.project, owner.connector, caller.user, calls)

    def send(checked: CheckedCall) -> ToolResult | Exchange:
        deadline = call.began + seconds_for(gateway, checked.connector)
        with log.recording_failure(call, checked.account):
            outcome = execute(gateway, caller, site, checked, deadline, call.cancellation, Dialogue(trace=call.trace))
        if isinstance(outcome, ToolResult):
            links = link_writes(caller.project_id, caller.user, checked, outcome)
            log.record("MCP_ERROR" if outcome.is_error else "ok", checked.account, links)
        return outcome

    if account is None:
        resolve.check_connected(site, owner)
        result = _on_every_account(owner.accounts, checked_on, count, send)
        return CallAnswer(None, result, owner.connector, log.tool_name)
    checked = checked_on(account)
    with log.recording_failure(call, account):
        if checked.could_wait and (repeated := defer.find_repeated(gateway, caller, checked)):
            return Deferred(repeated, is_repeat=True)
    count(1)
    outcome = None if checked.starts_in_worker else send(checked)
    if isinstance(outcome, ToolResult):
        return CallAnswer(account, outcome, owner.connector, log.tool_name)
    with log.recording_failure(call, account):
        return Deferred(defer.store(gateway, caller, site, checked, outcome, call.trace))


def _on_every_account(
    accounts: Sequence[Account],
    checked_on: Callable[[Account], CheckedCall],
    count: Callable[[int], None],
    send: Callable[[CheckedCall], ToolResult | Exchange],
) -> ToolResult:
    """All are counted before any is sent, so that a rate limit never gives half an answer."""
    checked = [_attempt(checked_on, account) for account in accounts]
    if passed := sum(isinstance(each, CheckedCall) for each in checked):
        count(passed)
    budget = AnswerBudget(EVERY_ACCOUNT_MEMORY_BYTES)
    with ThreadPoolExecutor(len(accounts), initializer=shared_budget.set, initargs=(budget,)) as pool:
        sent = pool.map(lambda each: each if isinstance(each, CallError) else _attempt(send, each), checked)
        outcomes = cast("list[ToolResult | CallError]", list(sent))  # no call that could be asked a question gets here
    errors = [each for each in outcomes if isinstance(each, CallError)]
    refusals = {(error.code, str(error)) for error in errors}
    if len(errors) == len(outcomes) and len(refusals) == 1:  # the call itself is wrong, not any one account
        raise errors[0]
    return side_by_side(list(zip(accounts, outcomes, strict=True)))


def _attempt(stage: Callable[[A], B], given: A) -> B | CallError:
    try:
        return stage(given)
    except CallError as error:
        return error
