"""An event loop on a thread of its own, as the SDK is asynchronous and connections outlive each request."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Loop:
    def __init__(self) -> None:
        started = Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]]()

        async def serve() -> None:
            started.set_result((asyncio.get_running_loop(), stopping := asyncio.Event()))
            await stopping.wait()

        self._thread = threading.Thread(target=lambda: asyncio.run(serve()), name="upstream", daemon=True)
        self._thread.start()
        self._loop, self._stopping = started.result()

    def run(self, work: Coroutine[Any, Any, T], timeout: float | None) -> T:
        """Raises `TimeoutError` on time, without waiting for the cancelled work to clean up."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result(timeout)
        finally:
            future.cancel()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()
