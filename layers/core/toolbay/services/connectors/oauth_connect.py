"""Connecting an account by OAuth: redirecting a person to the service, and handling the callback.

The two steps may run in different processes. Nothing about an account changes until the second has succeeded.
"""

import itertools
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import parse_qs

from mcp.client.oauth import issuer_hash

from toolbay.domain.accounts import Account
from toolbay.domain.connectors import Connector, OAuthClient
from toolbay.domain.errors import BadRequest, Conflict, Forbidden, NotFound, Unauthorized
from toolbay.domain.ids import digest, new_id
from toolbay.domain.jobs import RefreshAccount
from toolbay.domain.keys import Caller
from toolbay.domain.site import Site
from toolbay.domain.times import DAY
from toolbay.domain.upstream_grants import SignIn
from toolbay.providers.catalog import sign_in_hint
from toolbay.services import activity, jobs
from toolbay.services.catalog import listing
from toolbay.services.catalog.views import poll_for_first_snapshot, view_of
from toolbay.services.connectors import accounts, configure
from toolbay.services.connectors.lookup import find_connector, read_account, usable_accounts
from toolbay.services.credentials import account_secrets, shared_grants, upstream_grants
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.storage.records import retry_races
from toolbay.storage.vault import Binding
from toolbay.upstream.errors import SignInDenied, UpstreamError
from toolbay.upstream.oauth import bearer, sign_in

Reason = Literal["denied", "expired", "replayed", "unknown", "other_user", "other_browser", "changed", "service_error"]
SamePerson = Literal["same", "another", "unknown"]

_SIGN_IN_SECONDS = 20 * 60
_REMEMBERED_SECONDS = DAY


class SignInFailed(BadRequest):
    """Nothing was connected. `reason` is for programs. `pending` is the sign-in, if it was the user's own."""

    def __init__(self, reason: Reason, message: str, pending: SignIn | None = None) -> None:
        super().__init__(message)
        self.reason: Reason = reason
        self.pending = pending


@dataclass(frozen=True, slots=True)
class Connected:
    account: Account
    has_tools: bool  # False if its first snapshot failed, or is still being taken
    person: SamePerson | None  # None for a new account
    link_id: str | None


def ensure_connector(gateway: Gateway, caller: Caller, key: str) -> Connector:
    """The project's connector. A built-in provider that the listing offers is added first, for any member."""
    if any(provider.id == key for provider in listing.available_providers(view_of(gateway, caller))):
        return configure.add_provider(gateway, caller, key)
    return find_connector(gateway, caller, key).value


def begin_sign_in(
    gateway: Gateway,
    caller: Caller,
    site: Site,
    key: str,
    *,
    label: str | None = None,
    shared: bool = False,
    account_id: str | None = None,
    link_id: str | None = None,
) -> str:
    """Return the service's authorization URL. `key` may be a built-in provider's.

    It is for a new account, which without a `label` gets the person's name there or a number. With `account_id`, that
    account signs in again. Only the session that `caller` came with can finish. Raises `SignInFailed` for a fault of
    the service's.
    """
    accounts.check_may_add(caller, shared=shared)
    session_id, layout = _session_of(caller), Layout(caller.project_id)
    label = accounts.clean_label(label) if label and label.strip() else None
    connector = ensure_connector(gateway, caller, key)
    if connector.auth != "oauth":
        raise Conflict(
            f"This connector does not sign in by OAuth: its auth is {connector.auth!r}.",
            for_people="People no longer sign in to this connector at the service.",
        )
    if connector.uses_client_credentials:
        raise Conflict("Nobody signs in to this connector: it gets its tokens with its own client's secret.")
    if account_id:
        _check_may_renew(caller, accounts.find_account(gateway, caller, key, account_id).account.value)
    else:
        accounts.next_position(gateway, layout, None if shared else caller.user, connector.generation)
    started = _start(gateway, caller, site, connector)
    pending = SignIn(
        user=caller.user,
        session_id=session_id,
        key=key,
        generation=connector.generation,
        account_id=account_id or new_id("acct_"),
        is_new=not account_id,
        label=label,
        shared=shared,
        ends_at=time.time() + _SIGN_IN_SECONDS,
        sealed=None,
        link_id=link_id,
    )
    pending = replace(pending, sealed=gateway.vault.seal(started.flow, _binding(layout, pending)))
    slot = layout.sign_ins[digest(started.state.encode())]
    gateway.records.commit(slot.create(pending, expires_at=pending.ends_at + _REMEMBERED_SECONDS))
    return started.url


