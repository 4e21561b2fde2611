"""Takes an account's secrets out of what its server says, as servers quote a credential when they complain of it."""

import json
from base64 import b64decode
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from toolbay.upstream.targets import Target

_MARK = "[redacted]"
_SHORTEST = 6  # anything shorter is a setting such as DEBUG=true, and would match ordinary words
LONG_SECRET = 16
_GAP = "\ud800"  # stands for the mark until the end, so that no secret is found inside a mark; no parsed text holds it
_MOST_ADDED = 16
_MOST_STEPS = 4_000_000_000  # characters searched: 32 MiB for each of 100 spellings
_STEPS_PER_SEARCH = 40

# A setting in the environment or the URL may equal one of these values, and a tool breaks if they change.
_STRUCTURE = ("type", "enum", "const", "required")


class Redactor:
    def __init__(self, target: Target) -> None:
        url = urlsplit(target.connector.url or "")
        in_path = [segment for segment in url.path.split("/") if len(segment) >= LONG_SECRET]
        self._given = {*target.secrets.values(), url.query, *(value for _, value in parse_qsl(url.query)), *in_path}
        self._added: tuple[str, ...] = ()  # replaced whole, as another thread may be reading it
        self._made: tuple[tuple[str, ...] | None, list[str]] = None, []

    def add(self, secret: str) -> None:
        """Only the latest are kept, as a connection can outlive any number of access tokens."""
        if secret not in self._given and secret not in self._added:
            self._added = (*self._added, secret)[-_MOST_ADDED:]

    def __call__(self, value: Any, shortest: int = _SHORTEST) -> Any:
        """Redacts a text, or any JSON value. Lists and objects are changed in place, as they may be huge."""
        secrets = [form for form in self._forms() if len(form) >= shortest]
        return _Pass(secrets).over(value) if secrets else value

    def _forms(self) -> list[str]:
        """Every spelling of every secret, the longest first. Made when first needed, which most calls never do."""
        added, forms = self._made
        if added is not self._added:
            added = self._added
            parts = {part for secret in (*self._given, *added) for part in _parts(secret)}
            forms = sorted({form for part in parts for form in _spellings(part)}, key=len, reverse=True)
            self._made = added, forms
        return forms


class _Pass:
    """One value's redaction. Text that is left when its steps run out is withheld whole."""

    def __init__(self, secrets: list[str]) -> None:
        self._secrets, self._steps_left = secrets, _MOST_STEPS

    def over(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text(value) if len(value) >= len(self._secrets[-1]) else value
        if isinstance(value, list):
            for position, item in enumerate(value):
                value[position] = self.over(item)
        elif isinstance(value, dict):
            for name, item in value.items():
                if name not in _STRUCTURE or isinstance(item, dict):
                    value[name] = self.over(item)
        return value

    def _text(self, text: str) -> str:
        self._steps_left -= len(self._secrets) * (len(text) + _STEPS_PER_SEARCH)
        if self._steps_left < 0:
            return _MARK
        for secret in self._secrets:
            text = text.replace(secret, _GAP)
        return text.replace(_GAP, _MARK)


def _parts(secret: str) -> list[str]:
    """A server may quote the token alone, one cookie of several, or the password of a URL or of Basic auth."""
    scheme, _, token = secret.partition(" ")
    parts = [secret, token.strip(), *(pair.partition("=")[2].strip('" ') for pair in secret.split(";"))]
    with suppress(ValueError):
        parts.append(urlsplit(secret).password or "")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            parts += b64decode(token).decode().split(":", 1)
    return [part for part in parts if len(part) >= _SHORTEST]


def _spellings(secret: str) -> set[str]:
    return {secret, quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1]}
