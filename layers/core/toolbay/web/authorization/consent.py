"""The consent page. Its form goes back to the same address, so the request is checked anew and nothing is stored."""

from toolbay.domain.errors import Conflict
from toolbay.services.identity import keys
from toolbay.services.oauth_server import clients, consent, redirects
from toolbay.services.oauth_server.protocol import OAuthRefusal, Parameters
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages

pages = Pages()

_AUTHORIZE = "/oauth/authorize"


@pages.get(_AUTHORIZE)
def ask_for_consent(page: Page) -> Answer:
    parameters = Parameters(page.event["rawQueryString"])
    redirect_to = consent.find_redirect(page.gateway, page.site, parameters)
    try:
        request = consent.read_request(page.gateway, page.caller, page.site, redirect_to, parameters)
    except OAuthRefusal as refusal:
        if redirects.is_loopback(redirect_to.redirect_uri):
            return redirect(redirect_to.url_with(refusal.fields))
        return _show_return_link(page, redirect_to, refusal, refusal.status)
    return page.render(
        "consent.html",
        request=request,
        client=redirect_to.client,
        publisher=clients.host_of(redirect_to.client.id),
        website=redirects.website_of(redirect_to.redirect_uri),
        connectors=consent.connectors_to_offer(page.gateway, page.caller),
        earlier=consent.earlier_grants(page.gateway, page.caller, redirect_to.client),
    )


@pages.post(_AUTHORIZE, form_of=ask_for_consent)
def answer_consent(page: Page) -> Answer:
    parameters = Parameters(page.event["rawQueryString"])
    redirect_to = consent.find_redirect(page.gateway, page.site, parameters)
    if page.field("shown") != redirect_to.redirect_uri:
        raise Conflict("The client has changed its address since you were asked. Look again before you answer.")
    if page.field("answer") != "allow":
        denial = OAuthRefusal("access_denied", "The person declined.")
        if redirects.is_loopback(redirect_to.redirect_uri):
            return page.redirect_offsite(redirect_to.url_with(denial.fields))
        return _show_return_link(page, redirect_to, denial)
    request = consent.read_request(page.gateway, page.caller, page.site, redirect_to, parameters)
    read_only = "read_only" in page.form
    chosen = [name.removeprefix("connector-") for name in page.form if name.startswith("connector-")]
    onward = consent.give_consent(page.gateway, page.caller, request, read_only=read_only, connectors=chosen)
    for grant in consent.earlier_grants(page.gateway, page.caller, redirect_to.client):
        if f"end-{grant.id}" in page.form:
            keys.revoke_key(page.gateway, page.caller, grant.id)
    return page.redirect_offsite(onward)


def _show_return_link(
    page: Page, redirect_to: consent.ClientRedirect, refusal: OAuthRefusal, status: int = 200
) -> Answer:
    """Anyone can register any website, so an error or a denial leads to one only by a click (RFC 9700, 4.11.2)."""
    url = redirect_to.url_with(refusal.fields)
    return page.render("consent_refused.html", status, refusal=refusal, redirect_to=redirect_to, url=url)
