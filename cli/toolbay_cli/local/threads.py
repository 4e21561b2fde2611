"""Threads for requests and jobs.

The standard library's pool would make the process wait at its end for a silent server, and keep every thread of a
burst. And when it cannot start a thread, it raises an error but still runs the work later.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from toolbay.domain.exhaustion import overloaded

T = TypeVar("T")

_IDLE_SECONDS = 2
_KEPT_THREADS = 2  # glibc would give each new index builder another heap, and keep them all

_Inbox = SimpleQueue[Callable[[], None] | None]


class ThreadPool:
    """Work never waits for a thread: whoever submits it limits how much there is."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._threads: dict[_Inbox, threading.Thread] = {}
        self._idle: list[_Inbox] = []  # the most recently used last
        self._lock = threading.Lock()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        """Raises `Unavailable` if no thread can be started. The work is then never run."""
        future = Future[T]()
        future.set_running_or_notify_cancel()
        with self._lock:
            inbox = self._idle.pop() if self._idle else self._start_thread()
            inbox.put(partial(self._run, work, future, inbox))
        return future

    def close(self, wait_seconds: float) -> None:
        """Work that takes longer is left to end with the process."""
        deadline = time.monotonic() + wait_seconds
        with self._lock:
            threads = self._threads.copy()
        for inbox in threads:
            inbox.put(None)
        for thread in threads.values():
            thread.join(max(0, deadline - time.monotonic()))

    def _start_thread(self) -> _Inbox:
        inbox = _Inbox()
        thread = threading.Thread(target=self._serve, args=[inbox], name=self._name, daemon=True)
        try:
            thread.start()
        except RuntimeError as error:
            raise overloaded() from error
        self._threads[inbox] = thread
        return inbox

    def _serve(self, inbox: _Inbox) -> None:
        while task := self._next_task(inbox):
            task()
            del task  # or an idle thread would keep its last request and answer in memory

    def _next_task(self, inbox: _Inbox) -> Callable[[], None] | None:
        while True:
            try:
                return inbox.get(timeout=_IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if inbox in self._idle[:-_KEPT_THREADS]:
                        self._idle.remove(inbox)
                        del self._threads[inbox]
                        return None

    def _run(self, work: Callable[[], T], future: Future[T], inbox: _Inbox) -> None:
        try:
            finish = partial(future.set_result, work())
        except BaseException as error:
            finish = partial(future.set_exception, error)
        with self._lock:
            self._idle.append(inbox)  # first, so that the caller's next request finds this thread free
        finish()
