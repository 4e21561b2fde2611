"""A browser's request, and the three ways to answer it: a page, a redirect, and a way out to another site."""

import hmac
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from aws_lambda_powertools.event_handler import Response

from toolbay.domain.errors import ToolbayError, Unauthorized
from toolbay.domain.keys import Caller
from toolbay.services.waiting import audience
from toolbay.web import wire
from toolbay.web.dashboard import cookies, wording
from toolbay.web.dashboard.templating import environment
from toolbay.web.requests import HttpRequest

HOME = "/dashboard"

Answer = Response[str]

_MOST_COUNTED = 999
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # an address may hold a link's token or an authorization code
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",  # for a web view that ignores frame-ancestors (RFC 9700, 4.16)
}


@dataclass(frozen=True, slots=True)
class Page(HttpRequest):
    session: Caller | None = None
    project_name: str = ""
    form: Mapping[str, str] = field(default_factory=dict, repr=False)
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    problem: str | None = None  # why the form was refused, when its page is shown again
    problem_field: str | None = None  # the field beside which that is told, in place of the top of the page

    @property
    def caller(self) -> Caller:
        if self.session is None:
            raise Unauthorized("You are signed out. Sign in, and try again.")
        return self.session

    @property
    def target(self) -> str:
        """The path and query that were asked for."""
        path, query = self.event["rawPath"], self.event.get("rawQueryString")
        return f"{path}?{query}" if query else str(path)

    @property
    def form_token(self) -> str:
        """Only a page of this session can know it, and it says nothing about the cookie."""
        return hmac.new((cookies.read(self, cookies.SESSION) or "").encode(), b"form", "sha256").hexdigest()

    @property
    def inbox_count(self) -> int:
        """An error's page must show during an outage too."""
        with suppress(ToolbayError):
            calls = audience.list_calls(self.gateway, self.caller, None, _MOST_COUNTED).values
            return sum(audience.waits_for(self.caller, call) for call in calls)
        return 0

    @property
    def was_posted(self) -> bool:
        return bool(self.event["requestContext"]["http"]["method"] == "POST")

    def with_error(self, error: ToolbayError) -> Self:
        return replace(self, problem=wording.for_people(error), problem_field=getattr(error, "field_id", None))

    def field(self, name: str) -> str:
        return self.form.get(name, "").strip()

    def texts(self, *names: str) -> dict[str, Any]:
        """One that was left blank is None, which stands for a setting's default."""
        return {name: self.field(name).replace("\r\n", "\n") or None for name in names}

    def checkboxes(self, *names: str) -> dict[str, Any]:
        return {name: name in self.form for name in names}

    def lines(self, name: str) -> list[str]:
        """A field that holds one item a line."""
        return [line.strip() for line in self.field(name).split("\n") if line.strip()]

    def number(self, name: str) -> int | str | None:
        """Text that is no number is kept, for the check that follows to refuse."""
        typed = self.field(name)
        return int(typed) if typed.isdecimal() and len(typed) < 20 else typed or None

    def parse(self, model: type[wire.M]) -> wire.M:
        """The form, or else the query. A field that was left blank counts as absent."""
        given = self.form or self.query()
        return wire.parse(model, {name: value for name, value in given.items() if value.strip()})

    def render(self, template: str, status: int = 200, /, **values: Any) -> Answer:
        text = environment().get_template(template).render(page=self, **values)
        headers = {**_HEADERS, "Content-Security-Policy": _POLICY}
        return Response(status, "text/html; charset=utf-8", text.encode(errors="replace").decode(), headers)

    def redirect_offsite(self, url: str) -> Answer:
        """Not a redirect: `form-action` follows a form through every redirect, and we cannot know where they lead."""
        return self.render("leaving.html", url=url)


def redirect(location: str) -> Answer:
    return Response(303, body="", headers={**_HEADERS, "Location": location})


def local_path(given: str | None) -> str:
    """`given` if every browser would read it as a path on this gateway, and otherwise the home page."""
    if given and given.isascii() and given.isprintable() and not {" ", "\\"} & set(given):
        return given if given.startswith("/") and not given.startswith("//") else HOME
    return HOME
