"""Routes for browsers. Here a request gets its session, a form is checked for forgery, and an error becomes a page."""

import hmac
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver

from toolbay.domain.errors import BadRequest, Conflict, Forbidden, NotFound, Unauthorized
from toolbay.domain.site import origin_of
from toolbay.services.identity import authentication, projects
from toolbay.web.api import Api, Route, path_arguments
from toolbay.web.dashboard import cookies
from toolbay.web.dashboard.edits import Outdated
from toolbay.web.dashboard.forms import read_form
from toolbay.web.dashboard.page import Answer, Page, local_path, redirect
from toolbay.web.dashboard.paths import address
from toolbay.web.requests import HttpRequest
from toolbay.web.responses import for_the_caller
from toolbay.wiring import gateway_for

F = TypeVar("F", bound=Callable[..., Answer])

SIGN_IN = "/dashboard/sign-in"


@dataclass(frozen=True, slots=True)
class PageRoute(Route):
    """`needs_key` here means a session: without one, the person signs in and then comes back."""

    form_of: Callable[..., Answer] | None = None  # the page to show again, with the reason, when its form is refused

    def answer(self, visit: HttpRequest, path_values: dict[str, str]) -> Answer:
        page = Page(visit.event, visit.gateway)
        try:
            if self.needs_key:
                _refuse_scripts_of_other_sites(visit)
            page = _with_session(visit)
            if self.needs_key and page.session is None:
                return redirect(address(SIGN_IN, next=page.target if self.method == "GET" else _referrer(page)))
            if self.method == "POST":
                page = _with_form(page, needs_token=self.needs_key)
            if self.needs:
                self.needs(page.caller)
            return self._run(page, path_arguments(visit, path_values))
        except Exception as error:
            return error_page(page, error)

    def _run(self, page: Page, arguments: dict[str, str]) -> Answer:
        try:
            answer: Answer = self.function(page, **arguments)
        except (BadRequest, Conflict, Unauthorized) as refusal:
            if self.form_of is None:
                raise
            # An outdated form comes back as things are now, or a second press would undo the other change.
            again = replace(page, form={}) if isinstance(refusal, Outdated) else page
            answer = self.form_of(again.with_error(refusal), **arguments)
            answer.status_code = refusal.status
        return answer


class Pages(Api):
    """A Lambda handler. A route's function takes the `Page`, then its path's parameters."""

    def get(self, path: str, **options: Any) -> Callable[[F], F]:
        return self._page("GET", path, options)

    def post(self, path: str, **options: Any) -> Callable[[F], F]:
        return self._page("POST", path, options)

    def _page(self, method: str, path: str, options: dict[str, Any]) -> Callable[[F], F]:
        def register(function: F) -> F:
            self.routes.append(PageRoute(method, path, f"page.{function.__name__}", function, **options))
            return function

        return register

    def _make_resolver(self) -> APIGatewayHttpResolver:
        resolver = super()._make_resolver()

        @resolver.not_found
        def answer(_: Exception) -> Answer:
            return _NOWHERE.answer(
                HttpRequest(resolver.current_event.raw_event, gateway_for(resolver.lambda_context)), {}
            )

        return resolver


def _with_session(visit: HttpRequest) -> Page:
    if token := cookies.read(visit, cookies.SESSION):
        with suppress(Unauthorized):
            caller = authentication.identify(visit.gateway, token, kinds=["session"])
            project = projects.stored_project(visit.gateway, caller.project_id).value
            return Page(visit.event, visit.gateway, caller, project.name)
    return Page(visit.event, visit.gateway)


def error_page(page: Page, error: Exception) -> Answer:
    shown = for_the_caller(error)
    return page.render("error.html", shown.status, error=shown)


def _refuse_scripts_of_other_sites(visit: HttpRequest) -> None:
    """An HTTP API has one CORS setting for all routes, and RFC 9700 allows none at the authorization endpoint."""
    if visit.header("sec-fetch-mode") == "cors" and visit.header("sec-fetch-site") != "same-origin":
        raise Forbidden("This page is for a browser to open. A script on another site may not fetch it.")


def _with_form(page: Page, *, needs_token: bool) -> Page:
    """Read the form and check it for CSRF: by Sec-Fetch-Site or Origin, and with a session by its token too."""
    site, origin = page.header("sec-fetch-site"), page.header("origin")
    if site != "same-origin" and (site or origin not in (None, origin_of(page.site.url))):
        raise Forbidden("This form was sent from another site, so nothing was done.")
    form, files = read_form(page)
    if needs_token and not hmac.compare_digest(form.get("csrf", "").encode(), page.form_token.encode()):
        raise Forbidden("This form is from another session, so nothing was done. Reload its page, and try again.")
    return replace(page, form=form, files=files)


def _referrer(page: Page) -> str:
    return local_path((page.header("referer") or "").removeprefix(page.site.url))


def _show_nothing(page: Page) -> Answer:
    path: str = page.event["rawPath"]
    if path.endswith("/"):
        return redirect(local_path(path.rstrip("/")))
    raise NotFound("There is no page at this address.")


_NOWHERE = PageRoute("GET", "", "page.unknown", _show_nothing, needs_key=False)
