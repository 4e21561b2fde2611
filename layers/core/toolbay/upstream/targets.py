"""What the services hand to a driver, and what they get back."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Protocol, Self

from toolbay.domain.accounts import Dialect
from toolbay.domain.connectors import Connector, CredentialHint
from toolbay.domain.headers import names_the_caller, split_credential
from toolbay.domain.questions import Exchange
from toolbay.domain.resources import Listed
from toolbay.domain.tools import JsonObject
from toolbay.domain.traces import Trace


class SessionStore(Protocol):
    """Keeps an account's MCP session, so that another process can resume it. The value is a secret."""

    def load(self) -> str | None: ...

    def save(self, value: str | None, /) -> None: ...


class GrantStore(Protocol):
    """Keeps one account's OAuth grant for every process. The value is a secret of up to 64 KB."""

    @property
    def id(self) -> str:
        """Another for each sign-in, which may be another person's."""

    def get(self) -> str | None:
        """The latest value, never a cached one."""

    def compare_and_set(self, expected: str | None, value: str | None, /) -> bool:
        """Stores `value` if `get` would give `expected`, and says whether it did."""

    def client_secret(self, client_id: str, /) -> str | None:
        """Today's secret of a client that an admin registered, which may have been rotated since the sign-in."""


@dataclass(frozen=True, slots=True)
class Target:
    """One server, as one account reaches it."""

    identity: str  # "project/generation/account", and then perhaps "/user": those that share it share a connection
    connector: Connector = field(repr=False)  # its URL or arguments may hold a key
    secrets: Mapping[str, str] = field(repr=False)  # headers and query parameters, or the environment of a stdio server
    dialect: Dialect | None = None
    session: SessionStore | None = field(default=None, repr=False)
    grants: GrantStore | None = field(default=None, repr=False)
    # Run on a thread of its own when the server says so, for as long as the connection lasts.
    on_tools_changed: Callable[[], None] | None = field(default=None, repr=False, compare=False)
    lists_in_session: bool = False  # ask the session of the account's calls for its tools, and not a new one
    caller_headers: Mapping[str, str] = field(default_factory=dict)  # for a connector that forwards identity

    @classmethod
    def without_account(cls, project_id: str, connector: Connector, secrets: Mapping[str, str]) -> Self:
        """Only for listing, which keeps no connection."""
        return cls(f"{project_id}/{connector.generation}/", connector, secrets)

    @property
    def project_id(self) -> str:
        return self.identity.partition("/")[0]

    @property
    def headers(self) -> dict[str, str]:
        """An account of the first release may hold any name, and must not pose as a caller."""
        own = split_credential(self.secrets)[0]
        return {name: value for name, value in own.items() if not names_the_caller(name)} | dict(self.caller_headers)

    @property
    def query(self) -> dict[str, str]:
        return split_credential(self.secrets)[1]


class Listener(Protocol):
    """Hears what a server sends during one call. It is called on the event loop, and must not block."""

    def ask(self, question: JsonObject, *, on_shared_stream: bool) -> Future[JsonObject]:
        """The future is cancelled when the server stops waiting. A shared stream does not say which call asks."""

    def progress(self, message: str) -> None: ...


@dataclass(frozen=True, slots=True)
class Dialogue:
    """What a call has besides its arguments. Only a stored call has the first two."""

    listener: Listener | None = None
    answered: Exchange | None = None  # with which the server's last answer asked to be called again
    trace: Trace | None = None

    @property
    def trace_fields(self) -> dict[str, str]:
        return self.trace.fields if self.trace else {}


@dataclass(frozen=True, slots=True)
class Listing:
    tools: list[object]  # as the server sent them, unvalidated
    dialect: Dialect | None
    warnings: list[str]
    instructions: str | None = None  # None if a stored session was asked, so that there was no handshake
    # Valid entries, of the lists that the connector carries. One that the server failed to give is left out.
    others: Mapping[Listed, list[JsonObject]] = field(default_factory=dict)
    credential_hint: CredentialHint | None = None


NO_DIALOGUE = Dialogue()
