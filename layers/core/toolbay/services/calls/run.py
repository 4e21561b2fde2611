"""Running a tool on the right account. Every route comes through here, and every refusal precedes the request."""

import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from toolbay.domain.accounts import EVERY_ACCOUNT, Account
from toolbay.domain.arguments import find_fault
from toolbay.domain.errors import CallError, Unavailable
from toolbay.domain.keys import Caller
from toolbay.domain.results import ToolResult, side_by_side
from toolbay.domain.site import Site
from toolbay.domain.tools import JsonObject, Tool
from toolbay.domain.views import ConnectorView, View
from toolbay.services import activity
from toolbay.services.calls import large_results, resolve
from toolbay.services.catalog.views import tool_at, view_of
from toolbay.services.connectors import accounts, last_used
from toolbay.services.credentials import account_secrets
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Put
from toolbay.upstream.errors import CredentialRejected, SignInDead, TimedOut, UpstreamError

logger = logging.getLogger(__name__)

_FIRST_SYNC_SECONDS = 5
_SCHEMA_CHARACTERS = 20_000


@dataclass(frozen=True, slots=True)
class Call:
    name: str  # the copy-paste or MCP name
    arguments: JsonObject
    account: str | None = None  # an id, a label, or EVERY_ACCOUNT
    only_reads: bool = False
    account_is_an_argument: bool = False  # as when a tool is called by its own MCP name


@dataclass(frozen=True, slots=True)
class Answer:
    account: Account | None  # None when every account was asked
    result: ToolResult
    result_url: str | None = None  # where the whole result is, when `result` is only its beginning


@dataclass(frozen=True, slots=True)
class _Run:
    """One call on its way."""

    gateway: Gateway
    caller: Caller
    site: Site
    call: Call
    began: float
    view: View
    owner: ConnectorView


def call_tool(gateway: Gateway, caller: Caller, site: Site, call: Call) -> Answer:
    """Raises `CallError` unless a server answered. A tool's own error is an answer."""
    began = time.monotonic()
    try:
        view, owner, call = _once_synced(gateway, caller, site, call)
        account = None if call.account == EVERY_ACCOUNT else resolve.choose_account(site, owner, call.account)
    except CallError as refusal:
        _log(gateway, activity.entry(caller, "tool.call", subject=call.name[:200], outcome=refusal.code))
        raise
    run = _Run(gateway, caller, site, call, began, view, owner)
    result = _on_account(run, account) if account else _on_every_account(run)
    return Answer(account, *large_results.fit(gateway, caller, site, result))


def _once_synced(gateway: Gateway, caller: Caller, site: Site, given: Call) -> tuple[View, ConnectorView, Call]:
    """An agent often calls just after an account was connected, so a first snapshot is worth a short wait."""
    deadline = time.monotonic() + _FIRST_SYNC_SECONDS
    while True:
        view = view_of(gateway, caller)
        owner = resolve.find_owner(site, view, given.name)
        call = _with_account_apart(gateway, view, owner, given) if given.account_is_an_argument else given
        if not _awaits_first_sync(owner, call.account) or time.monotonic() > deadline:
            return view, owner, call
        time.sleep(0.1)
        caller = authentication.with_current_revisions(gateway, caller)


def _with_account_apart(gateway: Gateway, view: View, owner: ConnectorView, call: Call) -> Call:
    """The gateway's own argument is never sent upstream."""
    row = view.row_named(owner, owner.rows, call.name)
    name = "account" if row is None else tool_at(gateway, view, row).account_argument
    arguments = dict(call.arguments)
    given = [value for each in (name, "toolbay_account") if (value := arguments.pop(each, None)) is not None]
    if len(given) > 1 or not all(isinstance(value, str) for value in given):
        raise CallError("INVALID_ARGUMENTS", f"arguments.{name} must be given once, as an account's id or label.")
    return replace(call, arguments=arguments, account=given[0] if given else None)


