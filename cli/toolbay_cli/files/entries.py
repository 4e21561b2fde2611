"""What a file says of each server, whatever its format."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from toolbay.domain.connectors import Auth, Command, CredentialHint
from toolbay.domain.errors import BadRequest
from toolbay.domain.headers import clean_credential
from toolbay.domain.ids import short_hash
from toolbay.domain.names import RESERVED_KEYS

_KEY_LENGTH = 64
_HASH_LENGTH = 6


@dataclass(frozen=True, slots=True)
class Remote:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    uses_oauth: bool | None = None  # None when the file does not say

    def __post_init__(self) -> None:
        if not self.url.lower().startswith(("http://", "https://")):  # clients also know ws:, unix: and pipe:
            raise BadRequest("Its URL must begin with https:// or http://.")
        if sent := {name: value for name, value in self.headers.items() if value}:
            clean_credential(sent, {})  # so that a dry run finds a bad one, and no connector lacks its account


@dataclass(frozen=True, slots=True)
class Stdio:
    command: Command
    environment: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Listed:
    tools: list[Any]


@dataclass(frozen=True, slots=True)
class Api:
    url: str = field(repr=False)
    document: Mapping[str, Any] = field(repr=False)
    auth: Auth | None  # None leaves it to the connector, or for a new one to the document's security schemes
    title: str
    credential_hint: CredentialHint
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Server:
    source: Remote | Stdio | Listed | Api
    shown: str  # its URL or command as the file has it, so without the secrets that variables bring in
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)  # in the words of the REST API
    notes: tuple[str, ...] = ()
    examples: dict[str, list[str]] = field(default_factory=dict)  # requests that people might make, by tool name
    derived: frozenset[str] = frozenset()  # the settings that come only from a client's own fields, like excludeTools


@dataclass(frozen=True, slots=True)
class LeftOut:
    reason: str
    is_fault: bool = False


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    key: str
    server: Server | LeftOut


def entry(name: str, read: Callable[[], Server | LeftOut]) -> Entry:
    """A fault in one entry stays with that entry."""
    try:
        return Entry(name, key_for(name), read())
    except BadRequest as error:
        return Entry(name, key_for(name), LeftOut(str(error), is_fault=True))


def key_for(name: str) -> str:
    """A valid connection key that depends on the name alone: `My Café` gives `my-cafe`."""
    bare = "".join(char for char in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(char))
    if re.fullmatch(r"[a-z0-9][a-z0-9-]*", bare.strip()):
        key = bare.strip()
    else:
        key = re.sub(r"[^a-z0-9]+", "-", bare).strip("-")
    if not key or len(key) > _KEY_LENGTH or any(char.isalpha() and not char.isascii() for char in bare):
        return _with_hash(key or "server", name)
    return f"my-{key}" if key in RESERVED_KEYS else key


def with_distinct_keys(entries: Iterable[Entry]) -> list[Entry]:
    """Where names differ but give one key, a name that is the key keeps it, else the first, and the rest get a hash."""
    entries = list(entries)
    owners = {each.key: each.name for each in reversed(entries)}
    owners |= {each.key: each.name for each in entries if each.key == each.name}
    distinct, seen = [], set()
    for each in entries:
        key = each.key if owners[each.key] == each.name else _with_hash(each.key, each.name)
        server = each.server
        if isinstance(server, Server):
            server = LeftOut("An earlier server has the same key.", is_fault=True) if key in seen else server
            seen.add(key)
        distinct.append(replace(each, key=key, server=server))
    return distinct


def _with_hash(key: str, name: str) -> str:
    spelling = ascii(unicodedata.normalize("NFC", name))
    return f"{key[: _KEY_LENGTH - _HASH_LENGTH - 1]}-{short_hash(spelling, _HASH_LENGTH)}"
