"""A connector: one MCP server, API or function in a project."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, Self

from toolbay.domain import limits

Auth = Literal["none", "headers", "oauth", "aws"]
Kind = Literal["remote", "stdio", "search_only", "openapi", "lambda"]
Convention = Literal["mcp", "agentcore"]
Grant = Literal["authorization_code", "client_credentials"]
Transport = Literal["auto", "streamable_http", "sse"]
Protocol = Literal["auto", "legacy", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]

# In the metadata of each setting that is newer than the first release. A PUT that leaves one out keeps its value, as a
# program that has never heard of the setting would otherwise reset it.
KEPT: dict[str, object] = {"kept": True}


def kept_names(settings: Any) -> frozenset[str]:
    """The fields of a dataclass that are marked `KEPT`."""
    return frozenset(each.name for each in fields(settings) if each.metadata.get("kept"))


@dataclass(frozen=True, slots=True)
class Command:
    """How to start a stdio server. Its environment is a secret, so that is sealed in the account."""

    program: str
    arguments: tuple[str, ...]
    folder: str
    path: str


@dataclass(frozen=True, slots=True)
class AwsRole:
    """The role that signs a connector's requests."""

    role_arn: str
    region: str
    service: str | None = None  # None leaves it to the address


class CredentialHint(NamedTuple):
    """Where an API's document says that its key goes. The default is for a document that says nothing."""

    place: Literal["header", "query"] = "header"
    name: str = ""
    scheme: str = ""  # the word before the token, such as Bearer


@dataclass(frozen=True, slots=True)
class OAuthClient:
    """A client that an admin registered with the server's vendor, and the options that the vendor needs."""

    client_id: str | None = None
    sealed_secret: str | None = None
    scopes: tuple[str, ...] = ()
    issuer: str | None = None  # the authorization server of its first sign-in, and the only one that gets the secret
    # Stored MCP sessions hold a hash of this class's `repr`, so newer fields stay out of it.
    authorization_params: tuple[tuple[str, str], ...] = field(default=(), repr=False, metadata=KEPT)
    given_issuer: str | None = field(default=None, repr=False, metadata=KEPT)
    assume_pkce: bool = field(default=False, repr=False, metadata=KEPT)
    send_resource: bool = field(default=True, repr=False, metadata=KEPT)
    authorization_url: str | None = field(default=None, repr=False, metadata=KEPT)
    token_url: str | None = field(default=None, repr=False, metadata=KEPT)
    grant: Grant = field(default="authorization_code", repr=False, metadata=KEPT)

    @property
    def destination(self) -> tuple[object, ...]:
        return self.given_issuer, self.authorization_url, self.token_url, self.grant

    @property
    def known_issuer(self) -> str | None:
        """Given endpoints have no metadata to name their issuer, so the token endpoint stands for it."""
        return self.given_issuer or (self.token_url and self.token_url.partition("?")[0])

    def without_client(self) -> Self | None:
        """Only the options, or None if all have their defaults."""
        options = type(self)(**{name: getattr(self, name) for name in kept_names(self)})
        return None if options == type(self)() else options


@dataclass(frozen=True, slots=True, kw_only=True)
class Configuration:
    """What an admin sets on a connector. The API's body and answer, and the defaults, all follow from these fields."""

    url: str | None = field(default=None, metadata={"description": "A server's address, or an API's base."})
    auth: Auth = "none"
    display_name: str
    description: str = ""
    provider_id: str
    category: str = "other"
    transport: Transport = "auto"
    protocol: Protocol = field(
        default="auto", metadata={"description": "Pins the MCP revision. `legacy` is any with a handshake."}
    )
    read_only: bool = False
    enabled_tools: tuple[str, ...] | None = field(
        default=None, metadata={"description": "When given, all other tools are off."}
    )
    disabled_tools: tuple[str, ...] = ()
    read_only_tools: tuple[str, ...] = field(
        default=(), metadata={"description": "Tools that count as read-only, whatever the server says."}
    )
    review_changes: bool = False
    check_arguments: bool = field(
        default=True, metadata=KEPT | {"description": "When false, a call's arguments are neither mended nor checked."}
    )
    groups: tuple[str, ...] | None = field(
        default=None, metadata=KEPT | {"description": "When given, only admins and members of these groups see it."}
    )
    calls_per_minute: int | None = field(default=None, metadata=KEPT | {"description": "A limit for each user."})
    timeout_seconds: int | None = field(
        default=None, metadata=KEPT | {"description": "How long a call may take. Over 25, calls run in a worker."}
    )
    questions: bool = field(default=False, metadata=KEPT | {"description": "Let its server ask the caller for input."})
    resources: bool = field(default=False, metadata=KEPT | {"description": "Carry its server's resources."})
    prompts: bool = field(default=False, metadata=KEPT | {"description": "Carry its server's prompts."})
    forward_identity: bool = field(
        default=False, metadata=KEPT | {"description": "Tell its server each caller's user and groups, in headers."}
    )
    document_url: str | None = field(
        default=None, metadata=KEPT | {"description": "Where an API's OpenAPI document is read, at each refresh."}
    )
    function_arn: str | None = field(default=None, metadata=KEPT | {"description": "The Lambda function to invoke."})
    convention: Convention = field(
        default="mcp", metadata=KEPT | {"description": "What the function takes: JSON-RPC, or AgentCore's event."}
    )
    aws: AwsRole | None = field(default=None, metadata=KEPT)
    oauth: OAuthClient | None = None


