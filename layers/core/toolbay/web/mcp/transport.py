"""The SDK's stateless streamable HTTP, for API Gateway's events."""

import asyncio
import atexit
from contextvars import Context
from queue import Empty, Full, LifoQueue
from typing import Any

from mangum import Mangum
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from toolbay.domain import limits

_MOST_IDLE = 8


class Transport:
    """A request has an event loop to itself, so handlers may block. Loops are used again, as making one is slow."""

    def __init__(self, server: Server[Any]) -> None:
        self._server = server
        self._idle = LifoQueue[_RequestLoop](_MOST_IDLE)
        atexit.register(self._close)

    def answer(self, event: Any) -> dict[str, Any]:
        try:
            loop = self._idle.get_nowait()
        except Empty:
            loop = _RequestLoop(self._server)
        answer = loop.answer(event)
        try:
            self._idle.put_nowait(loop)
        except Full:
            loop.close()
        return answer

    def _close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()


class _RequestLoop:
    """An event loop that turns only during a request, with a session manager that stays started on it."""

    def __init__(self, server: Server[Any]) -> None:
        self._manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=limits.UNPACKED_REQUEST_BYTES
        )
        self._loop = asyncio.new_event_loop()
        self._started, self._closing = asyncio.Event(), asyncio.Event()
        self._holder = self._loop.create_task(self._hold(), context=Context())  # it must not inherit a caller
        self._loop.run_until_complete(self._started.wait())

    def answer(self, event: Any) -> dict[str, Any]:
        asyncio.set_event_loop(self._loop)
        try:
            return Mangum(self._manager.handle_request, lifespan="off")(event, None)  # type: ignore[arg-type]
        finally:
            asyncio.set_event_loop(None)

    def close(self) -> None:
        self._closing.set()
        self._loop.run_until_complete(self._holder)
        self._loop.close()

    async def _hold(self) -> None:
        async with self._manager.run():
            self._started.set()
            await self._closing.wait()
