"""The consent page. Its form goes back to the same address, so the request is checked anew and nothing is stored."""

from toolbay.domain.errors import Conflict
from toolbay.services.oauth_server import clients, consent, redirects
from toolbay.services.oauth_server.protocol import Parameters, Refusal
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages

pages = Pages()

_AUTHORIZE = "/oauth/authorize"


@pages.get(_AUTHORIZE)
def ask_for_consent(page: Page) -> Answer:
    parameters = Parameters(page.event["rawQueryString"])
    way_back = consent.find_way_back(page.gateway, page.site, parameters)
    try:
        offer = consent.make_offer(page.gateway, page.caller, page.site, way_back, parameters)
    except Refusal as refusal:
        if redirects.is_loopback(way_back.redirect_uri):
            return redirect(way_back.carrying(refusal.fields))
        return _offer_way_back(page, way_back, refusal, refusal.status)
    return page.render(
        "consent.html",
        offer=offer,
        client=way_back.client,
        publisher=clients.host_of(way_back.client.id),
        website=redirects.website_of(way_back.redirect_uri),
    )


@pages.post(_AUTHORIZE, form_of=ask_for_consent)
def answer_consent(page: Page) -> Answer:
    parameters = Parameters(page.event["rawQueryString"])
    way_back = consent.find_way_back(page.gateway, page.site, parameters)
    if page.field("shown") != way_back.redirect_uri:
        raise Conflict("The client has changed its address since you were asked. Look again before you answer.")
    if page.field("answer") != "allow":
        denial = Refusal("access_denied", "The person declined.")
        if redirects.is_loopback(way_back.redirect_uri):
            return page.leave(way_back.carrying(denial.fields))
        return _offer_way_back(page, way_back, denial)
    offer = consent.make_offer(page.gateway, page.caller, page.site, way_back, parameters)
    return page.leave(consent.approve(page.gateway, page.caller, offer, read_only="read_only" in page.form))


def _offer_way_back(page: Page, way_back: consent.WayBack, refusal: Refusal, status: int = 200) -> Answer:
    """Anyone can register any website, so an error or a denial leads to one only by a click (RFC 9700, 4.11.2)."""
    url = way_back.carrying(refusal.fields)
    return page.render("consent_refused.html", status, refusal=refusal, way_back=way_back, url=url)
