"""The second stage of a call: whether policy allows it, and whether its arguments fit the tool and the rules."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from toolbay.domain import names
from toolbay.domain.accounts import Account
from toolbay.domain.approvals import Approval
from toolbay.domain.calls import NotRun, PreparedCall
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import CallCode, CallError
from toolbay.domain.policy import Refusal
from toolbay.domain.rules import NumberedRule
from toolbay.domain.schemas.mending import mend_and_check
from toolbay.domain.schemas.validation import Undecided, judge
from toolbay.domain.site import Site
from toolbay.domain.tools import JsonObject, Tool
from toolbay.domain.views import ConnectorView, View
from toolbay.services.calls import resolve
from toolbay.services.catalog import published
from toolbay.services.credentials.account_secrets import known_dialect
from toolbay.services.gateway import Gateway

_SCHEMA_CHARACTERS = 20_000


@dataclass(frozen=True, slots=True)
class CheckedCall:
    connector: Connector
    account: Account
    tool: Tool
    arguments: JsonObject  # mended, and exactly what is sent
    version: str = ""
    is_read_only: bool = True
    approval: Approval | None = None  # that a rule asks for

    @property
    def starts_in_worker(self) -> bool:
        """Lambda cannot hand over a request that is under way. An older server asks on that request's stream."""
        if self.approval or self.connector.has_long_calls:
            return True
        dialect = known_dialect(self.connector, self.account) if self.connector.questions else None
        return self.connector.questions and not (dialect and dialect.is_modern)

    @property
    def could_wait(self) -> bool:
        return self.connector.questions or self.starts_in_worker


def check(gateway: Gateway, site: Site, view: View, call: PreparedCall) -> CheckedCall:
    """Raise `CallError` unless the call may be sent. The view may be later than the one that it was prepared in."""
    name = names.copy_paste_name(call.connection_key, call.tool_name)
    owner = resolve.find_owner(site, view, name)
    account = resolve.choose_account(site, owner, call.account_id)
    tool: Tool
    if call.is_method:
        tool, is_read_only = resolve.find_method(view, owner, name), True
        _check_version(resolve.method_version(gateway, site, view, account, tool, call.arguments), call)
        _check_method(owner, call)
        deciding_rule = partial(owner.policy.method_rule, tool.name)
    else:
        row = resolve.find_row(gateway, site, view, owner, account, name)
        _check_version(view.tool_table.versions[row], call)
        _check_policy(owner, row, call)
        listed = owner.tools_of(account)
        assert listed, "the row was found there"
        tool = published.snapshot_of(gateway, view.project.id, listed.snapshot).tools[call.tool_name]
        is_read_only, deciding_rule = owner.policy.is_read_only(row), partial(owner.policy.deciding_rule, row)
    _check_is_json(call.arguments)
    is_checked = call.is_method or owner.connector.check_arguments
    arguments = _checked_arguments(tool, call.arguments) if is_checked else call.arguments
    if call.is_method and not arguments.keys() <= tool.parameters.keys():  # they would be the request's own fields
        raise CallError("INVALID_ARGUMENTS", f"{call.name} takes only {' and '.join(tool.parameters)}.")
    approval = _check_rules(deciding_rule, call.name, arguments)
    checked = CheckedCall(owner.connector, account, tool, arguments, call.tool_version, is_read_only, approval)
    if call.on_every_account and checked.could_wait:
        raise CallError(
            "INVALID_ARGUMENTS", f"{call.name} may have to wait, so it cannot run on all accounts. Name one."
        )
    return checked


def check_worth_connecting(view: View, owner: ConnectorView, name: str) -> None:
    """Someone who has no account is not sent to connect one for a tool that a rule denies them."""
    row = None if owner.accounts else view.row_named(owner, view.latest_rows(owner), name)
    if row is not None and owner.policy.refusal(row) is Refusal.DENIED:
        raise _refused(name, Refusal.DENIED, owner.policy.deciding_rule(row))


def _refused(name: str, refusal: Refusal, deciding: NumberedRule | None = None) -> CallError:
    code: CallCode = "READ_ONLY" if refusal is Refusal.WRITES else "TOOL_NOT_ENABLED"
    message = f"{name} cannot be run: {refusal.value}."
    return CallError(code, _with_reason(message, deciding) if refusal is Refusal.DENIED else message)


def _check_version(version: str, call: PreparedCall) -> None:
    if version != call.tool_version:
        raise CallError("TOOL_NOT_ENABLED", f"{call.name} has changed on its server. Read it again, then call it.")


def _check_method(owner: ConnectorView, call: PreparedCall) -> None:
    if not owner.policy.allows_method(call.tool_name):
        raise _refused(call.name, Refusal.DENIED, owner.policy.method_rule(call.tool_name))
    if call.tool_version and owner.policy.is_held(call.tool_version):
        raise _refused(call.name, Refusal.HELD)


def _check_policy(owner: ConnectorView, row: int, call: PreparedCall) -> None:
    name = call.name
    if refusal := owner.policy.refusal(row):
        raise _refused(name, refusal, owner.policy.deciding_rule(row))
    if not owner.connector.has_server:
        raise CallError("SEARCH_ONLY", f"{name} is listed here only to be found. Run it where that server is set up.")
    if (call.only_reads or call.on_every_account) and not owner.policy.is_read_only(row):
        mend = "Run it with toolbay_call, on one account." if call.only_reads else "Run it on one account."
        raise CallError("READ_ONLY", f"{name} is not marked as read-only. {mend}")


def _check_rules(
    deciding_rule: Callable[..., NumberedRule | None], name: str, arguments: JsonObject
) -> Approval | None:
    """The view has ruled on the tool. This rules on exactly what would be sent."""
    try:
        deciding = deciding_rule(lambda schema: judge(schema, arguments) is None)
    except Undecided:
        words = "its arguments are too large or too deeply nested to be checked against this project's rules"
        raise NotRun("DENIED", name, f"{words}.") from None
    if deciding and deciding.rule.effect == "deny":
        words = "a rule of this project denies it with these arguments"
        raise NotRun("DENIED", name, _with_reason(f"{words}.", deciding))
    return Approval.of(deciding.rule) if deciding else None


def _with_reason(message: str, deciding: NumberedRule | None) -> str:
    return f"{message} {deciding.rule.reason}" if deciding and deciding.rule.reason else message


def _check_is_json(arguments: JsonObject) -> None:
    try:
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise CallError(
            "INVALID_ARGUMENTS", "arguments holds a number or a character that JSON cannot carry."
        ) from None


def _checked_arguments(tool: Tool, arguments: JsonObject) -> JsonObject:
    mended, fault = mend_and_check(tool.input_schema, arguments)
    if fault:
        shown = json.dumps(tool.input_schema, ensure_ascii=False)[:_SCHEMA_CHARACTERS]
        raise CallError("INVALID_ARGUMENTS", f"{fault}. The tool's inputSchema: {shown}")
    return mended
