"""A connector: one MCP server in a project."""

from dataclasses import dataclass
from typing import Literal

Auth = Literal["none", "headers", "oauth"]
Kind = Literal["remote", "stdio", "search_only"]
Transport = Literal["auto", "streamable_http", "sse"]
Protocol = Literal["auto", "legacy", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]


@dataclass(frozen=True, slots=True)
class Command:
    """How to start a stdio server. Its environment is a secret, so that is sealed in the account."""

    program: str
    arguments: tuple[str, ...]
    folder: str
    path: str


@dataclass(frozen=True, slots=True)
class OAuthClient:
    """A client that an admin registered with the server's vendor."""

    client_id: str | None = None
    sealed_secret: str | None = None
    scopes: tuple[str, ...] = ()
    issuer: str | None = None  # the authorization server of its first sign-in, and the only one that gets the secret


@dataclass(frozen=True, slots=True)
class Connector:
    key: str
    # Accounts and index rows belong to a generation, not to the key. So deleting a connector is one write, a key
    # that is used again starts clean, and a credential can never follow a connector to a new address.
    generation: str
    display_name: str
    provider_id: str
    description: str = ""
    category: str = "other"
    url: str | None = None
    command: Command | None = None
    auth: Auth = "none"
    oauth: OAuthClient | None = None
    transport: Transport = "auto"
    protocol: Protocol = "auto"
    read_only: bool = False
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()
    read_only_tools: tuple[str, ...] = ()
    review_changes: bool = False
    approvals: str | None = None  # digest of the stored set of tool versions that passed review
    latest_snapshot: str | None = None
    latest_tool_count: int = 0
    latest_transition: tuple[str | None, str] | None = None

    @property
    def kind(self) -> Kind:
        return "stdio" if self.command else "remote" if self.url else "search_only"

    @property
    def has_server(self) -> bool:
        """Whether its tools can be refreshed and called. Otherwise they are uploaded, and can only be found."""
        return self.kind != "search_only"

    @property
    def takes_credentials(self) -> bool:
        return self.auth != "none"

    @property
    def has_implicit_account(self) -> bool:
        """Whether it has exactly one shared account, which is made and deleted with it."""
        return not self.takes_credentials

    @property
    def is_open_to_strangers(self) -> bool:
        """Whether someone with no key may search it, in a public project."""
        return not self.takes_credentials and self.kind != "stdio"

    @property
    def destination(self) -> tuple[object, ...]:
        """Where credentials go, and how. When this changes, the connector starts a new generation.

        A command is no part of it, as one is only ever saved together with a new environment.
        """
        return self.kind, self.url, self.auth

    @property
    def service(self) -> str:
        """The words by which people know the service, for search."""
        return f"{self.display_name} {self.provider_id}"
