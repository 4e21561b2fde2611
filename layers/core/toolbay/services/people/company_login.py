"""Signing in to the dashboard at the company's identity provider, which says who the person is and in which groups."""

import hmac
import logging
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from toolbay.domain.errors import NotFound, ToolbayError, Unauthorized, Unavailable
from toolbay.domain.keys import Caller
from toolbay.domain.site import Site
from toolbay.services import activity
from toolbay.services.gateway import Gateway
from toolbay.services.identity.keys import Minted, mint
from toolbay.services.oauth_server.protocol import Parameters
from toolbay.services.people import claims, groups
from toolbay.services.people.sessions import SESSION_SECONDS
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races
from toolbay.storage.sign_in_layout import attempt_slot
from toolbay.upstream.errors import SignInDenied, UpstreamError
from toolbay.upstream.oauth.oidc_client import Answer, Attempt, IdentityProvider

logger = logging.getLogger(__name__)

CALLBACK = "/oidc/callback"
ATTEMPT_SECONDS = 15 * 60


def begin(gateway: Gateway, site: Site, browser_secret: str, onward: str, *, fresh_login: bool = False) -> str:
    """Return the provider's sign-in URL. Only the browser with the secret can finish, and then goes to `onward`."""
    provider = _provider(gateway)
    if gateway.records.get(Layout(str(gateway.settings.oidc_project)).project) is None:
        raise ToolbayError("Company sign-in is set to lead to a project that does not exist. Tell an admin.")
    attempt = _attempt(site, browser_secret, secrets.token_hex(16))
    with _provider_errors():
        url = provider.authorization_url(attempt, fresh_login=fresh_login)
    gateway.records.commit(attempt_slot(attempt.nonce).create(onward, expires_at=time.time() + ATTEMPT_SECONDS))
    return url


def resume(gateway: Gateway, site: Site, browser_secret: str, query: Parameters) -> tuple[Attempt, str]:
    """Use up the attempt that a callback belongs to. Also gives where the person was going."""
    _provider(gateway)
    attempt = _attempt(site, browser_secret, query.require("state"))
    return attempt, _use_up(gateway, attempt)


def finish(gateway: Gateway, attempt: Attempt, query: Parameters, client_secret: str | None) -> Minted:
    """Gives the new session."""
    provider, settings = _provider(gateway), gateway.settings
    error = query.get("error") and (query.get("error_description") or query.get("error"))
    answer = Answer(query.get("iss"), error, query.get("code"))
    with _provider_errors():
        sources = provider.redeem(attempt, answer, client_secret, claims.wanted(settings))
    caller = Caller(str(settings.oidc_project), claims.user_in(settings, sources), claims.role_in(settings, sources))
    return _open_session(gateway, caller, claims.groups_in(settings, sources))


@retry_races
def _open_session(gateway: Gateway, caller: Caller, claimed_groups: Sequence[str]) -> Minted:
    session = mint(
        caller.project_id,
        caller.user,
        caller.role,
        kind="session",
        expires_at=time.time() + SESSION_SECONDS,
        makes_keys=True,
        vouched_days=gateway.settings.grant_days,
    )
    membership = groups.replace_claims(gateway, caller.project_id, caller.user, claimed_groups)
    gateway.records.commit(*session.writes, *membership, *activity.entry(caller, "session.open"))
    return session


def _provider(gateway: Gateway) -> IdentityProvider:
    settings = gateway.settings
    if settings.oidc_issuer is None:
        raise NotFound("This gateway has no company sign-in. Sign in with a key or a link.")
    return IdentityProvider(
        gateway.upstreams.network, settings.oidc_issuer, settings.oidc_client_id, settings.oidc_scopes
    )


def _attempt(site: Site, browser_secret: str, state: str) -> Attempt:
    """Derive the nonce and verifier, so that the table holds no secret and one cookie serves several tabs."""
    nonce, verifier = (
        hmac.new(browser_secret.encode(), f"{purpose} {state}".encode(), "sha256").hexdigest()
        for purpose in ("nonce", "verifier")
    )
    return Attempt(site.url + CALLBACK, state, nonce, verifier)


@retry_races
def _use_up(gateway: Gateway, attempt: Attempt) -> str:
    if (stored := gateway.records.get(attempt_slot(attempt.nonce))) is None:
        raise Unauthorized("This sign-in is over, has expired or began in another browser. Start again.")
    gateway.records.commit(stored.delete())
    return stored.value


@contextmanager
def _provider_errors() -> Iterator[None]:
    try:
        yield
    except SignInDenied as error:
        logger.warning("A company sign-in was refused: %s", error)
        raise Unauthorized(f"Signing in at the identity provider failed. {error}") from None
    except UpstreamError as error:
        logger.warning("The identity provider cannot be used: %s", error)
        raise Unavailable(f"The identity provider cannot be used. {error}") from None
