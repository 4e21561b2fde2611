"""Registering, and getting and revoking tokens."""

import time
from base64 import b64decode
from urllib.parse import unquote_plus

from mcp.shared.auth import OAuthToken
from pydantic import BaseModel

from toolbay.domain.limits import KIB
from toolbay.services.oauth_server import clients, tokens
from toolbay.services.oauth_server.client_metadata import AuthMethod
from toolbay.services.oauth_server.protocol import OAuthRefusal, Parameters, scope_of
from toolbay.web.api import Api
from toolbay.web.authorization.answers import client_route
from toolbay.web.requests import HttpRequest

api = Api()

_FORM_BYTES = 16 * KIB
_GRANT_TYPES = {"authorization_code": tokens.exchange, "refresh_token": tokens.refresh}


class Registered(BaseModel):
    client_id: str
    client_id_issued_at: int
    client_secret: str | None
    client_secret_expires_at: int | None
    client_name: str
    redirect_uris: tuple[str, ...]
    token_endpoint_auth_method: AuthMethod
    grant_types: tuple[str, ...] = tuple(_GRANT_TYPES)
    response_types: tuple[str, ...] = ("code",)


@client_route(api, "POST", "/oauth/register", "oauth.register", 201)
def register(visit: HttpRequest) -> Registered:
    client, method, secret = clients.register(visit.gateway, visit.body())
    return Registered(
        client_id=client.id,
        client_id_issued_at=int(time.time()),
        client_secret=secret,
        client_secret_expires_at=0 if secret else None,
        client_name=client.name,
        redirect_uris=client.redirect_uris,
        token_endpoint_auth_method=method,
    )


@client_route(api, "POST", "/oauth/token", "oauth.token")
def get_token(visit: HttpRequest) -> OAuthToken:
    form = _form(visit)
    if (grant := _GRANT_TYPES.get(form.require("grant_type"))) is None:
        raise OAuthRefusal("unsupported_grant_type", "grant_type must be authorization_code or refresh_token.")
    client_id = _authenticate(visit, form)
    form.check_resources(visit.site)
    issued = grant(visit.gateway, client_id, form)
    key = issued.access.key
    return OAuthToken(
        access_token=issued.access.token.text,
        expires_in=round((key.expires_at or 0) - key.created_at),
        scope=scope_of(read_only=key.read_only),
        refresh_token=issued.refresh_token,
    )


@client_route(api, "POST", "/oauth/revoke", "oauth.revoke")
def revoke_token(visit: HttpRequest) -> None:
    form = _form(visit)
    tokens.revoke(visit.gateway, _authenticate(visit, form), form.require("token"))


def _form(visit: HttpRequest) -> Parameters:
    if not (visit.header("content-type") or "").lower().startswith("application/x-www-form-urlencoded"):
        raise OAuthRefusal("invalid_request", "Content-Type must be application/x-www-form-urlencoded.")
    if len(body := visit.body()) > _FORM_BYTES:
        raise OAuthRefusal("invalid_request", f"The form may take at most {_FORM_BYTES // KIB} KiB.")
    return Parameters(body.decode(errors="replace"))


def _authenticate(visit: HttpRequest, form: Parameters) -> str:
    """Gives the client's id. A secret counts in either place, as clients mix up the one that they registered."""
    client_id, secret = form.get("client_id"), form.get("client_secret")
    if basic := _basic_credentials(visit):
        if client_id not in (None, basic[0]) or secret not in (None, basic[1]):
            raise OAuthRefusal("invalid_request", "The Authorization header and the form disagree about the client.")
        client_id, secret = basic
    if not client_id:
        raise OAuthRefusal("invalid_client", "client_id is missing.")
    clients.authenticate(visit.gateway, client_id, secret)
    return client_id


def _basic_credentials(visit: HttpRequest) -> tuple[str, str] | None:
    scheme, _, encoded = (visit.header("authorization") or "").partition(" ")
    if scheme.lower() != "basic":
        return None
    try:
        client_id, _, secret = b64decode(encoded).decode().partition(":")
    except ValueError:
        raise OAuthRefusal("invalid_client", "The Authorization header is not valid Basic credentials.") from None
    return unquote_plus(client_id), unquote_plus(secret)
