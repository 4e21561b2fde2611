"""The requests that this process is handling, so that `notifications/cancelled` can find the one it names."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mcp_types import CancelledNotification, RequestId
from pydantic import ValidationError

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.keys import Caller

_Name = tuple[str, str | None, str, RequestId | None]


class InFlight:
    """There are no sessions, so a request is known by its id and its caller's key.

    Clients that share a key may use one id at the same time. Then no notification cancels either request, as it
    might stop the other client's write.
    """

    def __init__(self) -> None:
        self._counts = Counter[_Name]()
        self._cancellations: dict[_Name, Cancellation | None] = {}
        self._lock = threading.Lock()

    @contextmanager
    def track(self, caller: Caller, request_id: RequestId | None) -> Iterator[None]:
        name = _name(caller, request_id)
        with self._lock:
            self._cancellations[name] = None if self._counts[name] else Cancellation.current()
            self._counts[name] += 1
        try:
            yield
        finally:
            with self._lock:
                self._counts[name] -= 1
                if not self._counts[name]:
                    del self._counts[name], self._cancellations[name]

    def cancel_if_asked(self, caller: Caller, message: bytes) -> None:
        """The SDK accepts the notification and drops it, so it is read here."""
        if b"cancelled" not in message:  # spares other messages a second parsing
            return
        with suppress(ValidationError):
            name = _name(caller, CancelledNotification.model_validate_json(message).params.request_id)
            if cancellation := self._cancellations.get(name):
                cancellation.cancel()


def _name(caller: Caller, request_id: RequestId | None) -> _Name:
    return caller.project_id, caller.key.id if caller.key else None, caller.user, request_id
