"""Adding, changing and removing accounts."""

import json
from collections.abc import Mapping
from dataclasses import replace

from toolbay.domain import limits, setting_changes
from toolbay.domain.accounts import EVERY_ACCOUNT, Account, Sync
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import BadRequest, Conflict, Forbidden, NotFound
from toolbay.domain.headers import clean_credential
from toolbay.domain.ids import new_id
from toolbay.domain.jobs import RefreshAccount
from toolbay.domain.keys import Caller
from toolbay.domain.projects import User
from toolbay.domain.setting_changes import SettingChange
from toolbay.services import activity, jobs
from toolbay.services.connectors import last_used, syncs
from toolbay.services.connectors.lookup import AccountRecords, find_connector, read_account
from toolbay.services.credentials import account_secrets, client_tokens, upstream_grants
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced, Write
from toolbay.storage.records import Stored, retry_races


def add_account(
    gateway: Gateway,
    caller: Caller,
    key: str,
    label: str,
    headers: Mapping[str, str],
    *,
    shared: bool = False,
    query: Mapping[str, str] | None = None,
) -> Account:
    """Add an account whose credential is a set of headers, or of query parameters."""
    check_may_add(caller, shared=shared)
    connector = find_connector(gateway, caller, key).value
    _check_takes_headers(connector)
    account = Account(new_id("acct_"), key, connector.generation, None if shared else caller.user, clean_label(label))
    account = _with_credential(gateway, caller, account, headers, query)
    connect(gateway, caller, account)
    return account


def check_may_add(caller: Caller, *, shared: bool) -> None:
    caller.must_be_writer()
    if shared and not caller.is_admin:
        raise Forbidden(
            "Only an admin may share an account with the whole project. Leave shared out.",
            for_people="Only an admin may share an account.",
        )


def next_position(gateway: Gateway, layout: Layout, owner: str | None, generation: str) -> int:
    """The position of this owner's next account on a connector. Raises Conflict if there is no room for one."""
    earlier = gateway.records.values(layout.accounts(owner, generation))
    if len(earlier) >= limits.ACCOUNTS_PER_CONNECTOR:
        raise Conflict(f"A user may have at most {limits.ACCOUNTS_PER_CONNECTOR} accounts for a connector. Remove one.")
    return 1 + max((account.position for account in earlier), default=0)


@retry_races
def connect(gateway: Gateway, caller: Caller, account: Account, *also: Write) -> None:
    """Stores a new account of either kind, and queues its first refresh."""
    layout = Layout(caller.project_id)
    connector = find_connector(gateway, caller, account.key)
    if connector.value.generation != account.generation:
        raise Conflict(
            "The connector's url or auth has just changed. Connect the account again.",
            for_people="The connector has just changed. Connect the account again.",
        )
    revision = layout.revision_of(account.owner)
    seen = gateway.records.count(revision)  # read before counting, so that two at once cannot both be the last
    position = next_position(gateway, layout, account.owner, account.generation)
    gateway.records.commit(
        *insert(layout, connector.value, replace(account, position=position, connected_by=caller.user)),
        connector.unchanged(),
        revision.add(expect=seen),
        layout.user(caller.user).put(User(caller.user)),
        *authentication.still_allowed(gateway, caller),
        *activity.entry(caller, "account.create", account.key, account=account),
        *also,
    )
    jobs.follow_up(gateway, RefreshAccount(caller.project_id, account.generation, account.id))


@retry_races
def update_account(
    gateway: Gateway,
    caller: Caller,
    key: str,
    account_id: str,
    *,
    label: str | None = None,
    is_default: bool | None = None,
    headers: Mapping[str, str] | None = None,
    query: Mapping[str, str] | None = None,
) -> Account:
    """`headers` and `query` are one credential, so either replaces both."""
    caller.must_be_writer()
    layout = Layout(caller.project_id)
    found = find_account(gateway, caller, key, account_id)
    account = found.account.value
    if account.owner not in (None, caller.user):
        raise Forbidden(
            "This is another user's account. Send Toolbay-User to change it as that user.",
            for_people="Only its owner can change this account.",
        )
    has_credential = headers is not None or query is not None
    if account.owner is None and (label is not None or has_credential):
        caller.must_be_admin()
    if label is not None:
        account = replace(account, label=clean_label(label))
    if has_credential:
        _check_takes_headers(found.connector.value)
        account = _with_credential(gateway, caller, account, headers, query)
        account = replace(account, connected_by=caller.user)
    changed = account != found.account.value
    changes = setting_changes.between({"label": found.account.value.label}, {"label": account.label})
    changes += (SettingChange("credential", is_secret=True),) if has_credential else ()
    changes += () if is_default is None else (SettingChange("isDefault", None, is_default),)
    gateway.records.commit(
        *(rewrite(gateway, layout, found.account, account) if changed else [found.account.unchanged()]),
        *([] if is_default is None else _set_default(gateway, layout, caller.user, account, is_default=is_default)),
        *activity.entry(caller, "account.update", key, account=account, changes=changes),
    )
    if changed:
        jobs.follow_up(gateway, RefreshAccount(caller.project_id, account.generation, account.id))
    return account


