"""Uses an OAuth grant. The SDK refreshes it under a lock in the store, so racing processes refresh once."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

import httpx2
from mcp.client.oauth import (
    AuthorizationRequiredError,
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    RegisteredClient,
    ServerSettings,
    StepContext,
    StoreKey,
    Tokens,
    client_credentials,
)
from mcp.shared._httpx_utils import SERVER_URL_EXTENSION

from toolbay.domain.connectors import OAuthClient
from toolbay.domain.limits import MIB
from toolbay.upstream.errors import (
    AddressRefused,
)
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.net.http import GuardedClient
from toolbay.upstream.oauth import failures
from toolbay.upstream.oauth.steps import ConnectorSteps
from toolbay.upstream.targets import GrantStore, Target

CLIENT_NAME = "Toolbay"
USER = "account"  # each store holds one account's grant, so the SDK has no users to tell apart

SETTINGS = ServerSettings(
    token_timeout=10,  # so that a rotated token is stored before Lambda freezes the process
    allow_insecure_http=True,  # the guard allows plain HTTP only on the gateway's own network
)

# These end no account: signing in again would fail in the same way, and mending the setting revives the grant.
_SETTINGS_FAULTS = {"wrong_client": "the connector's OAuth client", "resource_refused": "the resource in a refresh"}


class OAuthHttp(GuardedClient):
    """The SDK releases its lock only for errors of its own."""

    def __init__(self, guard: Guard) -> None:
        super().__init__(guard, MIB)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            return await super().send(request, **options)
        except AddressRefused as refusal:
            raise OAuthUnavailableError(str(refusal), reason="address_refused") from None


class _Store:
    def __init__(self, grants: GrantStore) -> None:
        self._grants = grants

    async def get(self, _key: StoreKey, /) -> str | None:
        return await asyncio.to_thread(self._grants.get)

    async def compare_and_set(
        self, _key: StoreKey, expected: str | None, value: str | None, _ttl: int | None, /
    ) -> bool:
        return await asyncio.to_thread(self._grants.compare_and_set, expected, value)


class _Refreshing(ConnectorSteps):
    def __init__(self, options: OAuthClient | None, grants: GrantStore) -> None:
        super().__init__(options)
        self._grants = grants

    async def refresh(self, ctx: StepContext, tokens: Tokens, /, **params: str | None) -> Tokens:
        client = tokens.client
        if client is None or client.kind == "dynamic":
            return await super().refresh(ctx, tokens, **params)
        tokens = tokens.model_copy(update={"client": await self._with_todays_secret(client)})
        try:
            return await super().refresh(ctx, tokens, **params)
        except AuthorizationRequiredError as error:
            if (reason := failures.reason_of(error)) not in _SETTINGS_FAULTS:
                raise
            raise OAuthError(
                f"The authorization server does not accept {_SETTINGS_FAULTS[reason]}", reason=reason
            ) from None

    async def _with_todays_secret(self, client: RegisteredClient) -> RegisteredClient:
        try:
            secret = await asyncio.to_thread(self._grants.client_secret, client.client_id)
        except Exception as error:
            raise OAuthUnavailableError("The client's secret could not be read", reason="store_failed") from error
        return client.model_copy(update={"client_secret": secret or client.client_secret})


async def _for_client_credentials(client: OAuthClient, grants: GrantStore) -> ServerSettings:
    client_id = str(client.client_id)
    if not (secret := await asyncio.to_thread(grants.client_secret, client_id)):
        raise OAuthError("The connector has no client secret", reason="wrong_client")
    registered = RegisteredClient(issuer=str(client.known_issuer), client_id=client_id, client_secret=secret)
    return replace(SETTINGS, client=registered, grant=client_credentials, scopes=client.scopes)


def bearer(target: Target, guard: Guard) -> httpx2.Auth | None:
    """Sends the access token. After a 401 it refreshes, and sends the request once more."""
    if target.grants is None:
        return None
    url, client, grants = str(target.connector.url), target.connector.oauth, target.grants

    async def settings(_: object) -> ServerSettings:
        return (
            await _for_client_credentials(client, grants)
            if client and target.connector.uses_client_credentials
            else SETTINGS
        )

    app = OAuthApp(
        CLIENT_NAME,
        store=_Store(target.grants),
        server_settings=settings,
        steps=_Refreshing(target.connector.oauth, target.grants),
        http_client_factory=partial(OAuthHttp, guard),
    )
    return app.auth(url, user_id=USER)


def mark_as_under(request: httpx2.Request, url: str) -> None:
    """The SDK gives a token only to its server's one URL, unless told so. It still checks the origin."""
    request.extensions[SERVER_URL_EXTENSION] = url
