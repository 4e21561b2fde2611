"""Runs asynchronous network work for blocking callers, on one event loop that starts at its first use."""

import logging
import threading
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any, TypeVar

import httpx2

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.exhaustion import overloaded
from toolbay.upstream.errors import TimedOut, UpstreamError
from toolbay.upstream.net.faults import network_fault
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.net.http import GuardedClient
from toolbay.upstream.net.loop import Loop

T = TypeVar("T")


class Network:
    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self.before_close: list[Callable[[], Coroutine[Any, Any, None]]] = []  # these end what lives on the loop
        self._loop: Loop | None = None
        self._lock = threading.Lock()
        # These log URLs, session ids and pieces of what servers send. Their faults reach the caller as errors.
        for name in ("mcp.client", "httpx2", "httpcore2"):
            logging.getLogger(name).setLevel(logging.CRITICAL)

    @property
    def is_running(self) -> bool:
        return self._loop is not None

    def run(self, work: Coroutine[Any, Any, T], timeout: float | None, cancellation: Cancellation | None = None) -> T:
        """Runs asynchronous work where the connections live."""
        try:
            with self._lock:
                loop = self._loop = self._loop or Loop()
        except (OSError, RuntimeError) as error:
            work.close()
            raise overloaded() from error
        return loop.run(work, timeout, cancellation)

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
            raise UpstreamError(network_fault(error)) from None

    def close(self) -> None:
        with self._lock:
            if self._loop:
                for step in self.before_close:
                    self._loop.run(step(), None)
                self._loop.stop()
                self._loop = None
