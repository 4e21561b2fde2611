"""OAuth clients, known from its registration (RFC 7591), or from the metadata document that its id points to."""

import hmac
import re
import secrets
import time
from collections.abc import Mapping
from typing import Literal, TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, Field, ValidationError

from toolbay.domain.clients import Client
from toolbay.domain.errors import BadRequest
from toolbay.domain.ids import digest
from toolbay.domain.limits import KIB
from toolbay.domain.site import origin_of
from toolbay.services.gateway import Gateway
from toolbay.services.oauth_server import redirects
from toolbay.services.oauth_server.protocol import ErrorCode, OAuthRefusal
from toolbay.storage.ports import Put
from toolbay.storage.sign_in_layout import client_slot
from toolbay.upstream.errors import UpstreamError, shorten

AuthMethod = Literal["none", "client_secret_basic", "client_secret_post"]

_DAY = 24 * 3600
_UNUSED_SECONDS = 7 * _DAY
_USED_SECONDS = 365 * _DAY  # after its latest grant. Many clients never notice that they must register again.
_METADATA_BYTES = 16 * KIB
_FETCH_SECONDS = 5
_NAME_CHARACTERS = 100


class _Metadata(BaseModel):
    """Not the SDK's model, which rewrites redirect URIs and fails a client for fields that nothing here reads."""

    redirect_uris: tuple[str, ...] = Field(min_length=1, max_length=20)
    client_name: str | None = None
    grant_types: list[str] | None = None
    response_types: list[str] | None = None


class _Registration(_Metadata):
    token_endpoint_auth_method: AuthMethod | None = None


class _Document(_Metadata):
    client_id: str
    client_name: str
    token_endpoint_auth_method: str | None = None
    token_endpoint_auth_methods_supported: list[str] = []  # ChatGPT prefers a private key, and lists "none" here
    client_secret: object = None
    client_secret_expires_at: object = None


M = TypeVar("M", bound=_Metadata)


def register(gateway: Gateway, body: bytes) -> tuple[Client, AuthMethod, str | None]:
    """Register a client. Its secret is returned, and only its hash is stored."""
    metadata = _parse(_Registration, body)
    method = metadata.token_endpoint_auth_method or "client_secret_basic"
    secret = None if method == "none" else secrets.token_hex(32)
    client = _client(secrets.token_hex(16), metadata, secret and digest(secret.encode()))
    if not any(redirects.is_usable(uri, gateway.settings.app_schemes) for uri in client.redirect_uris):
        raise OAuthRefusal("invalid_redirect_uri", redirects.SCHEME_NOT_ALLOWED)
    gateway.records.commit(client_slot(client.id).create(client, expires_at=time.time() + _UNUSED_SECONDS))
    return client, method, secret


def find(gateway: Gateway, client_id: str) -> Client:
    """Find a client. This may fetch a URL, so call it only for someone who has signed in."""
    if client := gateway.records.value(client_slot(client_id)):
        return client
    if host_of(client_id):
        return _fetch(gateway, client_id)
    raise _unknown()


def authenticate(gateway: Gateway, client_id: str, secret: str | None) -> None:
    """A client with a document is public, so its grants go on working while the document's host is down."""
    if host_of(client_id):
        if secret:
            raise OAuthRefusal("invalid_client", "A client with a metadata document has no secret. Send none.")
        return
    if (client := gateway.records.value(client_slot(client_id))) is None:
        raise _unknown()
    if client.secret_hash and not hmac.compare_digest(client.secret_hash, digest((secret or "").encode())):
        raise OAuthRefusal("invalid_client", "The client's secret is wrong or missing.")


def keep(gateway: Gateway, client_id: str, grant_ends_at: float) -> list[Put]:
    """The write that saves a registration from expiring, now that it is in use."""
    slot = client_slot(client_id)
    client = None if host_of(client_id) else gateway.records.value(slot)
    return [slot.put(client, expires_at=grant_ends_at + _USED_SECONDS)] if client else []


