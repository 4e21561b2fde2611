"""EventBridge events: the schedule's tick, and a user's own request for a refresh."""

from uuid import UUID

from pydantic import Field

from toolbay.domain import names
from toolbay.domain.jobs import RefreshConnector
from toolbay.services import jobs
from toolbay.services.refresh import schedule
from toolbay.web.observability import begin_invocation
from toolbay.web.requests import Event
from toolbay.web.wire import Query, parse


class RefreshRequested(Query):
    project_id: UUID
    connection_key: str | None = Field(None, pattern=names.KEY_PATTERN)


def handler(event: Event, context: object) -> None:
    gateway = begin_invocation(context)
    if event.get("detail-type") == "Refresh Requested":
        asked = parse(RefreshRequested, event["detail"])
        jobs.send(gateway, [RefreshConnector(str(asked.project_id), asked.connection_key)])
    else:
        schedule.tick(gateway)
