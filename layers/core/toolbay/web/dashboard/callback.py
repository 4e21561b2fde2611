"""Where a service's authorization server meets the gateway: the callback, and the client metadata document."""

from toolbay.services.connectors import oauth_connect
from toolbay.services.connectors.oauth_connect import SignInFailed
from toolbay.web.dashboard import connect_intents
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.templating import address, connector_path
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
        return connect_intents.end(page, failure.key, error=failure.reason) or _explain(page, failure)
    account = connected.account
    back = address(connector_path(account.key), done="connected" if connected.has_tools else "saved")
    return connect_intents.end(page, account.key, accountId=account.id) or redirect(back)


def _explain(page: Page, failure: SignInFailed) -> Answer:
    return page.render("not_connected.html", failure.status, failure=failure)
