"""Opens connections: to a URL, finding out which transport it has, or to a new process."""

import asyncio
from abc import ABC, abstractmethod

from toolbay.domain.accounts import TransportName
from toolbay.upstream.credentials import Credentials
from toolbay.upstream.mcp import remote, stdio
from toolbay.upstream.mcp.channel import Channel
from toolbay.upstream.mcp.connection import Connection, Session
from toolbay.upstream.mcp.inbox import Inbox
from toolbay.upstream.mcp.refusals import HttpRefusal
from toolbay.upstream.mcp.tool_changes import ToolChanges
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Target


class Dialer(ABC):
    def __init__(self) -> None:
        self._channels: set[Channel] = set()

    @abstractmethod
    def transports(self, target: Target) -> list[TransportName]:
        """Those to try, in order."""

    async def negotiate(self, target: Target, redactor: Redactor, *, keep_session: bool) -> Connection:
        first, *others = self.transports(target)
        try:
            return await self._handshake(target, first, redactor, keep_session)
        except HttpRefusal as refusal:
            if not others or refusal.status not in (400, 404, 405):
                raise
            try:
                return await self._handshake(target, others[0], redactor, keep_session)
            except Exception as later:
                is_telling = isinstance(later, HttpRefusal) and not later.is_wrong_session_or_protocol
                raise (later if is_telling else refusal) from None

    def assume(self, target: Target, redactor: Redactor, revision: str, session: Session | None = None) -> Connection:
        """Makes no request."""
        connection = self._open(target, "streamable_http", redactor, keep_session=True)
        connection.assume(revision, session.id if session else None)
        connection.announces_changes = any(each and each.announces_changes for each in (session, target.dialect))
        return connection

    async def close(self) -> None:
        for channel in self._channels:
            channel.close()
        if self._channels:
            await asyncio.wait([channel.task for channel in self._channels])

    async def _handshake(
        self, target: Target, transport: TransportName, redactor: Redactor, keep_session: bool
    ) -> Connection:
        connection = self._open(target, transport, redactor, keep_session)
        try:
            await connection.negotiate(target.connector.protocol, target.dialect)
        except BaseException:
            connection.channel.close()
            raise
        return connection

    def _open(self, target: Target, transport: TransportName, redactor: Redactor, keep_session: bool) -> Connection:
        connection = self._connect(target, transport, redactor, keep_session)
        channel = connection.channel
        self._channels.add(channel)
        channel.task.add_done_callback(lambda _: self._channels.discard(channel))
        return connection

    @abstractmethod
    def _connect(
        self, target: Target, transport: TransportName, redactor: Redactor, keep_session: bool
    ) -> Connection: ...


class RemoteDialer(Dialer):
    def __init__(self, credentials: Credentials, *, listens: bool) -> None:
        """`listens` is false where the process is frozen between requests, and so cannot keep reading a stream."""
        super().__init__()
        self._credentials, self.listens = credentials, listens

    def transports(self, target: Target) -> list[TransportName]:
        if target.connector.transport != "auto":
            return [target.connector.transport]
        was_sse = target.dialect is not None and target.dialect.transport == "sse"
        return ["sse", "streamable_http"] if was_sse else ["streamable_http", "sse"]

    def _connect(self, target: Target, transport: TransportName, redactor: Redactor, keep_session: bool) -> Connection:
        (url, http), inbox = self._client(target, redactor), Inbox(ToolChanges(target.on_tools_changed))
        if transport == "sse":
            channel = Channel(remote.sse(url, http, inbox), inbox, has_one_stream=True)
        else:
            if self.listens and keep_session and target.on_tools_changed and not target.connector.questions:
                http.listens_from = 0
            streams = remote.streamable_http(url, http, inbox, keep_session=keep_session)
            channel = Channel(streams, inbox, has_one_stream=False)
        return Connection(channel, transport, redactor, http, takes_questions=target.connector.questions)

    def _client(self, target: Target, redactor: Redactor) -> tuple[str, remote.McpHttp]:
        auth = self._credentials.auth_for(target, redactor)
        http = remote.McpHttp(self._credentials.guard, target.headers, auth, redactor, renews=bool(target.grants))
        return str(target.connector.url), http


class StdioDialer(Dialer):
    def transports(self, target: Target) -> list[TransportName]:
        return ["stdio"]

    def _connect(self, target: Target, transport: TransportName, redactor: Redactor, keep_session: bool) -> Connection:
        assert target.connector.command
        for setting in stdio.network_settings().values():
            if "@" in setting:  # a proxy's URL with a password
                redactor.add(setting)
        inbox = Inbox(ToolChanges(target.on_tools_changed))
        process = stdio.child_process(target.connector.command, target.secrets, inbox)
        channel = Channel(process, inbox, has_one_stream=True)
        return Connection(channel, transport, redactor, takes_questions=target.connector.questions)
