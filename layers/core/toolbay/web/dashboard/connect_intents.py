"""A sign-in link that leads straight to connecting one account, then back to the app that sent the person.

Each link has a page of its own, on which it can be tried again or given up, whatever has happened on the way.
"""

from collections.abc import Callable
from urllib.parse import parse_qsl, urlencode, urlsplit

from toolbay.domain.errors import Conflict, NotFound
from toolbay.domain.keys import Caller, OpenedIntent
from toolbay.services.connectors import oauth_connect
from toolbay.services.connectors.lookup import usable_accounts
from toolbay.services.connectors.oauth_connect import SignInFailed
from toolbay.services.people import connect_intents
from toolbay.web.dashboard.page import HOME, Answer, Page, redirect
from toolbay.web.dashboard.paths import connector_path, intent_path
from toolbay.web.dashboard.routing import Pages, error_page
from toolbay.web.dashboard.subjects import subject_of
from toolbay.web.dashboard.tokens import WithToken, save_token

pages = Pages()

_INTENT = intent_path("{linkId}")


@pages.get(_INTENT)
def show_intent(page: Page, link_id: str) -> Answer:
    def show(opened: OpenedIntent, key: str) -> Answer:
        if opened.connected:  # they have come back from the app, and must be able to go further back
            onward = return_url_with(page, link_id, accountId=opened.connected) or connector_path(key)
            return page.render("connected.html", onward=onward, is_another_person=False)
        return page.render(
            "connect_intent.html", subject=subject_of(page, key), intent=opened.intent, path=intent_path(link_id)
        )

    return _with_intent(page, link_id, show)


@pages.post(_INTENT, needs=Caller.must_be_writer, form_of=show_intent)
def connect(page: Page, link_id: str) -> Answer:
    """Also what opening the link does."""

    def go_on(opened: OpenedIntent, key: str) -> Answer:
        gateway, caller, account_id = page.gateway, page.caller, opened.intent.account_id
        subject, connected = subject_of(page, key), opened.connected
        if connected is None and subject.takes_credentials and subject.auth == "oauth":
            return page.redirect_offsite(
                oauth_connect.begin_sign_in(gateway, caller, page.site, key, account_id=account_id, link_id=link_id)
            )
        if connected is None and subject.takes_credentials:
            if "csrf" not in page.form:  # the link has only just been opened
                return redirect(intent_path(link_id))
            given = page.parse(WithToken).model_copy(update={"account_id": account_id, "shared": False})
            connected = save_token(page, key, given, asks_the_server=True).id
        elif connected is None:
            connector = oauth_connect.ensure_connector(gateway, caller, key)
            connected = usable_accounts(gateway, caller, connector.generation)[0].id
        return _go(page, fulfil(page, link_id, connected) or connector_path(key))

    return _with_intent(page, link_id, go_on)


@pages.post(f"{_INTENT}/cancel")
def cancel_intent(page: Page, link_id: str) -> Answer:
    return _go(page, return_url_with(page, link_id, error="denied") or HOME)


def fulfil(page: Page, link_id: str, account_id: str) -> str | None:
    """Note the account, and give the way back."""
    if opened := connect_intents.find(page.gateway, page.caller, link_id):
        connect_intents.fulfil(page.gateway, page.caller, link_id, opened, account_id)
    return return_url_with(page, link_id, accountId=account_id)


def return_url_with(page: Page, link_id: str, **outcome: str) -> str | None:
    """The app's address with the outcome, if an app waits. Once there is an account, that is the outcome."""
    opened = connect_intents.find(page.gateway, page.caller, link_id)
    if not (opened and (url := connect_intents.return_url(page.gateway, page.caller, opened.intent))):
        return None
    parts, outcome = urlsplit(url), {"accountId": opened.connected} if opened.connected else outcome
    kept = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] not in ("accountId", "error")]
    return parts._replace(query=urlencode([*kept, *outcome.items()])).geturl()


def _with_intent(page: Page, link_id: str, step: Callable[[OpenedIntent, str], Answer]) -> Answer:
    """Run the step. If the person cannot fix its error, redirect to the app with an error code."""
    opened = connect_intents.find(page.gateway, page.caller, link_id)
    if opened is None or opened.intent.connection_key is None:
        return redirect(HOME)
    try:
        return step(opened, opened.intent.connection_key)
    except (NotFound, Conflict, SignInFailed) as error:
        onward = return_url_with(page, link_id, error=error.reason if isinstance(error, SignInFailed) else "changed")
        return _go(page, onward) if onward else error_page(page, error)


def _go(page: Page, url: str) -> Answer:
    return page.redirect_offsite(url) if page.was_posted and not url.startswith("/") else redirect(url)
