"""Limits each connector's calls in flight, so that a hung server holds only its share of threads and sockets."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from toolbay.upstream.errors import UpstreamError

CALLS_PER_CONNECTOR = 128
# With this many calls in flight on all connectors together, each has a smaller limit. So there is still room for a
# healthy server when many others hang.
CROWDED_CALLS = 512
CALLS_PER_CONNECTOR_WHEN_CROWDED = 8

_WAIT_SECONDS = 1


@dataclass(slots=True)
class _Share:
    calls: int = 0
    admitted_at: float = 0


class Bulkhead:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._shares: dict[str, _Share] = {}  # of the connectors that have calls in flight
        self._total = 0
        self._call_ended = threading.Condition()

    @contextmanager
    def admit(self, connector_id: str) -> Iterator[None]:
        """Count a call for the length of the block, or raise `UpstreamError` if the connector is at its limit."""
        with self._call_ended:
            self._wait_for_room(connector_id)
            share = self._shares.setdefault(connector_id, _Share())
            share.calls, share.admitted_at = share.calls + 1, time.monotonic()
            self._total += 1
        try:
            yield
        finally:
            with self._call_ended:
                self._total -= 1
                share.calls -= 1
                if not share.calls:
                    del self._shares[connector_id]
                self._call_ended.notify_all()

    def _wait_for_room(self, connector_id: str) -> None:
        """A burst on a healthy server waits its turn. Once nothing has got through for a second, nobody waits."""

        def share() -> _Share:
            return self._shares.get(connector_id) or _Share()

        def has_room() -> bool:
            is_crowded = self._total >= CROWDED_CALLS
            return share().calls < (CALLS_PER_CONNECTOR_WHEN_CROWDED if is_crowded else CALLS_PER_CONNECTOR)

        if not self._call_ended.wait_for(has_room, share().admitted_at + _WAIT_SECONDS - time.monotonic()):
            raise UpstreamError(
                f"Too many calls to this server are waiting for an answer ({share().calls}), so this one was not sent. "
                "Try again later."
            )
