"""Opens connections, finding out which transport a server has."""

import asyncio

from toolbay.domain.accounts import TransportName
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.mcp.channel import Channel
from toolbay.upstream.mcp.connection import Connection
from toolbay.upstream.mcp.remote import HttpRefusal
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Target


class Dialer:
    def __init__(self, guard: Guard, *, stdio: bool) -> None:
        self._guard, self._stdio = guard, stdio
        self._channels: set[Channel] = set()

    async def negotiate(self, target: Target, redactor: Redactor, *, keep_session: bool) -> Connection:
        first, *others = _transports(target)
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

    def assume(self, target: Target, redactor: Redactor, revision: str, session_id: str | None = None) -> Connection:
        """Makes no request."""
        connection = self._open(target, "streamable_http", redactor, keep_session=True)
        connection.assume(revision, session_id)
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
        if transport == "stdio" and not self._stdio:
            raise UpstreamError("This gateway does not start commands. Only one on your own machine does.")
        connection = Connection(target, transport, self._guard, redactor, keep_session=keep_session)
        channel = connection.channel
        self._channels.add(channel)
        channel.task.add_done_callback(lambda _: self._channels.discard(channel))
        return connection


def _transports(target: Target) -> list[TransportName]:
    if target.connector.command:
        return ["stdio"]
    if target.connector.transport != "auto":
        return [target.connector.transport]
    was_sse = target.dialect is not None and target.dialect.transport == "sse"
    return ["sse", "streamable_http"] if was_sse else ["streamable_http", "sse"]
