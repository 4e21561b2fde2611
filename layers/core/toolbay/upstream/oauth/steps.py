"""The SDK's OAuth steps, with a connector's options and its vendor's defaults."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, unquote

import httpx2
from mcp.client.oauth import (
    AuthorizationServerMetadata,
    Discovery,
    OAuthError,
    OAuthSteps,
    PendingAuthorization,
    RegisteredClient,
    StepContext,
    Tokens,
)

from toolbay.domain.connectors import OAuthClient
from toolbay.domain.site import origin_of
from toolbay.upstream.oauth import vendors

_UNSENT_RESOURCE = "urn:toolbay:unsent"


class ConnectorSteps(OAuthSteps):
    def __init__(self, options: OAuthClient | None, *, fresh_login: bool = False) -> None:
        self._options, self._fresh_login = options or OAuthClient(), fresh_login
        self.published_issuer: str | None = None  # what the metadata of a given issuer calls it

    async def discover(self, ctx: StepContext, /) -> Discovery:
        if self._options.token_url:
            return self._given_endpoints(ctx, self._options.token_url)
        if not self._options.send_resource:
            # Given one, the SDK does not compare the server's with its URL. Behind Entra that is often `api://…`.
            ctx = replace(ctx, settings=replace(ctx.settings, resource=_UNSENT_RESOURCE))
        if (given := self._options.given_issuer) is None:
            return await super().discover(ctx)
        try:
            return await self._discover_at(ctx, given)
        except OAuthError as error:
            if error.reason != "metadata_not_found":
                raise
            # It may be a name with no metadata of its own, like Entra's `{tenantid}`. Only its own host may claim it.
            with suppress(OAuthError):
                listed = await self._discover_at(ctx, None)
                if self.published_issuer == given and origin_of(listed.authorization_server.issuer) == origin_of(given):
                    return listed
            raise

    async def select_scopes(self, ctx: StepContext, discovery: Discovery, /) -> list[str]:
        return vendors.vendor_of(discovery.authorization_server).scopes(await super().select_scopes(ctx, discovery))

    async def start_authorization(
        self,
        ctx: StepContext,
        discovery: Discovery,
        client: RegisteredClient,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> PendingAuthorization:
        params |= vendors.authorization_params(discovery.authorization_server, scopes, fresh_login=self._fresh_login)
        params |= {name: value or None for name, value in self._options.authorization_params}
        ctx = replace(ctx, settings=replace(ctx.settings, assume_pkce_support=self._options.assume_pkce))
        return await super().start_authorization(
            ctx, discovery, client, scopes, **params, **self._without_resource(discovery.resource)
        )

    async def finish_authorization(
        self, ctx: StepContext, pending: PendingAuthorization, callback_url: str, /, **params: str | None
    ) -> Tokens:
        params |= self._without_resource(pending.discovery.resource)
        return await super().finish_authorization(ctx, pending, callback_url, **params)

    async def refresh(self, ctx: StepContext, tokens: Tokens, /, **params: str | None) -> Tokens:
        if vendors.vendor_of(tokens.authorization_server).repeats_scope:
            params["scope"] = " ".join(tokens.requested_scopes) or None
        return await super().refresh(ctx, tokens, **params, **self._without_resource(tokens.resource))

    async def request_tokens(
        self,
        ctx: StepContext,
        discovery: Discovery,
        client: RegisteredClient | None,
        scopes: Sequence[str],
        /,
        **params: str | None,
    ) -> Tokens:
        params |= {name: value or None for name, value in self._options.authorization_params}  # as Auth0's `audience`
        params |= {"grant_type": "client_credentials", **self._without_resource(discovery.resource)}
        return await super().request_tokens(ctx, discovery, client, scopes, **params)

    def _given_endpoints(self, ctx: StepContext, token_url: str) -> Discovery:
        """PKCE is always sent: a server that does not know it must ignore it."""
        server = AuthorizationServerMetadata(
            issuer=str(self._options.known_issuer),
            token_endpoint=token_url,
            authorization_endpoint=self._options.authorization_url,
            code_challenge_methods_supported=("S256",),
        )
        resource = ctx.server_url.partition("?")[0] if self._options.send_resource else _UNSENT_RESOURCE
        return Discovery(authorization_server=server, resource=resource)

    def _without_resource(self, resource: str | None) -> dict[str, None]:
        """A grant that began without the parameter goes on without it."""
        return {} if self._options.send_resource and resource != _UNSENT_RESOURCE else {"resource": None}

    async def _discover_at(self, ctx: StepContext, issuer: str | None) -> Discovery:
        """The SDK then knows the server by the address of its metadata, and drops the issuer that it read there."""
        new_client = ctx.http_client_factory
        assert new_client, "every request goes through the address guard"

        def watching_client() -> httpx2.AsyncClient:
            client = new_client()
            client.event_hooks["response"].append(self._note_published_issuer)
            return client

        settings = replace(ctx.settings, issuer=issuer, skip_issuer_metadata_validation=True)
        self.published_issuer = None
        return await super().discover(replace(ctx, settings=settings, http_client_factory=watching_client))

    async def _note_published_issuer(self, response: httpx2.Response) -> None:
        """The authorization server's metadata is the last document that a discovery reads."""
        if response.request.method == "GET" and response.is_success:
            await response.aread()
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                self.published_issuer = None
                self.published_issuer = str(response.json()["issuer"])


def with_known_issuer(callback_url: str, published: str, known: str) -> str:
    """Rewrite a callback's `iss` (RFC 9207) from the published issuer to the one that the SDK expects."""
    pattern = re.escape(published).replace(re.escape("{tenantid}"), "[0-9a-f-]+")

    def rewrite(iss: re.Match[str]) -> str:
        return quote(known, safe="") if re.fullmatch(pattern, unquote(iss[0])) else iss[0]

    return re.sub(r"(?<=[?&]iss=)[^&]*", rewrite, callback_url)


def without_issuer(callback_url: str) -> str:
    """Given endpoints have no issuer to compare `iss` with. Their own redirect URI keeps servers apart."""
    return re.sub(r"(?<=[?&])iss=[^&]*&?", "", callback_url)
