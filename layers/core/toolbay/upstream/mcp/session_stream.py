"""Keeps a session's own stream open while calls that may be asked a question are under way.

The official SDKs ask there, unless a tool names the call that asks. The SDK's client would open it only after a
handshake, and keep it. But a session has just one, which another process's call may need next.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from itertools import chain, repeat

import anyio

from toolbay.upstream.mcp.remote import McpHttp

_OPENING_SECONDS = 0.5  # some servers send no headers before their first event
_TAKEN = 409
_QUICK_PAUSES = 0.02, 0.05, 0.1  # the server may not have seen the last call's stream close yet
_PAUSE_SECONDS = 1


class SessionStream:
    def __init__(self, http: McpHttp) -> None:
        self._http = http
        self._reader: asyncio.Task[None] | None = None
        self._calls = 0
        self._is_settled = asyncio.Event()  # it is open, or not worth waiting for
        self._is_offered = True

    @asynccontextmanager
    async def held_open(self, revision: str) -> AsyncIterator[None]:
        if self._reader is None and self._is_offered:
            self._is_settled = asyncio.Event()
            self._reader = asyncio.create_task(self._read(revision, self._is_settled))
        self._calls += 1
        try:
            with anyio.move_on_after(_OPENING_SECONDS):
                await self._is_settled.wait()
            yield
        finally:
            self._calls -= 1
            if self._reader and not self._calls:
                reader, self._reader = self._reader, None
                reader.cancel()
                await asyncio.wait([reader], timeout=_OPENING_SECONDS)  # before Lambda freezes the process

    async def _read(self, revision: str, is_settled: asyncio.Event) -> None:
        with suppress(Exception):  # the calls go on without it
            for pause in chain(_QUICK_PAUSES, repeat(_PAUSE_SECONDS)):
                async with aclosing(await self._http.open_session_stream(revision)) as response:
                    if response.status_code != _TAKEN or pause == _PAUSE_SECONDS:
                        is_settled.set()
                    if response.is_success:
                        async for _ in response.aiter_raw():
                            pass
                    elif response.status_code != _TAKEN:
                        self._is_offered = response.status_code != 405
                        return
                await asyncio.sleep(pause)
        is_settled.set()
