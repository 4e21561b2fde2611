"""How one thread tells another that nobody is waiting for its request any more."""

from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_current: ContextVar["Cancellation | None"] = ContextVar("cancellation", default=None)


class Cancellation:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._signal = Future[None]()

    @staticmethod
    def current() -> "Cancellation | None":
        """That of the request being handled. There is none on AWS, which never says that a client has left."""
        return _current.get()

    def run(self, handle: Callable[[], T]) -> T:
        """Handle a request, with this as its current cancellation."""
        token = _current.set(self)
        try:
            return handle()
        finally:
            _current.reset(token)

    def cancel(self) -> None:
        self._signal.cancel()

    @property
    def is_cancelled(self) -> bool:
        return self._signal.cancelled()

    def on_cancel(self, stop: Callable[[], object]) -> None:
        """If it is cancelled already, `stop` runs at once."""
        self._signal.add_done_callback(lambda _: stop())
