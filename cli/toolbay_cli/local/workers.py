"""Runs the queues and the schedule in threads, through the same handlers that Lambda runs."""

import json
import logging
import sys
import threading
import time
from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import partial
from typing import Self

from toolbay.domain.errors import Unavailable
from toolbay.domain.jobs import QueueName
from toolbay.services.calls.processes import end_outdated_processes
from toolbay.services.gateway import Gateway
from toolbay.storage.embedded.queues import LEASE_SECONDS, Message, SqliteQueues
from toolbay.wiring import chat_model
from toolbay_cli.local.router import QUEUE_FUNCTIONS, deliver, invoke, load_before_threads
from toolbay_cli.local.threads import ThreadPool

logger = logging.getLogger(__name__)

# Refreshes mostly wait for servers, and a silent one must hold up no other. Of the builders, one may be embedding.
_AT_ONCE: dict[QueueName, int] = {"refresh": 64, "build": 2, "examples": 2}
_TOO_LONG_TO_WAIT_FOR = "embed_tools", "generate_examples"
_POLL_SECONDS = 0.02
_RETRY_SECONDS = 0.5
_PROCESS_CHECK_SECONDS = 1
_STALLED_DISPATCHER_SECONDS = 10
_STALLED_JOB_SECONDS = 900  # as long as Lambda would let one run
_LONGEST_TICK_SECONDS = 60
_DRAIN_SECONDS = 5
# During a build, a request waits this long for the interpreter after each read or write. Python's own is ten times it.
_SWITCH_INTERVAL_SECONDS = 0.0005


@dataclass(slots=True)
class _PeriodicTask:
    """Something that the dispatcher does again and again. If it fails, the others are still done."""

    purpose: str  # follows "could not"
    run: Callable[[], None]
    every_seconds: float = 0
    due_at: float = 0
    failing_since: float | None = None

    def run_if_due(self) -> None:
        if (now := time.monotonic()) < self.due_at:
            return
        try:
            self.run()
        except BaseException as error:
            if self.failing_since is None:  # logged once, however long it goes on
                self.failing_since = now
                _log_failure(f"The workers could not {self.purpose}, and will try again.", error)
            self.due_at = now + _RETRY_SECONDS
        else:
            self.due_at, self.failing_since = now + self.every_seconds, None


class Workers:
    """A context manager. Work that it leaves undone stays in the queues for the next process."""

    def __init__(self, gateway: Gateway, queues: SqliteQueues, *, schedule: bool = False) -> None:
        self._gateway, self._queues = gateway, queues
        self._tasks = [_PeriodicTask("renew their leases", self._renew_leases, LEASE_SECONDS / 3)]
        if schedule:  # its first tick is at once, to find whatever a crash left unqueued
            tick_seconds = min(_LONGEST_TICK_SECONDS, 15 * gateway.settings.refresh_minutes)
            self._tasks += [
                _PeriodicTask("run the schedule", self._tick, tick_seconds),
                _PeriodicTask(
                    "check the stdio servers", partial(end_outdated_processes, gateway), _PROCESS_CHECK_SECONDS
                ),
            ]
        # A command that ends in a moment would pay for an answer of the model, and be gone before it came.
        asks_the_model = schedule and gateway.settings.llm_model
        served = [queue for queue in _AT_ONCE if queue != "examples" or asks_the_model]
        self._tasks += [_PeriodicTask(f"start {queue} jobs", partial(self._start_jobs, queue)) for queue in served]
        self._pools = {queue: ThreadPool("worker") for queue in _AT_ONCE}
        self._running: dict[QueueName, dict[Message, float]] = {queue: {} for queue in _AT_ONCE}  # and since when
        self._last_round = time.monotonic()
        self._wake = threading.Event()
        self._stopped = False
        self._dispatcher = threading.Thread(target=self._dispatch, name="dispatcher", daemon=True)

    def __enter__(self) -> Self:
        load_before_threads(["schedule_refresh", *QUEUE_FUNCTIONS.values()])
        if self._gateway.settings.llm_model:
            chat_model(self._gateway.settings).close()  # for its imports, likewise
        sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
        self._last_round = time.monotonic()
        self._dispatcher.start()
        self._gateway.check_workers = self.check
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped = True
        self._gateway.stopping.set()
        self._dispatcher.join()
        self._pools["refresh"].close(0)  # a refresh has no progress to save
        self._pools["examples"].close(0)  # each answer was stored as it came
        self._pools["build"].close(_DRAIN_SECONDS)

    def check(self) -> None:
        """Raise `Unavailable` if queued work is not being done. Anyone may ask, so it quotes no error."""
        if fault := self._fault(time.monotonic()):
            raise Unavailable(f"The background workers {fault}. See the gateway's log, and restart it if this lasts.")

    def finish(self, *, but: Set[str]) -> None:
        """Waits a while for the queued jobs, whichever process does them. Those that need a model take too long."""
        deadline = time.monotonic() + _DRAIN_SECONDS
        while time.monotonic() < deadline and any(
            json.loads(body)["job"] not in _TOO_LONG_TO_WAIT_FOR for body in self._queues.bodies() if body not in but
        ):
            time.sleep(_POLL_SECONDS)

    def _fault(self, now: float) -> str | None:
        if not self._dispatcher.is_alive():
            return "have stopped"
        if now - self._last_round > _STALLED_DISPATCHER_SECONDS:
            return f"have stalled: they have not read the queues for {now - self._last_round:.0f} seconds"
        for task in self._tasks:
            if (since := task.failing_since) is not None and now - since > _STALLED_DISPATCHER_SECONDS:
                return f"have stalled: for {now - since:.0f} seconds they could not {task.purpose}"
        for queue, running in self._running.items():
            starts = running.copy().values()
            if len(starts) >= _AT_ONCE[queue] and now - max(starts) > _STALLED_JOB_SECONDS:
                return f"have stalled: every {queue} worker has been on its job for {now - max(starts):.0f} seconds"
        return None

    def _dispatch(self) -> None:
        while not self._stopped:
            self._wake.clear()
            for task in self._tasks:
                task.run_if_due()
            self._last_round = time.monotonic()
            self._wake.wait(_POLL_SECONDS)

    def _tick(self) -> None:
        invoke("schedule_refresh", {"detail-type": "Scheduled Event", "detail": {}}, self._gateway)

    def _renew_leases(self) -> None:
        if held := [message for running in self._running.values() for message in running.copy()]:
            self._queues.renew(held)

    def _start_jobs(self, queue: QueueName) -> None:
        running = self._running[queue]
        while len(running) < _AT_ONCE[queue] and (message := self._queues.receive(queue)):
            running[message] = time.monotonic()
            try:
                self._pools[queue].submit(partial(self._work, queue, message))
            except BaseException:
                del running[message]  # it comes back when its lease ends
                raise

    def _work(self, queue: QueueName, message: Message) -> None:
        try:
            self._queues.settle(message, failed=deliver(self._gateway, queue, str(message.id), message.body))
        except BaseException as error:
            _log_failure("A job stays in its queue, and will run again.", error)
        finally:
            del self._running[queue][message]
            self._wake.set()


def _log_failure(what: str, error: BaseException) -> None:
    if isinstance(error, Unavailable):
        logger.warning("%s %s", what, error)
    else:
        logger.error(what, exc_info=error)