def delete_account(gateway: Gateway, caller: Caller, key: str, account_id: str) -> None:
    caller.must_be_writer()
    found = find_account(gateway, caller, key, account_id)
    if found.account.value.owner != caller.user:
        caller.must_be_admin()
    if found.connector.value.has_implicit_account:
        raise Conflict("A connector that nobody signs in to always has this one account. Delete the connector instead.")
    logged = activity.entry(caller, "account.delete", key, account=found.account.value)
    erase(gateway, caller.project_id, found.account.value.generation, account_id, *logged)


def find_account(gateway: Gateway, caller: Caller, key: str, account_id: str) -> AccountRecords:
    layout = Layout(caller.project_id)
    found = read_account(gateway, layout, find_connector(gateway, caller, key).value.generation, account_id)
    if found is None or not (caller.is_admin or found.account.value.owner in (None, caller.user)):
        raise NotFound(
            f"There is no account with that id. GET /v1/mcp-connectors/{key}/accounts lists them.",
            for_people="There is no such account. It may have been removed.",
        )
    return found


def insert(layout: Layout, connector: Connector, account: Account) -> list[Write]:
    due = 0 if connector.has_server else None
    sync = Sync(account.id, account.key, account.generation, account.owner, due)
    return [layout.account_of(sync).create(account), *syncs.create(layout, sync), last_used.used_now(layout, account)]


def rewrite(gateway: Gateway, layout: Layout, stored: Stored[Account], account: Account) -> list[Write]:
    """Writes that update an account. A new credential also restarts its refreshes, and ends its MCP session."""
    if account.has_credential_of(stored.value):
        return [stored.replace(account)]
    if (sync := gateway.records.get(layout.syncs(account.generation)[account.id])) is None:
        raise Raced
    return [
        stored.replace(replace(account, active=True, failed=False, is_untried=True)),
        *syncs.update(layout, sync, sync.value.restarted()),
        layout.upstream_sessions[account.id].delete(),
    ]


@retry_races
def erase(gateway: Gateway, project_id: str, generation: str, account_id: str, *also: Write) -> None:
    """Every way of removing an account ends here, whether or not its connector still exists.

    It needs no build, as rows that no account has are in no view. The next build drops them.
    """
    layout = Layout(project_id)
    if (sync := gateway.records.get(layout.syncs(generation)[account_id])) is None:
        return
    detaching, revocations = upstream_grants.detach_grant(layout, gateway.records.value(layout.account_of(sync.value)))
    gateway.records.commit(
        *detaching,
        *syncs.delete(layout, sync),
        layout.account_of(sync.value).delete(),
        layout.upstream_sessions[account_id].delete(),
        client_tokens.slot_of(layout, account_id).delete(),
        *also,
    )
    gateway.records.delete_all(gateway.records.scan(layout.callers_sessions(account_id)))
    gateway.disconnect(account_secrets.identity_of(project_id, generation, account_id))
    jobs.follow_up(gateway, *revocations)


def clean_label(given: str) -> str:
    label = given.strip()
    if not 0 < len(label) <= 200 or label == EVERY_ACCOUNT or any(character < " " for character in label):
        raise BadRequest(f"label must be one line of 1 to 200 characters, and not {EVERY_ACCOUNT!r}.")
    return label


def _set_default(gateway: Gateway, layout: Layout, user: str, account: Account, *, is_default: bool) -> list[Write]:
    choice = layout.defaults(user)[account.generation]
    if is_default:
        return [choice.put(account.id), layout.user(user).put(User(user))]
    return [choice.delete()] if gateway.records.value(choice) == account.id else []


def _with_credential(
    gateway: Gateway,
    caller: Caller,
    account: Account,
    headers: Mapping[str, str] | None,
    query: Mapping[str, str] | None,
) -> Account:
    secret = json.dumps(clean_credential(headers or {}, query or {}))
    return account_secrets.with_secret(gateway, caller.project_id, account, secret)


def _check_takes_headers(connector: Connector) -> None:
    if connector.has_implicit_account and connector.auth != "none":
        raise Conflict("This connector has a credential of its own, and one shared account. It takes no others.")
    if not connector.takes_credentials:
        raise Conflict(
            "This connector takes no credential. To give it accounts, set its auth to 'headers'.",
            for_people="This connector needs no sign-in now.",
        )
    if connector.auth == "oauth":
        raise Conflict(
            "This connector's accounts sign in by OAuth, not by headers. Follow its connectUrl.",
            for_people="People now sign in to this connector at the service.",
        )
