"""Keys, the tokens that prove them, and the caller that they identify."""

import hmac
import re
import secrets
import uuid
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, Self

from toolbay.domain.access import Access
from toolbay.domain.errors import Forbidden, Unauthorized
from toolbay.domain.groups import NO_GROUPS
from toolbay.domain.ids import digest, new_id, short_hash
from toolbay.domain.patterns import EVERY_TOOL

Role = Literal["admin", "member"]
KeyKind = Literal["api", "session", "link", "code", "grant", "access"]

_TAG_LENGTH = 24
_ID = "[0-9a-z]{45}"
_TOKEN = re.compile(rf"tb_([0-9a-f]{{32}})_([0-9a-f]{{48}})((?:_{_ID}){{1,4}})")


@lru_cache(maxsize=4096)
def user_tag(user: str) -> str:
    """Stands for a user in table keys and tokens, where a name's length and characters would get in the way."""
    return short_hash(user, _TAG_LENGTH)


def new_key_id(user: str) -> str:
    """It begins with its user's tag, so a user's keys lie side by side."""
    return new_id(user_tag(user))


def tag_in(key_id: str) -> str:
    """The tag of the user whose key this is."""
    return key_id[:_TAG_LENGTH]


@dataclass(frozen=True, slots=True)
class ConnectIntent:
    """The account that a sign-in link asks a person to connect, and the URL to return to afterwards."""

    connection_key: str | None = None
    account_id: str | None = None
    return_url: str | None = None


@dataclass(frozen=True, slots=True)
class OpenedIntent:
    """The intent of a link that has been used. Each has its own record, as a person may have several open."""

    intent: ConnectIntent
    connected: str | None = None  # the id of the account, once there is one


@dataclass(frozen=True, slots=True)
class Key:
    """An API key, or anything else that identifies a caller: they are all checked in the same way."""

    id: str
    user: str
    role: Role
    secret_hash: str
    created_at: float
    kind: KeyKind = "api"
    name: str = ""
    read_only: bool = False
    expires_at: float | None = None
    parents: tuple[str, ...] = ()  # keys that must still exist for this one to work
    makes_keys: bool = False  # never when it stems from a key that expires, or the new key would outlive that one
    errand: ConnectIntent | None = None  # of a link; a stored field keeps its name
    vouched_days: float | None = None  # longest life, in days, of keys made from this company session
    made_by: str | None = None  # the user whose key made this one; None in a key of the first release
    tools: tuple[str, ...] | None = None  # patterns; with them, the key is narrowed

    @property
    def least_format(self) -> int:
        return 1 if self.tools is None else 2

    def cap_expiry(self, moment: float) -> float:
        """That time, or this key's expiry if that is earlier."""
        return min(moment, self.expires_at or moment)


@dataclass(frozen=True, slots=True)
class Token:
    """What a caller presents. It names every record that its check needs, so the check is one round trip."""

    project_id: str
    secret: str
    key_id: str
    parents: tuple[str, ...] = ()

    @classmethod
    def new(cls, project_id: str, key_id: str, parents: tuple[str, ...] = ()) -> Self:
        return cls(project_id, secrets.token_hex(24), key_id, parents)

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _TOKEN.fullmatch(text)):
            raise Unauthorized("That is not a Toolbay key. Send the whole key, which begins with tb_.")
        key_id, *parents = match[3][1:].split("_")
        return cls(str(uuid.UUID(match[1])), match[2], key_id, tuple(parents))

    @property
    def text(self) -> str:
        return "_".join(("tb", self.project_id.replace("-", ""), self.secret, self.key_id, *self.parents))

    @property
    def secret_hash(self) -> str:
        """The secret is 192 random bits, so a slow hash would add nothing."""
        return digest(self.secret.encode())

    def proves(self, key: Key) -> bool:
        return hmac.compare_digest(self.secret_hash, key.secret_hash) and self.parents == key.parents

    def __repr__(self) -> str:
        return f"Token(key_id={self.key_id!r})"


@dataclass(frozen=True, slots=True)
class Caller:
    project_id: str
    user: str
    role: Role = "member"
    read_only: bool = False
    key: Key | None = None  # None for the local operator, and for a stranger who searches a public project
    acted_by: str | None = None  # the admin who sent Toolbay-User
    # As they were when the key was checked. Whatever was cached under them is still true.
    project_revision: int = 0
    user_revision: int = 0
    groups: frozenset[str] = NO_GROUPS
    lapsed_groups: frozenset[str] = NO_GROUPS

    @property
    def is_stranger(self) -> bool:
        return not self.user

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    @property
    def tools(self) -> tuple[str, ...] | None:
        """The patterns of a narrowed key."""
        return self.key.tools if self.key else None

    @property
    def access(self) -> Access:
        tools = None if self.tools == EVERY_TOOL else self.tools
        return Access(
            self.read_only, self.is_stranger, self.is_admin, self.groups, self.lapsed_groups, self.user, tools
        )

    def as_member(self) -> Self:
        """The same caller without the admin role, as their MCP clients are, or to list only what is their own."""
        return replace(self, role="member")

    def must_be_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden(
                "Only an admin may do this. Use an admin key, without Toolbay-User.",
                for_people="Only an admin may do this.",
            )

    def must_not_be_narrowed(self) -> None:
        if self.tools is not None:
            raise Forbidden("This key has `tools`, so it only finds and runs those. Use one without.")

    def must_be_writer(self) -> None:
        self.must_not_be_narrowed()
        if self.read_only:
            raise Forbidden(
                "This key is read-only. Use one that may write.",
                for_people="You are signed in with a read-only key, which changes nothing.",
            )

    def must_be_manager(self) -> None:
        self.must_be_admin()
        self.must_be_writer()
