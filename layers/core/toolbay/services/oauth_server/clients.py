"""OAuth clients, each known from its registration (RFC 7591), or from the metadata document that its id points to."""

import hmac
import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from toolbay.domain.clients import Client
from toolbay.domain.errors import BadRequest
from toolbay.domain.ids import digest
from toolbay.domain.site import origin_of
from toolbay.domain.times import DAY
from toolbay.services.gateway import Gateway
from toolbay.services.oauth_server import redirects
from toolbay.services.oauth_server.client_metadata import METADATA_BYTES, AuthMethod, read_document, read_registration
from toolbay.services.oauth_server.protocol import OAuthRefusal
from toolbay.storage.ports import Put
from toolbay.storage.sign_in_layout import client_slot, last_document_slot
from toolbay.upstream.errors import UpstreamError

_UNUSED_SECONDS = 7 * DAY
_USED_SECONDS = 365 * DAY  # after its latest grant. Many clients never notice that they must register again.
_LAST_DOCUMENT_SECONDS = 365 * DAY
_FETCH_SECONDS = 5
_WITHDRAWN = (404, 410)


def register(gateway: Gateway, body: bytes) -> tuple[Client, AuthMethod, str | None]:
    """Register a client. Its secret is returned, and only its hash is stored."""
    client, method = read_registration(secrets.token_hex(16), body)
    secret = None if method == "none" else secrets.token_hex(32)
    client = replace(client, secret_hash=secret and digest(secret.encode()))
    if not any(redirects.is_usable(uri, gateway.settings.app_schemes) for uri in client.redirect_uris):
        raise OAuthRefusal("invalid_redirect_uri", redirects.SCHEME_NOT_ALLOWED)
    gateway.records.commit(client_slot(client.id).create(client, expires_at=time.time() + _UNUSED_SECONDS))
    return client, method, secret


def find(gateway: Gateway, client_id: str) -> Client:
    """Find a client. This may fetch a URL, so call it only for someone who has signed in."""
    if host_of(client_id) and gateway.settings.client_documents == "off":
        raise OAuthRefusal(
            "invalid_client",
            "This gateway does not read clients' metadata documents. "
            "Remove the gateway from the client and add it again, so that the client registers.",
        )
    if client := gateway.records.value(client_slot(client_id)):
        return client
    if host_of(client_id):
        return _from_document(gateway, client_id)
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


def _from_document(gateway: Gateway, url: str) -> Client:
    network, last_good = gateway.upstreams.network, last_document_slot(url)
    try:
        network.guard.check_url(url)
        response = network.fetch(url, most_bytes=METADATA_BYTES, timeout=_FETCH_SECONDS)
    except (BadRequest, UpstreamError) as error:
        return _last_good_copy(gateway, url, str(error))
    status = f"Its server answered HTTP {response.status_code}, not 200."
    if response.status_code not in (200, *_WITHDRAWN):  # some hosts answer 403 to every datacenter address
        return _last_good_copy(gateway, url, status)
    if response.status_code == 200 and response.content.lstrip().startswith(b"<"):  # others ask if you are human
        return _last_good_copy(gateway, url, "Its server answered with a web page.")
    try:
        if response.status_code in _WITHDRAWN:
            raise BadRequest(status)
        client = read_document(url, response.content)
    except BadRequest as error:
        gateway.records.commit(last_good.delete())  # or an outage would bring back what its publisher has taken away
        raise OAuthRefusal("invalid_client", f"The client's metadata document cannot be used. {error}") from None
    writes = [last_good.put(client, expires_at=time.time() + _LAST_DOCUMENT_SECONDS)]
    if seconds := _seconds_fresh(response.headers):
        writes.append(client_slot(url).put(client, expires_at=time.time() + seconds))
    gateway.records.commit(*writes)
    return client


def _last_good_copy(gateway: Gateway, url: str, cause: str) -> Client:
    if client := gateway.records.value(last_document_slot(url)):
        return client
    raise OAuthRefusal(
        "invalid_client",
        f"The client's metadata document cannot be fetched. {cause} If this lasts, the gateway's operator can set "
        "TOOLBAY_CLIENT_DOCUMENTS (on AWS, ClientDocuments) to off, so that clients register instead.",
    )


def _seconds_fresh(headers: Mapping[str, str]) -> int:
    directives = headers.get("cache-control", "").lower()
    max_age = re.search(r"\bmax-age=([0-9]{1,10})", directives)
    if not max_age or re.search("no-store|no-cache", directives):
        return 0
    age = re.match("[0-9]{1,10}", headers.get("age", ""))
    return max(0, min(int(max_age[1]) - int(age[0] if age else 0), DAY))
