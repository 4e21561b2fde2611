"""Exchanging a code, refreshing and revoking.

A refresh token is its grant's own token, a dot, and a secret that works for a minute from its first use. The first part
proves that the token was really issued, so a second part that no longer works means that it may have been stolen.

The minute is for terminals that share a token and refresh at once. Each gets a new token of its own: a shared one would
end the grant when they next refreshed at different times.
"""

import hmac
import re
import secrets
import time
from dataclasses import dataclass, field, replace
from typing import TypeVar

from authlib.oauth2.rfc7636 import create_s256_code_challenge

from toolbay.domain.activity import Action
from toolbay.domain.clients import Consent, Rotation
from toolbay.domain.errors import Unauthorized
from toolbay.domain.ids import digest
from toolbay.domain.keys import Caller, Key, KeyKind
from toolbay.domain.times import DAY
from toolbay.services import activity
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.services.identity.keys import Minted, derive
from toolbay.services.oauth_server import clients
from toolbay.services.oauth_server.protocol import OAuthRefusal, Parameters
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Put
from toolbay.storage.records import Shelf, Stored, retry_races
from toolbay.storage.sign_in_layout import consents, earlier_refresh_tokens, rotations

R = TypeVar("R", Consent, Rotation)

_ACCESS_SECONDS = 3600
_IDLE_SECONDS = 14 * DAY
_REUSE_SECONDS = 60
_VERIFIER = re.compile(r"[\w.~-]{43,128}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Issued:
    access: Minted
    refresh_token: str = field(repr=False)


@retry_races
def exchange(gateway: Gateway, client_id: str, parameters: Parameters) -> Issued:
    code, verifier = parameters.require("code"), parameters.require("code_verifier")
    caller, stored = _presented_key(gateway, code, "code")
    key = stored.value
    beside = _issued_to(gateway, client_id, consents(caller.project_id), key.id)
    consent = beside.value
    if not (
        _VERIFIER.fullmatch(verifier) and hmac.compare_digest(create_s256_code_challenge(verifier), consent.challenge)
    ):
        raise OAuthRefusal("invalid_grant", "code_verifier does not match the code_challenge.")
    if parameters.get("redirect_uri") not in (None, consent.redirect_uri):  # OAuth 2.1 clients leave it out
        raise OAuthRefusal("invalid_grant", "redirect_uri is not the one that the code was sent to.")
    if consent.grant_id:  # checked last, so that someone who only saw the code cannot end the grant
        _end(gateway, caller, consent.grant_id, "client.reuse")
        raise OAuthRefusal("invalid_grant", "This code was used before, so its grant has ended. Sign in again.")
    grant = derive(caller, "grant", name=key.name, parents=key.parents, expires_at=consent.ends_at)
    issued, rotation = _issue(caller, grant.key, grant.token.text, client_id)
    gateway.records.commit(
        stored.unchanged(),
        beside.replace(replace(consent, grant_id=grant.key.id), expires_at=key.expires_at),
        rotations(caller.project_id)[grant.key.id].create(rotation, expires_at=consent.ends_at),
        Layout(caller.project_id).keys()[grant.key.id].create(grant.key, expires_at=_kept_until(grant.key)),
        *issued.access.writes,
        *clients.keep(gateway, client_id, consent.ends_at),
    )
    return issued


@retry_races
def refresh(gateway: Gateway, client_id: str, parameters: Parameters) -> Issued:
    grant_token, _, secret = parameters.require("refresh_token").partition(".")
    caller, stored = _presented_key(gateway, grant_token, "grant")
    grant = stored.value
    beside = _issued_to(gateway, client_id, rotations(caller.project_id), grant.id)
    if not (spent := _spend(gateway, caller, grant, beside.value, digest(secret.encode()))):
        _end(gateway, caller, grant.id, "client.reuse")
        raise OAuthRefusal(
            "invalid_grant", "This refresh token was used before, so its grant has ended. Sign in again."
        )
    issued, rotation = _issue(caller, grant, grant_token, client_id, read_only=parameters.asks_only_to_read)
    rotated = beside.replace(rotation, expires_at=grant.expires_at)
    gateway.records.commit(stored.replace(grant, expires_at=_kept_until(grant)), rotated, *spent, *issued.access.writes)
    return issued


@retry_races
def revoke(gateway: Gateway, client_id: str, token: str) -> None:
    """A refresh token takes its grant with it. A token that is dead already is no error (RFC 7009, 2.2)."""
    try:
        caller, stored = _presented_key(gateway, token.partition(".")[0], "grant", "access")
    except OAuthRefusal:
        return
    key = stored.value
    grant_id = key.id if key.kind == "grant" else key.parents[0]
    _issued_to(gateway, client_id, rotations(caller.project_id), grant_id)
    _end(gateway, caller, key.id, "key.revoke")


def _spend(gateway: Gateway, caller: Caller, grant: Key, rotation: Rotation, secret_hash: str) -> list[Put]:
    """The writes that record a refresh token's use, or none if it no longer works.

    They need no condition, as they are committed with the rotation, which every refresh changes.
    """
    earlier, now = earlier_refresh_tokens(caller.project_id, grant.id), time.time()
    if hmac.compare_digest(secret_hash, rotation.secret_hash):
        ends = {secret_hash: now + _REUSE_SECONDS}
    elif now < (end := gateway.records.value(earlier[secret_hash]) or 0):
        # The newest token is unused, and another terminal holds it.
        ends = {secret_hash: min(end, now + _REUSE_SECONDS), rotation.secret_hash: grant.expires_at or now}
    else:
        return []
    return [earlier[each].put(until, expires_at=until) for each, until in ends.items()]


def _presented_key(gateway: Gateway, token: str, *kinds: KeyKind) -> tuple[Caller, Stored[Key]]:
    try:
        caller = authentication.identify(gateway, token, kinds=kinds)
    except Unauthorized:
        raise _invalid_grant() from None
    if (stored := authentication.stored_key(gateway, caller)) is None:
        raise _invalid_grant()
    return caller, stored


def _issued_to(gateway: Gateway, client_id: str, shelf: Shelf[R], key_id: str) -> Stored[R]:
    if (stored := gateway.records.get(shelf[key_id])) is None:
        raise _invalid_grant()
    if stored.value.client_id != client_id:
        raise OAuthRefusal("invalid_grant", "This code or token was issued to another client.")
    return stored


def _invalid_grant() -> OAuthRefusal:
    return OAuthRefusal("invalid_grant", "This code or token is unknown, expired or revoked. Sign in again.")


def _kept_until(grant: Key) -> float:
    """A grant that nobody refreshes ends early (RFC 9700, 4.14.2)."""
    return grant.cap_expiry(time.time() + _IDLE_SECONDS)


def _issue(
    caller: Caller, grant: Key, grant_token: str, client_id: str, *, read_only: bool = False
) -> tuple[Issued, Rotation]:
    expires_at = grant.cap_expiry(time.time() + _ACCESS_SECONDS)
    parents = grant.id, *grant.parents
    access = derive(caller, "access", name=grant.name, parents=parents, read_only=read_only, expires_at=expires_at)
    secret = secrets.token_hex(24)
    return Issued(access, f"{grant_token}.{secret}"), Rotation(client_id, digest(secret.encode()))


def _end(gateway: Gateway, caller: Caller, key_id: str, action: Action) -> None:
    ended = Layout(caller.project_id).keys()[key_id].delete()
    gateway.records.commit(ended, *activity.entry(caller, action, subject=key_id, owner=caller.user))
