"""The worker of stored calls, on one machine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from toolbay.domain import limits
from toolbay.domain.jobs import QueueName
from toolbay.services.gateway import Gateway
from toolbay.storage.ports import Queues
from toolbay_cli.local.router import deliver, load_before_threads
from toolbay_cli.local.threads import ThreadPool

_STOP_SECONDS = 2


@dataclass(frozen=True)
class _CallThreads:
    """Queues that start a call at once, in the process that queued it.

    So it reaches the stdio server that this process's other calls do, and no passing command takes it and then exits.
    The message needs no storing, as the call's record says that it is queued.
    """

    gateway: Gateway
    others: Queues
    threads: ThreadPool = field(default_factory=lambda: ThreadPool("call"))

    def send(self, queue: QueueName, bodies: Sequence[str], delay: int = 0) -> None:
        if queue != "calls":
            self.others.send(queue, bodies, delay)
            return
        load_before_threads(["run_call"])
        for body in bodies:
            self.threads.submit(partial(deliver, self.gateway, queue, "call", body))


@contextmanager
def running_calls(gateway: Gateway) -> Iterator[None]:
    """A command stays until its calls end. If it is interrupted, or a server stops, they are lost."""
    queues = _CallThreads(gateway, gateway.backend.queues)
    gateway.backend = replace(gateway.backend, queues=queues)
    try:
        yield
        if not gateway.stopping.is_set():
            queues.threads.close(limits.WORKER_CALL_SECONDS)
    finally:
        gateway.stopping.set()
        queues.threads.close(_STOP_SECONDS)
