"""Lists and calls the tools of any MCP server. Every method blocks, and any thread may call it."""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import httpx2

from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import TimedOut, UpstreamError
from toolbay.upstream.mcp import failures, tools_call, tools_list
from toolbay.upstream.mcp.connection import Connection
from toolbay.upstream.mcp.dialer import Dialer
from toolbay.upstream.mcp.pool import Pool
from toolbay.upstream.mcp.remote import HttpRefusal
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.net.http import GuardedClient
from toolbay.upstream.net.loop import Loop
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Listing, Target

T = TypeVar("T")

_CLOSE_SECONDS = 1


@dataclass(slots=True)
class _Progress:
    """How far a piece of work has come, which decides how its failure is told."""

    redactor: Redactor
    call_was_sent: bool = False


class Upstreams:
    """Every failure of a server is an `UpstreamError`. A `timeout` is in seconds, and covers all that a method does."""

    def __init__(self, guard: Guard, *, stdio: bool) -> None:
        self.guard = guard
        self._dialer = Dialer(guard, stdio=stdio)
        self._pool = Pool(self._dialer)
        self._loop: Loop | None = None
        self._lock = threading.Lock()
        # These log URLs, session ids and pieces of what servers send. Their faults reach the caller as errors.
        for name in ("mcp.client", "httpx2", "httpcore2"):
            logging.getLogger(name).setLevel(logging.CRITICAL)

    def list_tools(self, target: Target, timeout: float) -> Listing:
        progress = _Progress(Redactor(target))
        return self._attempt(self._list(target, progress), progress, timeout)

    def call_tool(
        self, target: Target, name: str, arguments: JsonObject, input_schema: JsonObject, timeout: float
    ) -> ToolResult:
        progress = _Progress(Redactor(target))
        return self._attempt(self._call(target, name, arguments, input_schema, progress), progress, timeout)

    def fetch(self, url: str, *, most_bytes: int, timeout: float) -> httpx2.Response:
        """Gets a document from an address that a stranger chose, so never from inside a VPC. It follows no redirect."""
        guard = replace(self.guard, reach="public") if self.guard.reach == "private" else self.guard

        async def get() -> httpx2.Response:
            async with GuardedClient(guard, most_bytes) as http:
                return await http.get(url)

        try:
            return self.run(get(), timeout)
        except TimeoutError:
            raise TimedOut("The server did not answer in time.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise UpstreamError(failures.network_fault(error)) from None

    def forget(self, identity: str) -> None:
        """Ends an account's connection or process, once the calls that are under way have finished."""

        async def end() -> None:
            if connection := self._pool.forget(identity):
                await asyncio.wait([connection.channel.task])

        if self._loop:
            self.run(end(), None)

    def close(self) -> None:
        with self._lock:
            if self._loop:
                self._loop.run(self._dialer.close(), None)
                self._loop.stop()
                self._loop, self._pool = None, Pool(self._dialer)

    def run(self, work: Coroutine[Any, Any, T], timeout: float | None) -> T:
        """Runs asynchronous work where the connections live."""
        with self._lock:
            loop = self._loop = self._loop or Loop()
        return loop.run(work, timeout)

    def _attempt(self, work: Coroutine[Any, Any, T], progress: _Progress, timeout: float) -> T:
        try:
            return self.run(work, timeout)
        except failures.KNOWN as error:
            failure = failures.explain(error, progress.redactor, call_was_sent=progress.call_was_sent)
        raise failure  # outside the handler, so that no traceback carries the first error's text

    async def _list(self, target: Target, progress: _Progress) -> Listing:
        if target.connector.command:
            async with self._pool.lease(target, progress.redactor) as process:
                return await tools_list.list_tools(process)
        # A connection of its own sees the server as it is now, and leaves the session of the account's calls alone.
        connection = await self._dialer.negotiate(target, progress.redactor, keep_session=False)
        try:
            return await tools_list.list_tools(connection)
        finally:
            connection.channel.close()
            # Lambda freezes this thread when the handler returns, and the server would keep the session.
            await asyncio.wait([connection.channel.task], timeout=_CLOSE_SECONDS)

    async def _call(
        self, target: Target, name: str, arguments: JsonObject, input_schema: JsonObject, progress: _Progress
    ) -> ToolResult:
        refused: list[Connection] = []
        while True:
            async with self._pool.lease(target, progress.redactor, refused) as connection:
                progress.redactor, progress.call_was_sent = connection.redactor, True
                try:
                    return await tools_call.call_tool(connection, name, arguments, input_schema)
                except HttpRefusal as refusal:
                    # The session that another process stored may be dead too. One that is new gets a single try.
                    is_last_try = len(refused) == 2 or (refused and connection.capabilities is not None)
                    if is_last_try or not refusal.is_wrong_session_or_protocol:
                        raise
                    progress.call_was_sent = False
                    refused.append(connection)
