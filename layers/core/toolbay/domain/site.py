"""The addresses on this gateway that answers point to."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

_NOT_IN_A_FILE_NAME = re.compile("[^a-z0-9-]+")


@dataclass(frozen=True, slots=True)
class Site:
    url: str  # with no slash at its end

    def connect(self, key: str) -> str:
        return f"{self.url}/dashboard/connectors/{key}"

    def icon(self, provider_id: str) -> str:
        return f"{self.url}/icons/{_NOT_IN_A_FILE_NAME.sub('-', provider_id.lower())}.svg"

    def result(self, result_id: str) -> str:
        return f"{self.url}/v1/results/{result_id}"

    def call(self, call_id: str) -> str:
        return f"{self.url}/dashboard/calls/{call_id}"

    def oauth_callback(self, issuer_hash: str) -> str:
        """Each authorization server has its own, so that one cannot pass off another's code as its own."""
        return f"{self.url}/dashboard/oauth/{issuer_hash}/callback"

    @property
    def oauth_client(self) -> str:
        return f"{self.url}/dashboard/oauth/client.json"

    def sign_in(self, token: str) -> str:
        return f"{self.url}/dashboard/link?token={token}"


def origin_of(url: str) -> str | None:
    """As a browser would send it. None for anything but a plain http(s) URL that every parser reads alike."""
    if not (url.isascii() and url.isprintable()) or " " in url or "\\" in url:
        return None
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    usual_port = {"http": 80, "https": 443}.get(parts.scheme)
    if usual_port is None or not parts.hostname or "@" in parts.netloc:
        return None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{host}" + ("" if port in (None, usual_port) else f":{port}")


def server_address(url: str) -> tuple[str, str]:
    """Equal for the usual spellings of one server's URL, and whatever its query."""
    parts = urlsplit(url)
    return origin_of(f"{parts.scheme}://{parts.netloc}") or parts.netloc, parts.path.rstrip("/")
