"""The call queue: running the calls that outlive their request."""

from toolbay.domain.jobs import AdvanceCall
from toolbay.services.gateway import Gateway
from toolbay.services.waiting import worker
from toolbay.web.queues import Consumer


@Consumer
def handler(gateway: Gateway, job: AdvanceCall) -> None:
    worker.advance(gateway, job)
