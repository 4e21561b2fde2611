"""The drivers of MCP servers: those at a URL, and those that a command starts."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar, TypeVar

from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolbay.domain.accounts import Dialect
from toolbay.domain.cancellation import Cancellation
from toolbay.domain.methods import Method
from toolbay.domain.questions import Exchange
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject, Tool
from toolbay.upstream.mcp import lost_sessions, methods, tools_call, tools_list
from toolbay.upstream.mcp.attempts import Attempt
from toolbay.upstream.mcp.connection import Connection
from toolbay.upstream.mcp.dialer import Dialer, RemoteDialer, StdioDialer
from toolbay.upstream.mcp.lost_sessions import Loss
from toolbay.upstream.mcp.pool import Pool, settings_of
from toolbay.upstream.net.network import Network
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Dialogue, Listing, Target

T = TypeVar("T")

_CLOSE_SECONDS = 1
_FLUSH_SECONDS = 1


class _McpDriver(ABC):
    listing_seconds: ClassVar[float]
    grace_seconds: ClassVar[float | None] = None  # for the calls of a deleted or changed account; None is no limit

    def __init__(self, network: Network, dialer: Dialer) -> None:
        self._network, self._dialer, self._pool = network, dialer, Pool(dialer, self.grace_seconds)
        network.before_close.append(self._close)

    def list_tools(self, target: Target, timeout: float | None) -> Listing:
        attempt = Attempt(Redactor(target))
        return attempt.run(self._network, self._list(target, attempt), timeout or self.listing_seconds)

    def call_tool(
        self,
        target: Target,
        tool: Tool,
        arguments: JsonObject,
        timeout: float,
        cancellation: Cancellation | None,
        dialogue: Dialogue,
    ) -> ToolResult | Exchange:
        attempt = Attempt(Redactor(target))
        return attempt.run(self._network, self._call(target, tool, arguments, dialogue, attempt), timeout, cancellation)

    def disconnect(self, identity: str) -> None:
        async def end() -> None:
            with_users = [each for each in self._pool.settings() if f"{each}/".startswith(f"{identity}/")]
            if ending := [connection.channel.task for connection in map(self._pool.forget, with_users) if connection]:
                await asyncio.wait(ending)

        if self._network.is_running:
            self._network.run(end(), None)

    @abstractmethod
    async def _list(self, target: Target, attempt: Attempt) -> Listing: ...

    async def _call(
        self, target: Target, tool: Tool, arguments: JsonObject, dialogue: Dialogue, attempt: Attempt
    ) -> ToolResult | Exchange:
        async def call(connection: Connection) -> ToolResult | Exchange:
            if isinstance(tool, Method):
                return await methods.request(connection, tool, arguments, dialogue)
            changes, missed_changes = connection.channel.tool_changes, connection.misses_changes
            changes.expect()
            attempt.call_was_sent = True
            try:
                result = await tools_call.call_tool(connection, tool.name, arguments, tool.header_schema, dialogue)
            except Exception:
                await changes.flush(_FLUSH_SECONDS)
                raise
            await changes.flush(_FLUSH_SECONDS)
            if isinstance(result, Exchange):
                return result
            return replace(result, may_have_changed_tools=missed_changes or connection.misses_changes)

        return await self._in_session(target, attempt, call)

    async def _in_session(self, target: Target, attempt: Attempt, work: Callable[[Connection], Awaitable[T]]) -> T:
        """Work on the account's own connection, and again on a new one if the server had forgotten the session."""
        refused: list[Connection] = []
        began = time.monotonic()
        while True:
            async with self._pool.lease(target, attempt.redactor, refused) as connection:
                attempt.redactor = connection.redactor
                is_new = connection.capabilities is not None and connection.opened_at >= began
                try:
                    return await work(connection)
                except lost_sessions.REFUSALS as refusal:
                    loss = await lost_sessions.diagnose(refusal, connection, is_new=is_new)
                    if loss is Loss.AT_SOME_TIME:
                        await self._pool.drop_session(target, connection)
                    # The session that another process stored may be dead too. One that is new gets a single try.
                    is_last_try = len(refused) == 2 or (refused and connection.capabilities is not None)
                    if is_last_try or loss is not Loss.BEFORE_THE_REQUEST:
                        raise
                    attempt.call_was_sent = False
                    refused.append(connection)

    async def _close(self) -> None:
        await self._dialer.close()
        self._pool = Pool(self._dialer, self.grace_seconds)


class RemoteDriver(_McpDriver):
    listing_seconds = 30

    def __init__(self, network: Network, dialer: RemoteDialer) -> None:
        super().__init__(network, dialer)
        self._listens = dialer.listens

    async def _list(self, target: Target, attempt: Attempt) -> Listing:
        if target.lists_in_session and self._can_reach_session(target.dialect):
            return await self._in_session(target, attempt, partial(tools_list.list_tools, target.connector))
        # A connection of its own sees the server as it is now, and leaves the session of the account's calls alone.
        without_listener = replace(target, on_tools_changed=None)
        connection = await self._dialer.negotiate(without_listener, attempt.redactor, keep_session=False)
        try:
            return await tools_list.list_tools(target.connector, connection)
        finally:
            connection.channel.close()
            # Lambda freezes this thread when the handler returns, and the server would keep the session.
            await asyncio.wait([connection.channel.task], timeout=_CLOSE_SECONDS)

    def _can_reach_session(self, known: Dialect | None) -> bool:
        """The current revision has no sessions, and an SSE session belongs to the process that holds its stream."""
        return known is None or (
            known.revision not in MODERN_PROTOCOL_VERSIONS and (self._listens or known.transport != "sse")
        )


class StdioDriver(_McpDriver):
    listing_seconds = 120  # a command such as npx may have to download its server
    grace_seconds = 3

    def __init__(self, network: Network) -> None:
        super().__init__(network, StdioDialer())

    def end_outdated(self, current_target: Callable[[str], Target | None]) -> None:
        async def end(identity: str, settings: object) -> None:
            if self._pool.settings().get(identity) is settings:  # a call may have replaced the process meanwhile
                self._pool.forget(identity)

        for identity, settings in self._pool.settings().items():
            if (target := current_target(identity)) is None or settings_of(target) != settings:
                self._network.run(end(identity, settings), None)

    async def _list(self, target: Target, attempt: Attempt) -> Listing:
        return await self._in_session(target, attempt, partial(tools_list.list_tools, target.connector))
