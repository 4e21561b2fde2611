"""Routes for the activity log and usage."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, cast

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from toolbay.answers import Activities, ActivityAnswer, UsageAnswer, UsageRow
from toolbay.domain import limits
from toolbay.domain.activity import ActivityFilter
from toolbay.domain.errors import BadRequest
from toolbay.domain.keys import Caller
from toolbay.domain.times import iso_or_none
from toolbay.domain.usage import Grouping, Totals
from toolbay.services.audit import entries, reports
from toolbay.web.api import Api
from toolbay.web.requests import Request
from toolbay.web.wire import Paging, Query

api = Api()

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[Tt ]\d\d:\d\d[0-9:.]*(?P<zone>[Zz]|[-+ ]\d\d:?(?:\d\d)?)?)?")


def _moment(text: str, *, is_end: bool = False) -> datetime:
    """A date stands for its start in UTC, or as an end for the start of the next day."""
    try:
        if not (match := _TIME.fullmatch(text := text.strip())):
            raise ValueError(text)
        if match["zone"]:  # in a query, a + that was not escaped arrives as a space
            text = text[: match.start("zone")] + match["zone"].replace(" ", "+")
        parsed = datetime.fromisoformat(text.upper())
        parsed = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        if not 1970 <= parsed.year < 3000:
            raise ValueError(text)
    except (ValueError, OverflowError):
        raise PydanticCustomError("time", "Input should be like 2026-03-31, or 2026-03-31T09:30:00Z") from None
    return parsed + timedelta(days=1) if is_end and _DATE.fullmatch(text) else parsed


def _checked_time(text: str) -> str:
    _moment(text)
    return text


def _listed(text: str | None) -> tuple[str, ...]:
    return tuple(part.strip().lower().removesuffix(".*") for part in (text or "").split(",") if part.strip())


_Blank = BeforeValidator(lambda value: value or None)  # as a form or a script leaves a filter that it does not use
_Text = Annotated[Annotated[str, Field(max_length=limits.PATTERN_CHARACTERS)] | None, _Blank]
_Time = Annotated[Annotated[str, AfterValidator(_checked_time)] | None, _Blank]


class ActivityQuery(Paging):
    user: _Text = None
    connection_key: _Text = None
    tool_name: _Text = Field(None, description="As its server has it, or as connector/tool.")
    action: _Text = Field(None, description="Such as `key.create`, or `key` for all of those. Commas separate several.")
    outcome: _Text = Field(None, description="`ok`, a code such as `DENIED`, or `error` for all but `ok`.")
    since: _Time = Field(None, description="A date or a time, in ISO 8601. Without a zone, it is UTC.")
    until: _Time = Field(None, description="A time, which is left out, or a date, which is included.")

    def as_filter(self) -> ActivityFilter:
        since = _moment(self.since).timestamp() if self.since else None
        until = _moment(self.until, is_end=True).timestamp() if self.until else None
        if since is not None and until is not None and since > until:
            raise BadRequest("since is later than until.")
        return ActivityFilter(
            user=self.user,
            connection_key=self.connection_key,
            tool_name=self.tool_name,
            actions=_listed(self.action),
            outcomes=_listed(self.outcome),
            since=since,
            until=until,
        )


class Days(Query):
    since: _Time = Field(None, description="The first UTC day. Left out, the report has 30 days.")
    until: _Time = Field(None, description="The last UTC day. Left out, it is today.")

    def days(self) -> tuple[date | None, date | None]:
        """A time stands for its whole day. Midnight, as an end, is that of the day before."""
        since = _moment(self.since).date() if self.since else None
        until = (_moment(self.until, is_end=True) - timedelta(microseconds=1)).date() if self.until else None
        return since, until


class UsageQuery(Days):
    by: Grouping = "day"
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", pattern=r"^([0-9a-f]{2}){0,2400}$", description="The previous page's nextCursor.")


@api.route("GET", "/v1/activity", "activity.list")
def list_activity(request: Request, query: ActivityQuery) -> Activities:
    """List calls and changes, newest first: the caller's own, or for an admin everyone's"""
    page = entries.list_activity(request.gateway, request.caller, query.as_filter(), query.cursor, query.limit)
    return {"activity": [cast("ActivityAnswer", each.as_json()) for each in page.values], "nextCursor": page.cursor}


@api.route("GET", "/v1/usage", "usage.get", needs=Caller.must_be_admin)
def get_usage(request: Request, query: UsageQuery) -> UsageAnswer:
    """Count calls, errors and time by user, connector, tool or day, in order of name"""
    report = reports.usage_report(request.gateway, request.caller, [query.by], *query.days())
    totals, after = report.totals[query.by], bytes.fromhex(query.cursor).decode(errors="replace")
    # By name, as an order by calls would shift between two pages.
    names = sorted(name for name in totals if name > after)
    return {
        "rows": [_row(name, totals[name]) for name in names[: query.limit]],
        "since": report.since.isoformat(),
        "until": report.until.isoformat(),
        "countedUntil": iso_or_none(report.counted_until),
        "nextCursor": names[query.limit - 1].encode().hex() if len(names) > query.limit else None,
    }


def _row(name: str, totals: Totals) -> UsageRow:
    return {
        "name": name,
        "calls": totals.calls,
        "errors": totals.errors,
        "totalMs": totals.total_ms,
        "averageMs": totals.average_ms,
        "maxMs": totals.max_ms,
    }