def host_of(client_id: str) -> str | None:
    """The host that publishes a client's metadata, if its id is a URL that a metadata document may have."""
    if not (origin_of(client_id) or "").startswith("https://") or "#" in client_id:
        return None
    parts = urlsplit(client_id)
    return None if parts.path in ("", "/") or {".", ".."} & set(unquote(parts.path).split("/")) else parts.hostname


def _unknown() -> OAuthRefusal:
    return OAuthRefusal(
        "invalid_client",
        "This client is not registered, or its registration has expired. "
        "Remove the gateway from the client, and add it again.",
    )


def _fetch(gateway: Gateway, url: str) -> Client:
    try:
        gateway.upstreams.network.guard.check_url(url)
        response = gateway.upstreams.network.fetch(url, most_bytes=_METADATA_BYTES, timeout=_FETCH_SECONDS)
        if response.status_code != 200:
            raise BadRequest(f"Its server answered HTTP {response.status_code}, not 200.")
        client = _read_document(url, response.content)
    except (BadRequest, UpstreamError) as error:
        raise OAuthRefusal("invalid_client", f"The client's metadata document cannot be used. {error}") from None
    if seconds := _seconds_fresh(response.headers):
        gateway.records.commit(client_slot(url).put(client, expires_at=time.time() + seconds))
    return client


def _read_document(url: str, body: bytes) -> Client:
    document = _parse(_Document, body)
    if document.client_id != url:
        raise BadRequest("Its client_id is not its own URL.")
    methods = [*filter(None, [document.token_endpoint_auth_method, *document.token_endpoint_auth_methods_supported])]
    if methods and "none" not in methods:
        raise BadRequest("It must allow the token_endpoint_auth_method none.")
    if any(name.startswith("client_secret") for name in (*methods, *document.model_dump(exclude_none=True))):
        raise BadRequest("Anyone can read it, so it may have no client secret, and no method that needs one.")
    return _client(url, document, None)


def _seconds_fresh(headers: Mapping[str, str]) -> int:
    directives = headers.get("cache-control", "").lower()
    max_age = re.search(r"\bmax-age=([0-9]{1,10})", directives)
    if not max_age or re.search("no-store|no-cache", directives):
        return 0
    age = re.match("[0-9]{1,10}", headers.get("age", ""))
    return max(0, min(int(max_age[1]) - int(age[0] if age else 0), _DAY))


def _parse(model: type[M], body: bytes) -> M:
    if len(body) > _METADATA_BYTES:
        raise OAuthRefusal(
            "invalid_client_metadata", f"A client's metadata may take at most {_METADATA_BYTES // KIB} KiB."
        )
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        fault = error.errors()[0]
        field = fault["loc"][0] if fault["loc"] else "The metadata"
        code: ErrorCode = "invalid_redirect_uri" if field == "redirect_uris" else "invalid_client_metadata"
        raise OAuthRefusal(code, f"{field}: {fault['msg']}.") from None


def _client(client_id: str, metadata: _Metadata, secret_hash: str | None) -> Client:
    if metadata.grant_types and "authorization_code" not in metadata.grant_types:
        raise OAuthRefusal("invalid_client_metadata", "grant_types must include authorization_code.")
    if metadata.response_types and "code" not in metadata.response_types:
        raise OAuthRefusal("invalid_client_metadata", "response_types must include code.")
    for position, uri in enumerate(metadata.redirect_uris):
        if not redirects.is_well_formed(uri):
            raise OAuthRefusal(
                "invalid_redirect_uri",
                f"redirect_uris[{position}] must use https, http on loopback or an app's own scheme, "
                "with no fragment and at most 1,000 characters.",
            )
    name = shorten(metadata.client_name or "", _NAME_CHARACTERS) or "Unnamed client"
    return Client(client_id, name, metadata.redirect_uris, secret_hash)
