"""Uses an OAuth grant. The SDK refreshes it under a lock in the store, so racing processes refresh once."""

import asyncio
from functools import partial
from typing import Any

import httpx2
from mcp.client.oauth import (
    AuthorizationFailedError,
    AuthorizationRequiredError,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    ServerSettings,
    StepContext,
    StoreKey,
    Tokens,
)

from toolbay.domain.limits import MIB
from toolbay.upstream.errors import (
    AddressRefused,
    CredentialRejected,
    SignInDead,
    SignInDenied,
    UpstreamError,
)
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.net.http import GuardedClient
from toolbay.upstream.targets import GrantStore, Target

CLIENT_NAME = "Toolbay"
USER = "account"  # each store holds one account's grant, so the SDK has no users to tell apart

SETTINGS = ServerSettings(
    token_timeout=10,  # so that a rotated token is stored before Lambda freezes the process
    allow_insecure_http=True,  # the guard allows plain HTTP only on the gateway's own network
)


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


class _Refreshing(OAuthSteps):
    def __init__(self, grants: GrantStore) -> None:
        self._grants = grants

    async def refresh(self, ctx: StepContext, tokens: Tokens, /, **params: str | None) -> Tokens:
        client = tokens.client
        if client is None or client.kind == "dynamic":
            return await super().refresh(ctx, tokens, **params)
        try:
            secret = await asyncio.to_thread(self._grants.client_secret, client.client_id)
        except Exception as error:
            raise OAuthUnavailableError("The client's secret could not be read", reason="store_failed") from error
        client = client.model_copy(update={"client_secret": secret or client.client_secret})
        try:
            return await super().refresh(ctx, tokens.model_copy(update={"client": client}), **params)
        except AuthorizationRequiredError as error:
            if error.error_code != "invalid_client":
                raise
            # Signing in again would use the same client, and mending the client revives the grant.
            raise OAuthError("The authorization server does not accept the connector's OAuth client") from None


def bearer(target: Target, guard: Guard) -> httpx2.Auth | None:
    """Sends the access token. After a 401 it refreshes, and sends the request once more."""
    if target.grants is None:
        return None
    url = str(target.connector.url)
    app = OAuthApp(
        CLIENT_NAME,
        store=_Store(target.grants),
        server_settings={url: SETTINGS},
        steps=_Refreshing(target.grants),
        http_client_factory=partial(OAuthHttp, guard),
    )
    return app.auth(url, user_id=USER)


def explain(error: OAuthError) -> UpstreamError:
    """The SDK's messages hold no secret. After their first sentence, they give advice to programmers."""
    cause = str(error).split(". ")[0]
    match error:
        case OAuthError(reason="address_refused"):
            return AddressRefused(str(error))
        case OAuthError(reason="issuer_changed"):
            return UpstreamError(str(error))
        case AuthorizationRequiredError(reason="insufficient_scope"):
            wanted = " ".join(error.challenge.scopes) if error.challenge else ""
            return UpstreamError(
                f"The server wants scopes that this account was not granted ({wanted or 'it does not say which'}). "
                "An admin can add them to the connector's oauth.scopes. Then sign in again."
            )
        case OAuthError(reason="token_rejected" | "new_token_rejected"):
            return CredentialRejected("The server rejects even a fresh access token (HTTP 401).")
        case AuthorizationRequiredError():
            return SignInDead(f"The account's sign-in has ended. {cause}.")
        case AuthorizationFailedError(reason="access_denied"):
            return SignInDenied("Access was declined at the service's sign-in page.")
        case PreRegistrationRequiredError():
            return UpstreamError(
                f"{error.issuer} does not register clients by itself. An admin must register one there with the "
                f"redirect URI {error.redirect_uri} and give it as the connector's oauth.clientId."
            )
        case OAuthUnavailableError():
            return UpstreamError(f"OAuth is unavailable for the moment. {cause}.")
    return UpstreamError(f"OAuth failed. {cause}.")
