"""An event loop on a thread of its own, as the SDK is asynchronous and connections outlive each request."""

import asyncio
import logging
import math
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

import anyio.to_thread

from toolbay.domain.cancellation import Cancellation

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Loop:
    def __init__(self) -> None:
        # Made on the caller's thread, so that the caller gets the error if no file descriptor is left.
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="upstream", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:
            self._loop.close()
            raise

    def run(self, work: Coroutine[Any, Any, T], timeout: float | None, cancellation: Cancellation | None = None) -> T:
        """Raises `TimeoutError` or `CancelledError` at once, without waiting for the cancelled work to clean up."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        if cancellation:
            cancellation.on_cancel(future.cancel)
        try:
            return future.result(timeout)
        finally:
            future.cancel()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):
            main = self._loop.create_task(self._main())
            while not main.done():
                try:
                    self._loop.run_until_complete(main)
                except BaseException as error:  # asyncio lets a task's SystemExit end the loop, under every connection
                    logger.error("The upstream event loop goes on after %s.", type(error).__name__)

    async def _main(self) -> None:
        # DNS lookups run on anyio's threads. With its limit of 40, one name that hangs would hold up all others.
        anyio.to_thread.current_default_thread_limiter().total_tokens = math.inf
        await self._stopping.wait()
