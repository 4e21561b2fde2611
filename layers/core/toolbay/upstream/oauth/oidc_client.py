"""The company's OpenID Connect provider, through Authlib. Nothing is kept, so a new key or secret counts at once."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration
from authlib.integrations.base_client.async_app import AsyncOAuth2Mixin
from authlib.integrations.base_client.async_openid import AsyncOpenIDMixin
from authlib.integrations.httpx_client import AsyncOAuth2Client
from joserfc.errors import JoseError

from toolbay.domain.excerpts import shorten
from toolbay.domain.limits import MIB
from toolbay.domain.site import origin_of
from toolbay.upstream.errors import SignInDenied, TimedOut, UpstreamError
from toolbay.upstream.net.faults import network_fault
from toolbay.upstream.net.http import guarded
from toolbay.upstream.net.network import Network

Claims = Mapping[str, Any]

_SECONDS = 15
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


@dataclass(frozen=True, slots=True)
class Attempt:
    """What ties the provider's answer to the request for it."""

    redirect_uri: str
    state: str
    nonce: str
    verifier: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Answer:
    """What the browser brought back, which anyone may have written."""

    issuer: str | None
    error: str | None
    code: str | None = field(repr=False)


class _App(AsyncOAuth2Mixin[httpx2.Response], AsyncOpenIDMixin, BaseApp[Any]):
    client_cls = AsyncOAuth2Client


@dataclass(frozen=True, slots=True)
class IdentityProvider:
    """Raises `SignInDenied` when an answer is refused by either side, and another `UpstreamError` when none came."""

    network: Network
    issuer: str
    client_id: str
    scopes: str

    def authorization_url(self, attempt: Attempt, *, fresh_login: bool) -> str:
        """Without `fresh_login`, the provider takes whoever is logged in there already."""
        prompt = {"prompt": "login"} if fresh_login else {}

        async def ask() -> dict[str, Any]:
            app = await self._discover(None)
            return await app.create_authorization_url(
                attempt.redirect_uri, state=attempt.state, nonce=attempt.nonce, code_verifier=attempt.verifier, **prompt
            )

        with _explained():
            return str(self.network.run(ask(), _SECONDS)["url"])

    def redeem(self, attempt: Attempt, answer: Answer, secret: str | None, wanted: Collection[str]) -> list[Claims]:
        """The ID token's claims, then UserInfo's if any wanted one is missing: Okta, for one, keeps some there."""

        async def ask() -> list[Claims]:
            app = await self._discover(secret)
            code = _code_in(answer, app.server_metadata)
            token = await app.fetch_access_token(attempt.redirect_uri, code=code, code_verifier=attempt.verifier)
            if (claims := await app.parse_id_token(token, attempt.nonce)) is None:
                raise SignInDenied("It sent no ID token.")
            if claims["aud"] not in (self.client_id, [self.client_id]):  # OIDC Core, 3.1.3.7. Authlib allows others.
                raise SignInDenied("Its ID token is meant for another audience too.")
            if claims.keys() >= set(wanted) or "userinfo_endpoint" not in app.server_metadata:
                return [claims]
            return [claims, await app.userinfo(token={**token, "userinfo": claims})]  # which checks that `sub` agrees

        with _explained():
            return self.network.run(ask(), _SECONDS)

    async def _discover(self, secret: str | None) -> _App:
        _check_tls("issuer", self.issuer)
        app = _App(
            FrameworkIntegration("company"),
            client_id=self.client_id,
            client_secret=secret,
            issuer=self.issuer,
            server_metadata_url=f"{self.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": self.scopes, "code_challenge_method": "S256", **guarded(self.network.guard, MIB)},
        )
        metadata = await app.load_server_metadata()
        for name in _ENDPOINTS:
            if name in metadata:
                _check_tls(name, metadata[name])
        return app


def _check_tls(name: str, url: str) -> None:
    """The guard lets plain HTTP into a VPC, where whoever answered in the provider's place could be any user."""
    origin = urlsplit(origin_of(url) or "")
    if origin.scheme != "https" and origin.hostname not in _LOOPBACK:
        raise UpstreamError(f"Its {name} must be an https address.")


def _code_in(answer: Answer, metadata: Mapping[str, Any]) -> str:
    """Whose answer it is comes first, so that a stranger's error is not shown as the provider's (RFC 9207, 2.4)."""
    if answer.issuer not in (None, metadata["issuer"]):
        raise SignInDenied("This answer comes from another identity provider than the company's.")
    if answer.issuer is None and metadata.get("authorization_response_iss_parameter_supported"):
        raise SignInDenied("This answer does not name its issuer, though the company's provider always does.")
    if answer.error:
        raise SignInDenied(f"It said: {shorten(answer.error, 300)}")
    if answer.code is None:
        raise SignInDenied("It sent no code.")
    return answer.code


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        raise SignInDenied(str(error)) from None
    except TimeoutError:
        raise TimedOut("It did not answer in time.") from None
    except httpx2.HTTPStatusError as error:
        raise UpstreamError(f"It answered HTTP {error.response.status_code} at {error.request.url.path}.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise UpstreamError(network_fault(error)) from None
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError):  # Authlib takes any answer on trust
        raise UpstreamError("Its answer is not what OpenID Connect describes.") from None
