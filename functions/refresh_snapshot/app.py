"""The refresh queue: asking servers for their tools."""

from toolbay.domain.jobs import CountUsage, RefreshAccount, RefreshConnector, RefreshJob, RevokeGrant, SweepProject
from toolbay.services.audit import counting
from toolbay.services.credentials import upstream_grants
from toolbay.services.gateway import Gateway
from toolbay.services.refresh import fetch, schedule
from toolbay.web.queues import Consumer


@Consumer
def handler(gateway: Gateway, job: RefreshJob) -> None:
    match job:
        case RefreshAccount():
            fetch.refresh_account(gateway, job)
        case RefreshConnector():
            schedule.refresh_connector(gateway, job)
        case SweepProject():
            schedule.sweep_project(gateway, job)
            counting.count_usage(gateway, job.project_id)
        case CountUsage():
            counting.count_usage(gateway, job.project_id)
        case RevokeGrant():
            upstream_grants.revoke_grant(gateway, job)
