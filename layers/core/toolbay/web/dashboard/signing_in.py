"""Signing in to the dashboard, by key or by one-time link, and out again."""

import time
from contextlib import suppress
from dataclasses import replace

from toolbay.domain.errors import ToolbayError, Unauthorized
from toolbay.domain.keys import Caller, Token
from toolbay.services.identity import authentication, projects
from toolbay.services.identity.keys import Minted
from toolbay.services.people import connect_intents, sessions
from toolbay.web.dashboard import cookies
from toolbay.web.dashboard.connect_intents import connect
from toolbay.web.dashboard.page import Answer, Page, local_path, redirect
from toolbay.web.dashboard.paths import address, intent_path
from toolbay.web.dashboard.routing import SIGN_IN, Pages

pages = Pages()

_LINK = "/dashboard/link"


def with_cookie(page: Page, session: Minted, answer: Answer) -> Answer:
    """Puts a new session in the browser, and ends the one that it replaces."""
    if page.session:
        sessions.close_session(page.gateway, page.session)
    seconds = (session.key.expires_at or 0) - time.time()
    answer.cookies.append(cookies.keep(page, cookies.SESSION, session.token.text, seconds))
    return answer


@pages.get(SIGN_IN, needs_key=False)
def show_sign_in(page: Page) -> Answer:
    onward = local_path(page.form.get("next") or page.query().get("next"))
    if page.session and not page.problem:
        return redirect(onward)
    return page.render("sign_in.html", onward=onward)


@pages.post(SIGN_IN, needs_key=False, form_of=show_sign_in)
def sign_in(page: Page) -> Answer:
    key = page.field("key").removeprefix("Bearer ").strip("\"' ")
    return with_cookie(page, sessions.open_session(page.gateway, key), redirect(local_path(page.form.get("next"))))


@pages.get(_LINK, needs_key=False)
def show_link(page: Page) -> Answer:
    """Only asks. Mail scanners and chat previews open links too, and a stranger's link must not swap a session."""
    token = page.query().get("token", "")
    if opened := _page_of_used_link(page, token):
        return redirect(opened)
    invited = _invited_by(page, token)
    project = projects.stored_project(page.gateway, invited.project_id).value
    return page.render("link.html", token=token, invited=invited, project=project)


@pages.post(_LINK, needs_key=False)
def use_link(page: Page) -> Answer:
    token = page.field("token")
    if opened := _page_of_used_link(page, token):
        return redirect(opened)
    project = projects.stored_project(page.gateway, _invited_by(page, token).project_id).value
    link_id = Token.parse(token).key_id
    if page.session and sessions.use_link_within(page.gateway, page.session, token):
        return connect(page, link_id)
    session = sessions.open_session(page.gateway, token)
    caller = authentication.identify(page.gateway, session.token.text, kinds=["session"])
    signed_in = replace(page, session=caller, project_name=project.name)
    try:
        answer = connect(signed_in, link_id)
    except ToolbayError:  # the link is used up, so the person needs the session all the same
        answer = redirect(intent_path(link_id))
    return with_cookie(page, session, answer)


@pages.post("/dashboard/sign-out")
def sign_out(page: Page) -> Answer:
    """With `next`, someone else is to sign in and go on there."""
    sessions.close_session(page.gateway, page.caller)
    onward = page.field("next") and local_path(page.field("next"))
    answer = redirect(address(SIGN_IN, next=onward, another=bool(onward)))
    answer.cookies.append(cookies.forget(page, cookies.SESSION))
    return answer


def _page_of_used_link(page: Page, token: str) -> str | None:
    """The connect page of a link already used, which the browser's Back button reopens."""
    with suppress(Unauthorized):
        link_id = Token.parse(token).key_id
        return intent_path(link_id) if connect_intents.find(page.gateway, page.caller, link_id) else None
    return None


def _invited_by(page: Page, token: str) -> Caller:
    try:
        return authentication.identify(page.gateway, token, kinds=["link"])
    except Unauthorized:
        raise Unauthorized("This link has been used, has expired or is not complete. Ask for a new one.") from None
