"""Gets an upstream grant by the authorization code flow, and revokes one.

Nothing here is stored. Each step hands back a secret text for the next, which may run in another process, so the
caller can store a grant in the same transaction as its account.
"""

import json
from base64 import urlsafe_b64decode
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from mcp.client.oauth import (
    Discovery,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    RegisteredClient,
    StepContext,
    StoredTokens,
    StoreKey,
    Tokens,
)

from toolbay.domain.connectors import OAuthClient
from toolbay.domain.excerpts import shorten
from toolbay.domain.ids import short_hash
from toolbay.domain.upstream_grants import Grantee
from toolbay.upstream.errors import TimedOut
from toolbay.upstream.net.network import Network
from toolbay.upstream.oauth import bearer, failures
from toolbay.upstream.oauth.steps import ConnectorSteps, with_known_issuer, without_issuer

T = TypeVar("T")

_STEP_SECONDS = 15
_DISCOVERY_SECONDS = 8
_FOUND_BUT_UNUSUAL = "resource_mismatch", "issuer_mismatch"  # the first sign-in names the option that mends these
_NAME_CHARACTERS = 100
_BROWSER = "browser"  # the caller binds a sign-in to its browser, before anything is unsealed


@dataclass(frozen=True, slots=True)
class Client:
    """The gateway's OAuth client identity: a registered client, else its metadata document, else a new registration."""

    redirect_uri: str  # with {issuer_hash} in its path
    settings: OAuthClient = field(repr=False)
    secret: str | None = field(default=None, repr=False)  # the one in `settings`, unsealed
    document_url: str | None = None
    document_is_public: bool = False  # if it may not be, it is the last resort


@dataclass(frozen=True, slots=True)
class Started:
    url: str
    state: str
    issuer: str
    flow: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Granted:
    grant: str = field(repr=False)
    grantee: Grantee
    has_own_client: bool  # the client was registered for this one sign-in
    person: str | None  # the server's name for who signed in, if it gives one: good for a label, and no proof
    person_hash: str | None  # the same whenever that person signs in there, with whichever client


@dataclass(frozen=True, slots=True)
class _FlowStore:
    """The SDK's store for one sign-in, which has one value of each kind and no other writer."""

    values: dict[str, Any]

    async def get(self, key: StoreKey, /) -> str | None:
        return self.values.get(key.kind)

    async def compare_and_set(self, key: StoreKey, _old: str | None, value: str | None, _ttl: int | None, /) -> bool:
        self.values[key.kind] = value
        return True


class _Starting(ConnectorSteps):
    def __init__(self, client: Client, *, fresh_login: bool) -> None:
        super().__init__(client.settings, fresh_login=fresh_login)
        self._client = client
        self.issuer = ""

    async def get_client(self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /) -> RegisteredClient:
        server, client = discovery.authorization_server, self._client
        self.issuer = server.issuer
        client_id, pinned = client.settings.client_id, client.settings.issuer
        if client_id is None:
            if server.registration_endpoint and not client.document_is_public:
                ctx = replace(ctx, client_metadata_url=None)
            return await super().get_client(ctx, discovery, scopes)
        if pinned not in (None, server.issuer):
            raise OAuthError(
                f"The server now sends people to {server.issuer}, but the connector's OAuth client belongs to "
                f"{pinned}. If that is right, an admin must give the connector's oauth.clientId and secret again.",
                reason="issuer_changed",
            )
        return RegisteredClient(issuer=server.issuer, client_id=client_id, client_secret=client.secret)


def is_offered(network: Network, url: str) -> bool:
    """Whether a server publishes OAuth metadata. Nothing is registered there."""
    try:
        found = network.run(OAuthSteps().discover(_context(network, url)), _DISCOVERY_SECONDS)
    except OAuthError as error:
        return error.reason in _FOUND_BUT_UNUSUAL
    except TimeoutError:
        return False
    # For any 401 the SDK guesses endpoints. Published metadata has more, such as response_types_supported.
    return bool(found.authorization_server.model_extra)