SETTINGS = {setting.name: setting for setting in fields(Configuration)}


@dataclass(frozen=True, slots=True)
class Connector(Configuration):
    key: str
    # Accounts and index rows belong to a generation, not to the key. So deleting a connector is one write, a key
    # that is used again starts clean, and a credential can never follow a connector to a new address.
    generation: str
    command: Command | None = None
    approvals: str | None = None  # digest of the stored set of tool versions that passed review
    approved_tools: str | None = None  # digest of a snapshot of the version of each tool that was approved last
    first_generation: str | None = None  # once it has had another
    latest_snapshot: str | None = None
    latest_tool_count: int = 0
    given_kind: Literal["openapi", "lambda"] | None = None  # the other kinds follow from `url` and `command`
    uploaded: str | None = None  # digest of the snapshot that each account gets, where no server lists the tools
    upload_warnings: tuple[str, ...] = ()
    credential_hint: CredentialHint | None = None  # None until a document has been read

    @property
    def has_restrictions(self) -> bool:
        """Whether the first release would show it to the wrong people, or send its credentials to the wrong place."""
        is_restricted = self.groups is not None or self.calls_per_minute is not None or self.forward_identity
        has_endpoints = self.uses_client_credentials or bool(self.oauth and self.oauth.token_url)
        return is_restricted or has_endpoints or self.given_kind is not None or self.auth == "aws"

    @property
    def least_format(self) -> int:
        return 2 if self.has_restrictions else 1

    @property
    def history_id(self) -> str:
        """Its changes are stored under this. Like its approvals, they outlive a change of destination."""
        return self.first_generation or self.generation

    @property
    def kind(self) -> Kind:
        return self.given_kind or ("stdio" if self.command else "remote" if self.url else "search_only")

    @property
    def has_server(self) -> bool:
        """Whether its tools can be refreshed and called. Otherwise they are uploaded, and can only be found."""
        return self.kind != "search_only"

    @property
    def speaks_mcp(self) -> bool:
        return self.kind != "openapi" and not (self.kind == "lambda" and self.convention == "agentcore")

    @property
    def has_uploaded_tools(self) -> bool:
        """Whether it can be called, but has nothing to ask for its tools."""
        return self.document_url is None if self.kind == "openapi" else self.convention == "agentcore"

    @property
    def has_long_calls(self) -> bool:
        return (self.timeout_seconds or 0) > limits.REQUEST_CALL_SECONDS

    @property
    def uses_client_credentials(self) -> bool:
        return self.oauth is not None and self.oauth.grant == "client_credentials"

    @property
    def takes_credentials(self) -> bool:
        """Whether people connect accounts. A role, or a client's own secret, belongs to the connector."""
        return self.auth in ("headers", "oauth") and not self.uses_client_credentials

    @property
    def has_implicit_account(self) -> bool:
        """Whether it has exactly one shared account, which is made and deleted with it."""
        return not self.takes_credentials

    @property
    def is_open_to_strangers(self) -> bool:
        """Whether someone with no key may search it, in a public project."""
        return self.auth == "none" and self.kind in ("remote", "search_only") and self.groups is None

    @property
    def has_private_errors(self) -> bool:
        """Whether its errors may quote a process's standard error, where it may have logged anyone's arguments."""
        return self.kind == "stdio"

    @property
    def destination(self) -> tuple[object, ...]:
        """Where credentials go, and how. When this changes, the connector starts a new generation.

        A command is no part of it, as one is only ever saved together with a new environment.
        """
        return self.kind, self.url, self.auth, self.function_arn, self.aws, (self.oauth or OAuthClient()).destination

    @property
    def service(self) -> str:
        """The words by which people know the service, for search."""
        return f"{self.display_name} {self.provider_id}"


@dataclass(frozen=True, slots=True)
class RetiredGeneration:
    """Tells the sweep to delete the accounts of a generation that has ended."""

    generation: str
    history_id: str | None = None  # of a connector that was deleted, whose changes go too


def default_oauth_client(kind: Kind | None) -> OAuthClient:
    """`resource` belongs to MCP's discovery, and the authorization servers of some APIs refuse it."""
    return OAuthClient(send_resource=kind != "openapi")


def region_of(arn: str) -> str | None:
    return arn.split(":")[3] or None if arn.count(":") > 3 else None
