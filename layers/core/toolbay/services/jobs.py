"""Putting jobs on the queues."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict

from toolbay.domain.errors import Unavailable
from toolbay.domain.jobs import BuildIndex, Job
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout

logger = logging.getLogger(__name__)


def send(gateway: Gateway, jobs: Sequence[Job]) -> None:
    for queue in sorted({job.queue for job in jobs}):
        gateway.backend.queues.send(queue, [json.dumps(asdict(job)) for job in jobs if job.queue == queue])


def follow_up(gateway: Gateway, *jobs: Job) -> None:
    """Queue jobs after a write. The schedule would find the work too, so a failure here only delays it."""
    try:
        send(gateway, jobs)
    except Unavailable:
        logger.warning("A job could not be queued, and is left to the schedule.")


def follow_up_with_build(gateway: Gateway, project_id: str) -> None:
    try:
        inputs = gateway.records.count(Layout(project_id).inputs)
    except Unavailable:
        inputs = None
    follow_up(gateway, BuildIndex(project_id, inputs))
