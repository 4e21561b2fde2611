"""The activity log, and usage."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from heapq import nsmallest
from typing import Annotated

from pydantic import Field

from toolbay.domain.activity import Activity
from toolbay.domain.errors import BadRequest
from toolbay.domain.keys import Caller
from toolbay.domain.usage import NO_CALLS, Totals, summed
from toolbay.services.audit import entries, reports
from toolbay.storage.records import Page as Entries
from toolbay.web.dashboard.page import Answer, Page
from toolbay.web.dashboard.routing import Pages
from toolbay.web.management.audit import ActivityQuery
from toolbay.web.wire import Query

pages = Pages()

_FILTERS = "user", "connectionKey", "toolName", "action", "outcome", "since", "until"
_PAGE_SIZE = 50
_TOP = 10


class Period(Query):
    days: Annotated[int, Field(ge=1, le=366)] = reports.DEFAULT_DAYS


@pages.get("/dashboard/activity")
def show_activity(page: Page) -> Answer:
    filters = {name: page.query().get(name, "").strip() for name in _FILTERS}
    try:
        asked = page.parse(ActivityQuery)
        wanted = replace(
            asked.as_filter(), connection_key=filters["connectionKey"] or None, tool_name=filters["toolName"] or None
        )
    except BadRequest as refusal:
        nothing = Entries[Activity]([], None)
        return page.with_error(refusal).render("activity.html", 400, found=nothing, filters=filters)
    found = entries.list_activity(page.gateway, page.caller, wanted, asked.cursor, _PAGE_SIZE)
    return page.render("activity.html", found=found, filters=filters)


@pages.get("/dashboard/usage", needs=Caller.must_be_admin)
def show_usage(page: Page) -> Answer:
    length = page.parse(Period).days
    since = reports.today() - timedelta(length - 1)
    report = reports.usage_report(page.gateway, page.caller, ("day", "tool", "connector", "user"), since, None)
    by_day, by_tool = report.totals["day"], report.totals["tool"]
    dates: list[date] = [since + timedelta(number) for number in range(length)]
    return page.render(
        "usage.html",
        report=report,
        length=length,
        days=[(day, by_day.get(day.isoformat(), NO_CALLS)) for day in dates],
        total=summed(("all", totals) for totals in by_day.values()).get("all", NO_CALLS),
        busiest=_most(by_tool, "calls"),
        failing=_most(by_tool, "errors"),
        connectors=_most(report.totals["connector"], "calls"),
        users=_most(report.totals["user"], "calls"),
    )


def _most(totals: Mapping[str, Totals], figure: str) -> list[tuple[str, Totals]]:
    having = (row for row in totals.items() if getattr(row[1], figure))
    return nsmallest(_TOP, having, key=lambda row: (-getattr(row[1], figure), row[0]))