def start(network: Network, url: str, client: Client, *, fresh_login: bool) -> Started:
    """`fresh_login` is for a second account: the server would otherwise take whoever is logged in there already."""
    store, steps = _FlowStore({}), _Starting(client, fresh_login=fresh_login)
    app = _app(network, url, store, client, steps)
    request = _run(network, app.auth(url, user_id=bearer.USER).start_authorization(session_id=_BROWSER))
    if steps.published_issuer:
        store.values["issuers"] = [steps.published_issuer, steps.issuer]
    return Started(request.url, request.state, steps.issuer, json.dumps(store.values))


def finish(network: Network, url: str, client: Client, flow: str, callback_url: str) -> Granted:
    """Call it once for each flow: a second use of a code may revoke what the first one got."""
    store = _FlowStore(json.loads(flow))
    if issuers := store.values.get("issuers"):
        callback_url = with_known_issuer(callback_url, *issuers)
    elif client.settings.token_url and not client.settings.given_issuer:
        callback_url = without_issuer(callback_url)
    app = _app(network, url, store, client, ConnectorSteps(client.settings))
    _run(network, app.finish_authorization(callback_url, user_id=bearer.USER, session_id=_BROWSER))
    return read_grant(store.values["tokens"])


def read_grant(grant: str) -> Granted:
    tokens = _tokens(grant)
    client, claims = tokens.client, _claims_in(tokens.extra.get("id_token"))
    grantee = Grantee.of(tokens.authorization_server.issuer, client.client_id if client else "", claims.get("sub"))
    # A subject may differ for each client, and most sign-ins register their own.
    known_as = _person(claims) or (claims or _claims_in(tokens.access_token)).get("sub")
    person_hash = short_hash(f"{tokens.authorization_server.issuer} {known_as!a}", 24) if known_as else None
    return Granted(grant, grantee, client is not None and client.kind == "dynamic", _person(claims), person_hash)


def revoke(network: Network, grant: str) -> None:
    """Does nothing where the authorization server has no way to revoke."""
    context = _context(network, StoredTokens.model_validate_json(grant).context.server_url)
    _run(network, OAuthSteps().revoke(context, _tokens(grant)))


def _context(network: Network, url: str) -> StepContext:
    new_client = partial(bearer.OAuthHttp, network.guard)
    return StepContext(server_url=url, settings=bearer.SETTINGS, http_client_factory=new_client)


def _app(network: Network, url: str, store: _FlowStore, client: Client, steps: OAuthSteps) -> OAuthApp:
    return OAuthApp(
        bearer.CLIENT_NAME,
        store=store,
        redirect_uri=client.redirect_uri,
        client_metadata_url=client.document_url,
        server_settings={url: replace(bearer.SETTINGS, scopes=client.settings.scopes or None)},
        steps=steps,
        http_client_factory=partial(bearer.OAuthHttp, network.guard),
    )


def _run(network: Network, step: Coroutine[Any, Any, T]) -> T:
    try:
        return network.run(step, _STEP_SECONDS)
    except TimeoutError:
        raise TimedOut("The service did not answer in time.") from None
    except OAuthError as error:
        raise failures.explain(error) from None


def _tokens(grant: str) -> Tokens:
    tokens = StoredTokens.model_validate_json(grant).tokens
    assert tokens, "a grant keeps its tokens even when they are dead"
    return tokens


def _claims_in(token: Any) -> dict[str, Any]:
    """Unverified, and empty unless it is a JWT."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        return dict(json.loads(urlsafe_b64decode(token.split(".")[1] + "==")))
    return {}


def _person(claims: dict[str, Any]) -> str | None:
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        name = shorten(claims.get("email") or claims["preferred_username"], _NAME_CHARACTERS)
        return name if any(map(str.isalnum, name)) else None
    return None