def finish_sign_in(gateway: Gateway, caller: Caller, site: Site, callback_url: str) -> Connected:
    """For the route at `site.oauth_callback`. `callback_url` needs the path and the raw query that the browser sent.

    It waits a few seconds for the account's first snapshot. Raises `SignInFailed`.
    """
    layout = Layout(caller.project_id)
    pending, flow = _claim(gateway, caller, callback_url)
    connector = gateway.records.value(layout.connectors[pending.key])
    if connector is None or connector.generation != pending.generation or not caller.access.may_see(connector):
        raise SignInFailed("changed", "The connector was changed or deleted during the sign-in.", pending)
    client = _client(gateway, layout, site, connector)
    try:
        granted = sign_in.finish(gateway.upstreams.network, str(connector.url), client, flow, callback_url)
    except UpstreamError as error:
        raise _failure(connector, error, pending) from None
    earlier = None if pending.is_new else read_account(gateway, layout, pending.generation, pending.account_id)
    account = _store_grant(gateway, caller, pending, granted)
    person = _compare_people(earlier.account.value, account) if earlier else None
    return Connected(account, _wait_for_tools(gateway, caller, account), person, pending.link_id)


def client_metadata(site: Site) -> dict[str, Any]:
    """The JSON to serve, without a key, at `site.oauth_client`. Authorization servers read it to know the gateway."""
    return {
        "client_id": site.oauth_client,
        "client_name": bearer.CLIENT_NAME,
        "redirect_uris": [site.oauth_callback("cimd")],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }


def registered_callback(site: Site, connector: Connector) -> str | None:
    """The redirect URI that an admin's own OAuth client needs. With discovery, it is known once a sign-in has begun."""
    issuer = connector.oauth and (
        connector.oauth.issuer or (connector.oauth.token_url and connector.oauth.known_issuer)
    )
    return site.oauth_callback(issuer_hash(issuer)) if issuer else None


def _session_of(caller: Caller) -> str:
    if caller.key is None:
        raise Forbidden("A sign-in belongs to a browser. Open the connector in the dashboard.")
    return caller.key.id


def _check_may_renew(caller: Caller, account: Account) -> None:
    if account.owner is None:
        caller.must_be_admin()
    elif account.owner != caller.user:
        raise Forbidden("This is another user's account. Only they can sign in to it again.")


def _binding(layout: Layout, pending: SignIn) -> Binding:
    return Binding(layout.project_id, pending.generation, pending.account_id)


def _client(gateway: Gateway, layout: Layout, site: Site, connector: Connector) -> sign_in.Client:
    given = connector.oauth or OAuthClient()
    binding = account_secrets.client_binding(layout.project_id, connector)
    return sign_in.Client(
        site.oauth_callback("{issuer_hash}"),
        given,
        secret=given.sealed_secret and gateway.vault.open(given.sealed_secret, binding),
        document_url=site.oauth_client if site.url.startswith("https://") else None,
        document_is_public=gateway.settings.table is not None,
    )


def _start(gateway: Gateway, caller: Caller, site: Site, connector: Connector) -> sign_in.Started:
    layout = Layout(caller.project_id)
    client = _client(gateway, layout, site, connector)
    has_account = bool(usable_accounts(gateway, caller, connector.generation))
    try:
        started = sign_in.start(gateway.upstreams.network, str(connector.url), client, fresh_login=has_account)
    except UpstreamError as error:
        raise _failure(connector, error) from None
    if client.settings.client_id and client.settings.issuer is None:
        _pin_issuer(gateway, caller, connector, started.issuer)
    return started


def _failure(connector: Connector, error: UpstreamError, pending: SignIn | None = None) -> SignInFailed:
    reason: Reason = "denied" if isinstance(error, SignInDenied) else "service_error"
    return SignInFailed(reason, f"{error} {sign_in_hint(connector.url, connector.auth)}".rstrip(), pending)


@retry_races
def _pin_issuer(gateway: Gateway, caller: Caller, connector: Connector, issuer: str) -> None:
    """Store the first issuer. A compromised MCP server could otherwise name another, and get the client secret."""
    stored = find_connector(gateway, caller, connector.key)
    if connector.oauth and stored.value.oauth == connector.oauth:
        pinned = replace(stored.value, oauth=replace(connector.oauth, issuer=issuer))
        gateway.records.commit(stored.replace(pinned))


