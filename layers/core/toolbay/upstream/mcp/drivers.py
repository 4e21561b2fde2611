"""The drivers of MCP servers: those at a URL, and those that a command starts."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import httpx2

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.exhaustion import causes, is_exhaustion, overloaded
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject, Tool
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.mcp import failures, tools_call, tools_list
from toolbay.upstream.mcp.connection import Connection
from toolbay.upstream.mcp.dialer import Dialer, RemoteDialer, StdioDialer
from toolbay.upstream.mcp.pool import Pool, settings_of
from toolbay.upstream.mcp.remote import HttpRefusal
from toolbay.upstream.net.network import Network
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Listing, Target

T = TypeVar("T")

_CLOSE_SECONDS = 1


@dataclass(slots=True)
class _Progress:
    """How far a piece of work has come, which decides how its failure is told."""

    redactor: Redactor
    call_was_sent: bool = False

    def explain(self, error: BaseException) -> Exception:
        never_connected = any(isinstance(cause, httpx2.ConnectError) for cause in causes(error))
        if is_exhaustion(error) and (never_connected or not self.call_was_sent):
            return overloaded()  # no fault of the server's, and safe to repeat
        return failures.explain(error, self.redactor, call_was_sent=self.call_was_sent)


class _McpDriver(ABC):
    listing_seconds: ClassVar[float]
    grace_seconds: ClassVar[float | None] = None  # for the calls of a deleted or changed account; None is no limit

    def __init__(self, network: Network, dialer: Dialer) -> None:
        self._network, self._dialer, self._pool = network, dialer, Pool(dialer, self.grace_seconds)
        network.before_close.append(self._close)

    def list_tools(self, target: Target, timeout: float | None) -> Listing:
        progress = _Progress(Redactor(target))
        return self._attempt(self._list(target, progress.redactor), progress, timeout or self.listing_seconds)

    def call_tool(
        self, target: Target, tool: Tool, arguments: JsonObject, timeout: float, cancellation: Cancellation | None
    ) -> ToolResult:
        progress = _Progress(Redactor(target))
        return self._attempt(self._call(target, tool, arguments, progress), progress, timeout, cancellation)

    def disconnect(self, identity: str) -> None:
        async def end() -> None:
            if connection := self._pool.forget(identity):
                await asyncio.wait([connection.channel.task])

        if self._network.is_running:
            self._network.run(end(), None)

    def _attempt(
        self,
        work: Coroutine[Any, Any, T],
        progress: _Progress,
        timeout: float,
        cancellation: Cancellation | None = None,
    ) -> T:
        try:
            return self._network.run(work, timeout, cancellation)
        except failures.KNOWN as error:
            is_cancelled = isinstance(error, CancelledError) and cancellation and cancellation.is_cancelled
            failure = progress.explain(UpstreamError("The call was cancelled.") if is_cancelled else error)
        raise failure  # outside the handler, so that no traceback carries the first error's text

    @abstractmethod
    async def _list(self, target: Target, redactor: Redactor) -> Listing: ...

    async def _call(self, target: Target, tool: Tool, arguments: JsonObject, progress: _Progress) -> ToolResult:
        refused: list[Connection] = []
        while True:
            async with self._pool.lease(target, progress.redactor, refused) as connection:
                progress.redactor, progress.call_was_sent = connection.redactor, True
                try:
                    return await tools_call.call_tool(connection, tool.name, arguments, tool.header_schema)
                except HttpRefusal as refusal:
                    # The session that another process stored may be dead too. One that is new gets a single try.
                    is_last_try = len(refused) == 2 or (refused and connection.capabilities is not None)
                    if is_last_try or not refusal.is_wrong_session_or_protocol:
                        raise
                    progress.call_was_sent = False
                    refused.append(connection)

    async def _close(self) -> None:
        await self._dialer.close()
        self._pool = Pool(self._dialer, self.grace_seconds)


class RemoteDriver(_McpDriver):
    listing_seconds = 30

    def __init__(self, network: Network) -> None:
        super().__init__(network, RemoteDialer(network.guard))

    async def _list(self, target: Target, redactor: Redactor) -> Listing:
        # A connection of its own sees the server as it is now, and leaves the session of the account's calls alone.
        connection = await self._dialer.negotiate(target, redactor, keep_session=False)
        try:
            return await tools_list.list_tools(connection)
        finally:
            connection.channel.close()
            # Lambda freezes this thread when the handler returns, and the server would keep the session.
            await asyncio.wait([connection.channel.task], timeout=_CLOSE_SECONDS)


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

    async def _list(self, target: Target, redactor: Redactor) -> Listing:
        async with self._pool.lease(target, redactor) as process:
            return await tools_list.list_tools(process)
