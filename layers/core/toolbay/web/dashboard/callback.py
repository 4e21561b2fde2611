"""Where a service's authorization server meets the gateway: the callback, and the client metadata document."""

from toolbay.services.connectors import oauth_connect
from toolbay.services.connectors.oauth_connect import Connected, SignInFailed
from toolbay.web.dashboard import connect_intents
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address, connector_path
from toolbay.web.dashboard.routing import Pages
from toolbay.web.responses import json_response

pages = Pages()


@pages.get("/dashboard/oauth/client.json", needs_key=False)
def get_client_metadata(page: Page) -> Answer:
    return json_response(oauth_connect.client_metadata(page.site))


@pages.get("/dashboard/oauth/{issuer}/callback", needs_key=False)
def finish_sign_in(page: Page, issuer: str) -> Answer:
    """Someone who is signed out is not asked to sign in, as no new session could finish it."""
    if page.session is None:
        message = "This sign-in was started in another browser, or in a session that has ended."
        return _explain(page, SignInFailed("other_browser", message))
    try:
        connected = oauth_connect.finish_sign_in(page.gateway, page.caller, page.site, page.site.url + page.target)
    except SignInFailed as failure:
        link_id = failure.pending and failure.pending.link_id
        onward = connect_intents.return_url_with(page, link_id, error=failure.reason) if link_id else None
        return redirect(onward) if onward else _explain(page, failure)
    account = connected.account
    if not (onward := connected.link_id and connect_intents.fulfil(page, connected.link_id, account.id)):
        return redirect(address(connector_path(account.key), done=_notice(connected)))
    if connected.person == "another":
        return page.render("connected.html", onward=onward, is_another_person=True)
    return redirect(onward)


def _notice(connected: Connected) -> str:
    if connected.person in ("another", "unknown"):
        return f"{connected.person}-person"
    return "connected" if connected.has_tools else "saved"


def _explain(page: Page, failure: SignInFailed) -> Answer:
    return page.render("not_connected.html", failure.status, failure=failure)
