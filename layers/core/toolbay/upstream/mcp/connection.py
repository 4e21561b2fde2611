"""One connection to a server, with the handshake that picks its MCP revision."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from mcp import MCPError
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.streamable_http import MCP_SESSION_ID
from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from mcp.shared.inbound import MCP_METHOD_HEADER, MCP_PROTOCOL_VERSION_HEADER
from mcp_types import CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, PROTOCOL_VERSION_META_KEY
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    LATEST_HANDSHAKE_VERSION,
    LATEST_MODERN_VERSION,
    MODERN_PROTOCOL_VERSIONS,
)

from toolbay.domain.accounts import Dialect, TransportName
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.mcp.channel import Channel
from toolbay.upstream.mcp.refusals import HttpRefusal, is_unauthorized
from toolbay.upstream.mcp.remote import McpHttp
from toolbay.upstream.mcp.server_requests import Recipient
from toolbay.upstream.mcp.session_stream import SessionStream
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Listener

_CLIENT = {"name": "toolbay", "version": "1"}
_CALLS = "tools/call", "resources/read", "prompts/get", "completion/complete"
_PROBE_SECONDS = 10  # some older servers never answer a method that they do not know


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    revision: str
    announces_changes: bool = field(default=False, compare=False)


class _OtherRevision(UpstreamError):
    pass


class Connection:
    """Ready for requests after `negotiate` or `assume`."""

    def __init__(
        self,
        channel: Channel,
        transport: TransportName,
        redactor: Redactor,
        http: McpHttp | None = None,
        *,
        takes_questions: bool = False,
    ) -> None:
        self.takes_questions = takes_questions
        # An empty object means forms, in every revision. Some older servers refuse the newer `form` inside it.
        self._offered: JsonObject = {"elicitation": {}} if takes_questions else {}
        self.channel, self.transport, self.redactor, self._http = channel, transport, redactor, http
        self._session_stream = SessionStream(http) if http and takes_questions else None
        self.revision = ""
        self.capabilities: JsonObject | None = None  # None when the handshake was skipped
        self.instructions: str | None = None  # likewise
        self.announces_changes = False
        self.opened_at = time.monotonic()

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.transport, self.revision, self.announces_changes)

    @property
    def misses_changes(self) -> bool:
        """Whether the server announces changes to its tools on a stream that this connection does not have."""
        lacks_stream = (
            self.transport == "streamable_http" and self._http is not None and self._http.misses_notifications
        )
        return self.announces_changes and lacks_stream and (self.is_modern or self.session is not None)

    @property
    def is_modern(self) -> bool:
        return self.revision in MODERN_PROTOCOL_VERSIONS

    @property
    def session(self) -> Session | None:
        session_id = self._http.session_id if self._http and not self.is_modern else None
        return Session(session_id, self.revision, self.announces_changes) if session_id else None

    def assume(self, revision: str, session_id: str | None = None) -> None:
        self.revision = revision
        if self._http and session_id:
            self._http.headers[MCP_SESSION_ID] = session_id

    async def negotiate(self, protocol: str, known: Dialect | None) -> None:
        first, *second = self._handshakes(protocol, known)
        try:
            answer = await first()
        except (MCPError, HttpRefusal, AuthorizationRequiredError, _OtherRevision) as error:
            # Some servers answer 401 to anything but `initialize` that has no session, whatever its credential.
            wants_session = first == self._discover and is_unauthorized(error)
            if not second or not (wants_session or _may_mean_other_revision(error)):
                raise
            try:
                answer = await second[0]()
            except (MCPError, HttpRefusal) as later:
                raise (later if first == self._discover else error) from None  # the handshake's error says more
        self.capabilities = offered if isinstance(offered := answer.get("capabilities"), dict) else {}
        self.instructions = text if isinstance(text := answer.get("instructions"), str) else ""
        tools = self.capabilities.get("tools")
        self.announces_changes = isinstance(tools, dict) and tools.get("listChanged") is True

    async def request(
        self,
        method: str,
        params: JsonObject,
        headers: dict[str, str] | None = None,
        *,
        probe_seconds: float | None = None,
        listener: Listener | None = None,
    ) -> JsonObject:
        """With `probe_seconds`, the request is dropped after that long, with no cancellation sent to the server."""
        headers = {**(headers or {}), MCP_PROTOCOL_VERSION_HEADER: self.revision}
        if self.is_modern:
            headers[MCP_METHOD_HEADER] = method
            envelope = {
                PROTOCOL_VERSION_META_KEY: self.revision,
                CLIENT_INFO_META_KEY: _CLIENT,
                CLIENT_CAPABILITIES_META_KEY: self._offered,
            }
            params = {**params, "_meta": params.get("_meta", {}) | envelope}
        if self._http and method in _CALLS:
            self._http.refuse_new_cookies()  # one that a call sets would be sent with the next caller's
        options: CallOptions = {"headers": headers}
        if probe_seconds:
            options |= {"timeout": probe_seconds, "cancel_on_abandon": False}
        recipient = Recipient(listener, self.redactor, self.takes_questions) if listener else None
        if not (recipient and self._session_stream and self.session):
            return await self.channel.request(method, params, options, recipient)
        async with self._session_stream.held_open(self.revision):
            return await self.channel.request(method, params, options, recipient)

    def _handshakes(self, protocol: str, known: Dialect | None) -> list[Callable[[], Awaitable[JsonObject]]]:
        if protocol in MODERN_PROTOCOL_VERSIONS:
            return [self._discover]
        if protocol != "auto":
            return [lambda: self._initialize(LATEST_HANDSHAKE_VERSION if protocol == "legacy" else protocol)]
        # Discovery wedges servers on some early SDKs, so it goes first only where it saves every call a session.
        is_likely_modern = known.revision in MODERN_PROTOCOL_VERSIONS if known else self.transport == "streamable_http"
        return [self._discover, self._initialize] if is_likely_modern else [self._initialize, self._discover]

    async def _discover(self) -> JsonObject:
        self.revision = LATEST_MODERN_VERSION
        found = await self.request("server/discover", {}, probe_seconds=_PROBE_SECONDS)
        supported = found.get("supportedVersions")
        if not isinstance(supported, list) or self.revision not in supported:
            raise _OtherRevision(f"The server does not speak MCP {self.revision}.")
        return found

    async def _initialize(self, offer: str = LATEST_HANDSHAKE_VERSION) -> JsonObject:
        params = {"protocolVersion": offer, "capabilities": self._offered, "clientInfo": _CLIENT}
        found = await self.channel.request("initialize", params, {"cancel_on_abandon": False})
        if found.get("protocolVersion") not in HANDSHAKE_PROTOCOL_VERSIONS:
            named = self.redactor(repr(found.get("protocolVersion")))
            raise _OtherRevision(f"The server speaks a revision of MCP that the gateway does not: {named}.")
        self.revision = found["protocolVersion"]
        await self.channel.notify(
            "notifications/initialized", {"headers": {MCP_PROTOCOL_VERSION_HEADER: self.revision}}
        )
        return found


def _may_mean_other_revision(error: Exception) -> bool:
    if isinstance(error, AuthorizationRequiredError):
        return False
    if isinstance(error, HttpRefusal):
        return error.status not in (401, 429, 502, 503, 504)
    broke = isinstance(error, ConnectionClosedError) and error.__cause__ is not None
    return isinstance(error, RequestTimeoutError) or not broke
