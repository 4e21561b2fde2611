"""The first stage of a call: finding the connector, the account and the version of the tool that it means."""

from dataclasses import replace

from toolbay.domain.accounts import EVERY_ACCOUNT, Account
from toolbay.domain.calls import Call, PreparedCall
from toolbay.domain.errors import CallError
from toolbay.domain.keys import Caller
from toolbay.domain.methods import READ_RESOURCE
from toolbay.domain.site import Site
from toolbay.domain.views import ConnectorView, View
from toolbay.services.calls import locate, resolve
from toolbay.services.catalog.views import poll_for_first_snapshot, tool_at
from toolbay.services.gateway import Gateway


def connector_for_call(gateway: Gateway, caller: Caller, site: Site, given: Call) -> tuple[View, ConnectorView, Call]:
    """An agent often calls just after an account was connected, so this waits a little for a first snapshot."""
    if given.account == "":  # as models fill in a field that they mean to leave out
        given = replace(given, account=None)
    for view in poll_for_first_snapshot(gateway, caller):
        owner = resolve.find_owner(site, view, given.name)
        call = _with_account_apart(gateway, view, owner, given) if given.account_is_an_argument else given
        if call.is_cancelled or not _awaits_first_sync(owner, call.account):
            break
    return view, owner, _with_linking_account(gateway, caller, view, owner, call)


def prepare(gateway: Gateway, site: Site, view: View, account: Account, call: Call) -> PreparedCall:
    owner = view.connectors[account.key]
    if method := owner.method_named(call.name):
        tool_name, version = method.name, resolve.method_version(gateway, site, view, account, method, call.arguments)
    else:
        row = resolve.find_row(gateway, site, view, owner, account, call.name)
        tool_name, version = view.tool_table.names[row], view.tool_table.versions[row]
    return PreparedCall(
        name=call.name,
        connection_key=account.key,
        account_id=account.id,
        tool_name=tool_name,
        tool_version=version,
        arguments=call.arguments,
        only_reads=call.only_reads,
        on_every_account=call.account == EVERY_ACCOUNT,
        is_method=method is not None,
    )


def _with_linking_account(gateway: Gateway, caller: Caller, view: View, owner: ConnectorView, call: Call) -> Call:
    """A resource is read on the account that linked to it, or lists it, unless the call names another."""
    uri = call.arguments.get("uri")
    if call.account is not None or not isinstance(uri, str) or owner.method_named(call.name) is not READ_RESOURCE:
        return call
    sources = locate.sources_of(gateway, view, caller.user, uri, [owner])
    return replace(call, account=sources[0].account.id) if sources else call


def _with_account_apart(gateway: Gateway, view: View, owner: ConnectorView, call: Call) -> Call:
    """The gateway's own argument is never sent upstream."""
    row = view.row_named(owner, owner.rows, call.name)
    name = "account" if row is None else tool_at(gateway, view, row).account_argument
    arguments = dict(call.arguments)
    given = [value for each in (name, "toolbay_account") if (value := arguments.pop(each, None)) not in (None, "")]
    if len(given) > 1 or not all(isinstance(value, str) for value in given):
        raise CallError("INVALID_ARGUMENTS", f"arguments.{name} must be given once, as an account's id or label.")
    return replace(call, arguments=arguments, account=given[0] if given else None)


def _awaits_first_sync(owner: ConnectorView, wanted: str | None) -> bool:
    def is_meant(account: Account) -> bool:
        return wanted in (EVERY_ACCOUNT, account.id, account.label) if wanted else account is owner.default

    has_server = owner.connector.has_server
    return any(is_meant(each) and (has_server or each.snapshots) for each in owner.syncing_accounts)