@retry_races
def _claim(gateway: Gateway, caller: Caller, callback_url: str) -> tuple[SignIn, str]:
    """Mark the sign-in as used. Someone else's callback leaves it unused, so its owner can still finish."""
    layout = Layout(caller.project_id)
    state = parse_qs(callback_url.partition("?")[2]).get("state", [""])[0]
    if (stored := gateway.records.get(layout.sign_ins[digest(state.encode(errors="replace"))])) is None:
        raise SignInFailed("unknown", "This sign-in was not started in this project, or long ago. Start again.")
    pending = stored.value
    if pending.user != caller.user:
        raise SignInFailed("other_user", "Another user started this sign-in, and only they can finish it.")
    if pending.session_id != _session_of(caller):
        raise SignInFailed("other_browser", "This sign-in was started in another browser or session.", pending)
    if pending.sealed is None:
        raise SignInFailed("replayed", "This sign-in has been used already.", pending)
    if pending.ends_at <= time.time():
        raise SignInFailed("expired", f"A sign-in expires after {_SIGN_IN_SECONDS // 60} minutes.", pending)
    flow = gateway.vault.open(pending.sealed, _binding(layout, pending))
    gateway.records.commit(
        stored.replace(replace(pending, sealed=None), expires_at=pending.ends_at + _REMEMBERED_SECONDS)
    )
    return pending, flow


def _store_grant(gateway: Gateway, caller: Caller, pending: SignIn, granted: sign_in.Granted) -> Account:
    layout, grant_id = Layout(caller.project_id), granted.grantee.new_grant_id()
    grant = layout.upstream_grants[grant_id].create(gateway.vault.seal(granted.grant, _binding(layout, pending)))
    try:
        if not pending.is_new:
            return _renew(gateway, caller, pending, grant_id, grant, granted.person_hash)
        label = _unused_label(gateway, caller, pending, pending.label or granted.person)
        owner = None if pending.shared else caller.user
        account = Account(
            pending.account_id,
            pending.key,
            pending.generation,
            owner,
            label,
            grant_id=grant_id,
            signed_in_as=granted.person_hash,
        )
        accounts.connect(gateway, caller, account, grant, *shared_grants.hold(layout, account))
    except (Conflict, NotFound, Unauthorized) as error:
        if not shared_grants.may_be_shared(gateway, layout, granted.grantee, has_own_client=granted.has_own_client):
            with suppress(UpstreamError):
                sign_in.revoke(gateway.upstreams.network, granted.grant)
        raise SignInFailed("changed", str(error), pending) from None
    return account


@retry_races
def _renew(
    gateway: Gateway, caller: Caller, pending: SignIn, grant_id: str, grant: Write, person_hash: str | None
) -> Account:
    layout = Layout(caller.project_id)
    if (found := read_account(gateway, layout, pending.generation, pending.account_id)) is None:
        raise NotFound("The account was removed during the sign-in.")
    before = found.account.value
    account = replace(before, grant_id=grant_id, active=True, connected_by=caller.user, signed_in_as=person_hash)
    detaching, revocations = upstream_grants.detach_grant(layout, before)
    gateway.records.commit(
        *accounts.rewrite(gateway, layout, found.account, account),
        grant,
        *shared_grants.hold(layout, account),
        *detaching,
        *authentication.still_allowed(gateway, caller),
        *activity.entry(caller, "account.sign_in", account.key, account=account),
    )
    jobs.follow_up(gateway, RefreshAccount(caller.project_id, account.generation, account.id), *revocations)
    return account


def _compare_people(before: Account, after: Account) -> SamePerson:
    if not (before.signed_in_as and after.signed_in_as):
        return "unknown"
    return "same" if before.signed_in_as == after.signed_in_as else "another"


def _unused_label(gateway: Gateway, caller: Caller, pending: SignIn, wanted: str | None) -> str:
    taken = {account.label for account in usable_accounts(gateway, caller, pending.generation)}
    numbered = (f"{wanted or 'Account'} {number}" for number in itertools.count(2 if wanted else 1))
    return next(label for label in itertools.chain([wanted] if wanted else [], numbered) if label not in taken)


def _wait_for_tools(gateway: Gateway, caller: Caller, account: Account) -> bool:
    for view in poll_for_first_snapshot(gateway, authentication.with_current_revisions(gateway, caller)):
        owner = view.connectors.get(account.key)
        current = next((each for each in owner.accounts if each.id == account.id), None) if owner else None
        if owner is None or current is None or current.failed:
            break
        if owner.tools_of(current) and not current.is_untried:
            return True
    return False
