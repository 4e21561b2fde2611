"""An account: one credential for a connector, and the state of its syncing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from toolbay.domain.connectors import Connector

TransportName = Literal["streamable_http", "sse", "stdio"]

EVERY_ACCOUNT = "*"
_MOST_SNAPSHOTS = 8


@dataclass(frozen=True, slots=True)
class Dialect:
    """The transport and MCP revision last negotiated with a server. Storing them saves later calls the handshake."""

    transport: TransportName
    revision: str
    announces_changes: bool = False  # the server declared `tools.listChanged`

    @property
    def is_modern(self) -> bool:
        """Whether its revision has no handshake, and no requests from the server."""
        return self.revision >= "2026"


@dataclass(frozen=True, slots=True)
class Selection:
    """A snapshot's tools, as a subset of those that the index has for its connector. It spares the snapshot a build."""

    snapshot: str
    among: str  # fingerprint of the connector's indexed tools; a build that changes them lists the snapshot itself
    mask: str  # hexadecimal, with a bit for each of them


@dataclass(frozen=True, slots=True)
class Account:
    id: str
    key: str
    generation: str
    owner: str | None  # None when the whole project shares it
    label: str
    sealed: str | None = None
    grant_id: str | None = None  # of its OAuth grant; each sign-in makes another
    active: bool = True
    snapshots: tuple[str, ...] = ()  # newest first; the older ones serve until the index holds the newest
    failed: bool = False
    dialect: Dialect | None = None
    selection: Selection | None = None
    position: int = 0  # above those of its owner's earlier accounts on the connector
    connected_by: str | None = None  # the user whose login a shared account may hold; None if that is not known
    instructions: str | None = None  # the version of its server's; their text is in its `Sync`, which no view reads
    resources: str | None = None  # digest of a snapshot of its resources and their templates
    prompts: str | None = None  # likewise
    is_untried: bool = False  # its credential was replaced, and no refresh has tried the new one yet
    signed_in_as: str | None = None  # a hash of who last signed in at the service, if the service says

    @property
    def seniority(self) -> tuple[int, str]:
        """Sorts one owner's accounts oldest first. An id alone would not: it depends on a clock."""
        return self.position, self.id

    def has_credential_of(self, other: Self) -> bool:
        return (self.sealed, self.grant_id) == (other.sealed, other.grant_id)

    def snapshots_after(self, newest: str, *, index_is_current: bool) -> tuple[str, ...]:
        """Put `newest` first. An older snapshot is dropped only once no index can still hold it as the latest."""
        earlier = [digest for digest in self.snapshots[: 1 if index_is_current else None] if digest != newest]
        return (newest, *earlier[-(_MOST_SNAPSHOTS - 1) :])


@dataclass(frozen=True, slots=True)
class Recheck:
    """The last refresh that was queued because the server's tools had changed, or might have."""

    at: float  # when it is to run
    after: int  # the number of the last refresh that had begun by then
    in_a_row: int  # with no quiet spell between them


@dataclass(frozen=True, slots=True)
class Sync:
    """An account's refresh state. It is a record of its own, so that a refresh invalidates no reader's cache."""

    account_id: str
    key: str
    generation: str
    owner: str | None
    due: float | None = 0  # None when there is no server to ask
    at: float | None = None
    error: str | None = None
    unauthorized: bool = False  # the error is that the server wants a credential, or a valid one
    warnings: tuple[str, ...] = ()
    failures: int = 0
    started: int = 0  # refreshes are numbered, so that a slow one cannot undo a later one
    finished: int = 0
    awaited: int = 0  # the number of the refresh that someone has asked for
    unannounced: tuple[str, ...] = ()  # transitions whose event has not been sent yet
    changes_in_a_row: int = 0  # refreshes that each gave another snapshot
    last_transition: str | None = None  # the id of the one that it last recorded, while those go on
    recheck: Recheck | None = None  # once set, refreshes list tools in the account's own MCP session
    instructions: str = ""  # the start of those that the server gave

    @property
    def needs_work_at(self) -> float | None:
        return 0 if self.unannounced else self.due

    @property
    def is_pending(self) -> bool:
        """Whether its first refresh, or one that was asked for, has not ended yet."""
        return self.due is not None and (self.at is None or self.finished < self.awaited)

    def for_members(self, connector: Connector) -> Self:
        is_private = self.error and connector.has_private_errors
        return replace(self, error="The server's command failed. An admin can see why.") if is_private else self

    def asked_for(self) -> Self:
        """Schedule a refresh now, and count as pending until it has ended."""
        return replace(self, due=0, awaited=self.started + 1)

    def restarted(self) -> Self:
        """For a new credential: also forget how the old one fared, and ignore the results of refreshes in flight."""
        return replace(
            self.asked_for(), error=None, unauthorized=False, failures=0, finished=self.started, recheck=None
        )


@dataclass(frozen=True, slots=True)
class DueAccount:
    generation: str
    account_id: str


def default_account(accounts: Sequence[Account], chosen: str | None) -> Account | None:
    """The one that the caller chose, else their oldest own account, else the oldest shared one."""
    return min(
        accounts, key=lambda account: (account.id != chosen, account.owner is None, account.seniority), default=None
    )
