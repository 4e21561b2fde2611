"""A sign-in link that leads straight to connecting one account, then back to the app that sent the person."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from toolbay.domain.errors import ToolbayError
from toolbay.domain.keys import ConnectIntent
from toolbay.services.connectors import oauth_connect, status
from toolbay.services.connectors.oauth_connect import SignInFailed
from toolbay.services.people import sessions
from toolbay.web.dashboard.connector import CONNECTOR, subject_of
from toolbay.web.dashboard.page import HOME, Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages, error_page
from toolbay.web.dashboard.templating import connector_path

pages = Pages()


def begin(page: Page) -> Answer:
    """For a session that a link has just opened. The link is used up, so an error is an answer too."""
    intent = page.caller.key and page.caller.key.errand
    if not intent or (key := intent.connection_key) is None:
        return redirect(HOME)
    try:
        return _start_connecting(page, key, intent)
    except ToolbayError as error:
        reason = error.reason if isinstance(error, SignInFailed) else "changed"
        return end(page, key, error=reason) or error_page(page, error)


def end(page: Page, key: str | None, **outcome: str) -> Answer | None:
    """The way back to the app, if this session was sent to that connector by an app that waits for it."""
    if not _intent_for(page, key) or (return_url := sessions.end_intent(page.gateway, page.caller)) is None:
        return None
    parts = urlsplit(return_url)
    kept = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] not in ("accountId", "error")]
    url = parts._replace(query=urlencode([*kept, *outcome.items()])).geturl()
    return page.leave(url) if page.form else redirect(url)


@pages.get(f"{CONNECTOR}/errand")
def show_intent(page: Page, key: str) -> Answer:
    if (intent := _intent_for(page, key)) is None:
        return redirect(connector_path(subject_of(page, key).listed.key))
    return page.render("connect_intent.html", subject=subject_of(page, key), intent=intent)


@pages.post(f"{CONNECTOR}/errand/cancel")
def cancel_intent(page: Page, key: str) -> Answer:
    return end(page, key, error="denied") or redirect(HOME)


def _intent_for(page: Page, key: str | None) -> ConnectIntent | None:
    intent = page.caller.key and page.caller.key.errand
    return intent if intent and key and intent.connection_key == key else None


def _start_connecting(page: Page, key: str, intent: ConnectIntent) -> Answer:
    gateway, caller, subject = page.gateway, page.caller, subject_of(page, key)
    auth = subject.auth if subject.takes_credentials else None
    if auth == "oauth":
        return page.leave(oauth_connect.begin_sign_in(gateway, caller, page.site, key, account_id=intent.account_id))
    if auth == "headers":
        return redirect(connector_path(key, "errand"))
    oauth_connect.ensure_connector(gateway, caller, key)
    (shared,) = status.list_accounts(gateway, caller, key, None, 1).values
    return end(page, key, accountId=shared.account.id) or redirect(connector_path(key))
