"""Tells a listener when a server says that its tools have changed."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)

_ECHO_SECONDS = 1


class ToolChanges:
    """The `notifications/tools/list_changed` of one connection. It lives on the event loop, and the listener blocks."""

    def __init__(self, listener: Callable[[], None] | None = None) -> None:
        self._listener = listener
        self._is_pending = self._has_echoed = False
        self._echoes_until = 0.0
        self._delivery: asyncio.Task[None] | None = None

    def note(self) -> None:
        """Some servers send one whenever they are listed, which would never end. Only the first of those counts."""
        is_echo = time.monotonic() < self._echoes_until
        if self._listener is None or (is_echo and self._has_echoed):
            return
        self._has_echoed, self._is_pending = is_echo, True
        if self._delivery is None or self._delivery.done():
            self._delivery = asyncio.create_task(self._deliver(self._listener))

    @contextmanager
    def listing(self) -> Iterator[None]:
        self._echoes_until = math.inf
        try:
            yield
        finally:
            self._echoes_until = time.monotonic() + _ECHO_SECONDS

    def expect(self) -> None:
        """A call begins, so the next one is no echo."""
        self._echoes_until, self._has_echoed = 0, False

    async def flush(self, seconds: float) -> None:
        """Wait for the listener, as Lambda freezes the process once a call is answered."""
        if self._delivery and not self._delivery.done():
            await asyncio.wait([self._delivery], timeout=seconds)

    async def _deliver(self, listener: Callable[[], None]) -> None:
        while self._is_pending:  # a burst is delivered once or twice
            self._is_pending = False
            try:
                await asyncio.to_thread(listener)
            except Exception as error:
                logger.warning("A change of a server's tools is left to the schedule, after %s.", type(error).__name__)