def _awaits_first_sync(owner: ConnectorView, wanted: str | None) -> bool:
    def is_meant(account: Account) -> bool:
        return wanted in (EVERY_ACCOUNT, account.id, account.label) if wanted else account is owner.default

    has_server = owner.connector.has_server
    return any(is_meant(each) and (has_server or each.snapshots) for each in owner.syncing_accounts)


def _on_every_account(run: _Run) -> ToolResult:
    def attempt(account: Account) -> ToolResult | CallError:
        try:
            return _on_account(run, account)
        except CallError as error:
            return error

    resolve.check_connected(run.site, run.owner)
    with ThreadPoolExecutor(len(run.owner.accounts)) as pool:
        outcomes = list(pool.map(attempt, run.owner.accounts))
    errors = [each for each in outcomes if isinstance(each, CallError)]
    refusals = {(error.code, str(error)) for error in errors}
    if len(errors) == len(outcomes) and len(refusals) == 1:  # the call itself is wrong, not any one account
        raise errors[0]
    return side_by_side(list(zip(run.owner.accounts, outcomes, strict=True)))


def _on_account(run: _Run, account: Account) -> ToolResult:
    name, outcome = run.call.name[:200], "INTERNAL"
    try:
        found = resolve.find_tool(run.gateway, run.site, run.view, run.owner, account, run.call.name)
        name = found.tool.name
        _check(run.call, found)
        result = _send(run, account, found.tool)
        outcome = "MCP_ERROR" if result.is_error else "ok"
    except CallError as error:
        outcome = error.code
        raise
    finally:
        taken = round(1000 * (time.monotonic() - run.began))
        entry = activity.entry(
            run.caller,
            "tool.call",
            account.key,
            subject=name,
            account_id=account.id,
            outcome=outcome,
            duration_ms=taken,
        )
        _log(run.gateway, entry + last_used.note_use(run.gateway, Layout(run.caller.project_id), account))
    return result


def _check(call: Call, found: resolve.Resolved) -> None:
    if (call.only_reads or call.account == EVERY_ACCOUNT) and not found.is_read_only:
        mend = "Run it with toolbay_call, on one account." if call.only_reads else "Run it on one account."
        raise CallError("READ_ONLY", f"{call.name} is not marked as read-only. {mend}")
    schema = found.tool.input_schema
    try:
        json.dumps(call.arguments, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise CallError(
            "INVALID_ARGUMENTS", "arguments holds a number or a character that JSON cannot carry."
        ) from None
    if fault := find_fault(schema, call.arguments):
        shown = json.dumps(schema, ensure_ascii=False)[:_SCHEMA_CHARACTERS]
        raise CallError("INVALID_ARGUMENTS", f"{fault}. The tool's inputSchema: {shown}")


def _send(run: _Run, account: Account, tool: Tool) -> ToolResult:
    gateway, project_id = run.gateway, run.caller.project_id
    target = account_secrets.target_of(gateway, project_id, run.owner.connector, account)
    upstreams = gateway.upstreams
    seconds = gateway.settings.call_seconds - (time.monotonic() - run.began)
    try:
        return upstreams.call_tool(target, tool.name, run.call.arguments, tool.header_schema, seconds)
    except SignInDead:
        accounts.deactivate(gateway, project_id, account)
        raise resolve.needs_sign_in(run.site, account, "has been signed out") from None
    except CredentialRejected:
        raise resolve.needs_sign_in(run.site, account, "was turned away by its server (401)") from None
    except UpstreamError as error:
        raise CallError("TIMEOUT" if isinstance(error, TimedOut) else "MCP_ERROR", str(error)) from None


def _log(gateway: Gateway, entries: list[Put]) -> None:
    """The tool may have run, so its answer must reach the caller even when the log cannot be written."""
    try:
        gateway.backend.table.append(entries)
    except Unavailable:
        logger.error("A call could not be written to the activity log.")
