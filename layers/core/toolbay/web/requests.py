"""An HTTP request, as API Gateway's event carries it, and who sent it."""

import gzip
import io
import zlib
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl
from uuid import UUID

from toolbay.domain import limits
from toolbay.domain.errors import BadRequest, Forbidden, PayloadTooLarge, Unauthorized
from toolbay.domain.json_objects import json_object
from toolbay.domain.keys import Caller
from toolbay.domain.limits import USER_CHARACTERS
from toolbay.domain.site import Site
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication

Event = dict[str, Any]


@dataclass(frozen=True, slots=True)
class HttpRequest:
    """A request as it came, without its authenticated caller."""

    event: Event
    gateway: Gateway

    def header(self, name: str) -> str | None:
        """API Gateway gives names in lower case."""
        value: str | None = self.event.get("headers", {}).get(name)
        return value

    @property
    def site(self) -> Site:
        if url := self.gateway.settings.public_url:
            return Site(url)
        host = self.header("host") or self.event["requestContext"]["domainName"]
        return Site(f"{self.header('x-forwarded-proto') or 'https'}://{host}")

    def query(self) -> dict[str, str]:
        """From the raw string, as the parsed one cannot tell a comma in the text from a repeated parameter."""
        parameters: dict[str, str] = {}
        for name, value in parse_qsl(self.event.get("rawQueryString") or "", keep_blank_values=True):
            parameters[name] = f"{parameters[name]},{value}" if name in parameters else value
        return parameters

    def body(self) -> bytes:
        text: str = self.event.get("body") or ""
        data = b64decode(text) if self.event.get("isBase64Encoded") else text.encode()
        if len(data) > limits.REQUEST_BYTES:
            raise PayloadTooLarge(
                f"A request may take at most {limits.REQUEST_BYTES // limits.MIB} MiB. "
                "Send less, or send it with Content-Encoding: gzip and Content-Type: application/gzip."
            )
        encoding = (self.header("content-encoding") or "identity").lower()
        if encoding not in ("identity", "gzip"):
            raise BadRequest("Content-Encoding must be gzip, or left out.")
        if encoding == "gzip" and not self.event.get("isBase64Encoded"):
            raise BadRequest("API Gateway took the gzip for text. Send it with Content-Type: application/gzip.")
        return _unzip(data) if encoding == "gzip" else data

    def json(self) -> dict[str, Any]:
        return json_object(self.body(), "The body")

    def identify(self, *, public_project: object = None) -> Caller:
        """With no key, `public_project` may name a project that is open to strangers."""
        scheme, _, token = (self.header("authorization") or "").strip().partition(" ")
        if not scheme and public_project is not None:
            return authentication.stranger(self.gateway, _project_id(public_project))
        if scheme.lower() != "bearer":
            raise Unauthorized(authentication.NO_KEY)
        user = self.header("toolbay-user")
        if user is not None and not (0 < len(user) <= USER_CHARACTERS and user.isprintable()):
            raise BadRequest(f"Toolbay-User must name a user in 1 to {USER_CHARACTERS} characters.")
        return authentication.identify(self.gateway, token.strip(), acting_as=user)


@dataclass(frozen=True, slots=True)
class Request(HttpRequest):
    caller: Caller
    resumes: str | None = None  # the stored call that an MCP client has come back to, in place of making it again
    meta: Mapping[str, Any] = field(default_factory=dict)  # an MCP request's `_meta`


def check_project(caller: Caller, given: object) -> None:
    if given is not None and given != caller.project_id and _project_id(given) != caller.project_id:
        raise Forbidden("projectId is not this key's project. Leave it out, or use a key of that project.")


def _project_id(given: object) -> str:
    with suppress(ValueError):
        if (canonical := str(UUID(str(given)))) == str(given).lower():
            return canonical
    raise BadRequest("projectId must be a UUID, such as 3f2c1b1e-7a54-4c0e-9d57-2b6f0c1d8e90.")


def _unzip(data: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            unpacked = file.read(limits.UNPACKED_REQUEST_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise BadRequest("The body is not whole gzip, though Content-Encoding says so.") from None
    if len(unpacked) > limits.UNPACKED_REQUEST_BYTES:
        raise PayloadTooLarge(f"A request may unpack to at most {limits.UNPACKED_REQUEST_BYTES // limits.MIB} MiB.")
    # Parsed, `{}` takes thirty times its bytes. Real catalogs have one object or array in some 70 bytes.
    if unpacked.count(b"{") + unpacked.count(b"[") > limits.REQUEST_CONTAINERS:
        raise PayloadTooLarge(f"A request may hold at most {limits.REQUEST_CONTAINERS:,} objects and arrays.")
    return unpacked
