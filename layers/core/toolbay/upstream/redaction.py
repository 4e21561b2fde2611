"""Takes an account's secrets out of what its server says, as servers quote a credential when they complain of it."""

import json
import re
from base64 import b64decode
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, urlsplit

from toolbay.upstream.targets import Target

_MARK = "[redacted]"
_SHORTEST = 6  # anything shorter is a setting such as DEBUG=true, and would match ordinary words
_LONG_SECRET = 16
_GAP = "\ud800"  # stands for the mark until the end, so that no secret is found inside a mark; no parsed text holds it
_MOST_ADDED = 16
_MOST_STEPS = 4_000_000_000  # characters searched: 32 MiB for each of 100 spellings
_STEPS_PER_SEARCH = 40

# These values, and the names of fields, give JSON its meaning. A setting in the environment or the URL may equal one.
_STRUCTURE = ("type", "enum", "const", "required")
_NO_SECRETS = ("accept", "content-type", "user-agent")


class Redactor:
    def __init__(self, target: Target) -> None:
        url = urlsplit(target.connector.url or "")
        in_path = [segment for segment in url.path.split("/") if len(segment) >= _LONG_SECRET]
        in_query = [
            value
            for each in (url.query, urlsplit(target.connector.document_url or "").query)
            for _, value in parse_qsl(each)
        ]
        self._credentials = [
            *in_query,
            *(value for name, value in target.secrets.items() if name.lower() not in _NO_SECRETS),
        ]
        self._given, self._query = {*self._credentials, url.query, *in_path}, target.query
        self._authorization = [value for name, value in target.secrets.items() if name.lower() == "authorization"]
        self._added: tuple[str, ...] = ()  # replaced whole, as another thread may be reading it
        self._made: dict[bool, tuple[tuple[str, ...], list[str]]] = {}

    def add(self, secret: str) -> None:
        """Only the latest are kept, as a connection can outlive any number of access tokens."""
        if secret not in self._given and secret not in self._added:
            self._added = (*self._added, secret)[-_MOST_ADDED:]

    def __call__(self, value: Any) -> Any:
        """Redacts an error: a text, or any JSON value. Lists and objects are changed in place, as they may be huge."""
        forms = self._forms()
        return _Pass(forms, in_structure=_long(forms)).over(value) if forms else value

    def answer(self, text: str) -> str:
        """Redacts an API's success. Its links repeat the whole query, but a short value or a user's name is data."""
        for name, value in self._query.items():
            for spelling in _spellings(value):
                text = text.replace(f"{name}={spelling}", f"{name}={_MARK}")
        redacted: str = _Pass(_long(self._forms(in_success=True)), in_structure=[]).over(text)
        return redacted

    def definition(self, tool: Any) -> Any:
        """Redacts a tool, whose structure loses only what is surely a credential, as it breaks if that changes."""
        forms = _long(self._forms())
        return (
            _Pass(forms, in_structure=_long(_forms_of([*self._authorization, *self._added]))).over(tool)
            if forms
            else tool
        )

    def _forms(self, *, in_success: bool = False) -> list[str]:
        """Every spelling of every secret, the longest first. Made when first needed, which most calls never do."""
        made, added = self._made.get(in_success), self._added
        if made is None or made[0] is not added:
            secrets = [*(self._credentials if in_success else self._given), *added]
            made = self._made[in_success] = added, _forms_of(secrets, with_user_names=not in_success)
        return made[1]


class _Pass:
    """One value's redaction. Text that is left when its steps run out is withheld whole."""

    def __init__(self, secrets: list[str], in_structure: list[str]) -> None:
        self._secrets, self._in_structure, self._steps_left = secrets, in_structure, _MOST_STEPS

    def over(self, value: Any, *, is_structure: bool = False) -> Any:
        if isinstance(value, str):
            return self._text(value, self._in_structure if is_structure else self._secrets)
        if isinstance(value, list):
            for position, item in enumerate(value):
                value[position] = self.over(item, is_structure=is_structure)
        elif isinstance(value, dict):
            for name, item in value.items():
                value[name] = self.over(
                    item, is_structure=is_structure or (name in _STRUCTURE and not isinstance(item, dict))
                )
            for name in [name for name in value if self._text(name, self._in_structure) != name]:
                value[self._text(name, self._in_structure)] = value.pop(name)
        return value

    def _text(self, text: str, secrets: list[str]) -> str:
        if not secrets or len(text) < len(secrets[-1]):
            return text
        self._steps_left -= len(secrets) * (len(text) + _STEPS_PER_SEARCH)
        if self._steps_left < 0:
            return _MARK
        for secret in secrets:
            text = text.replace(secret, _GAP)
        return text.replace(_GAP, _MARK)


def _forms_of(secrets: list[str], *, with_user_names: bool = True) -> list[str]:
    parts = {part for secret in secrets for part in _parts(secret, with_user_names)}
    return sorted({form for part in parts for form in _spellings(part)}, key=len, reverse=True)


def _long(forms: list[str]) -> list[str]:
    return [form for form in forms if len(form) >= _LONG_SECRET]


def _parts(secret: str, with_user_names: bool) -> list[str]:
    """A server may quote the token alone, one cookie of several, or the password of a URL or of Basic auth."""
    scheme, _, token = secret.partition(" ")
    parts = [secret, token.strip(), *(pair.partition("=")[2].strip('" ') for pair in secret.split(";"))]
    with suppress(ValueError):
        parts.append(urlsplit(secret).password or "")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = b64decode(token).decode().partition(":")
            is_the_key = len(password) < _SHORTEST  # as at Stripe
            parts += [password, user] if with_user_names or is_the_key else [password]
    return [part for part in parts if len(part) >= _SHORTEST]


def _spellings(secret: str) -> set[str]:
    """Servers differ in whether they escape a slash, how they write a space, and the case of their hex digits."""
    in_urls = {escape(secret, safe, errors="replace") for escape in (quote, quote_plus) for safe in ("", "/")}
    in_urls |= {re.sub(r"%..", lambda escape: escape[0].lower(), each) for each in in_urls}
    in_json = json.dumps(secret)[1:-1]
    return {secret, *in_urls, in_json, in_json.replace("/", "\\/")}
