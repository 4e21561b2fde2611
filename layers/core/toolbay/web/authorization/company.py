"""The way to the company's identity provider, and the way back."""

import secrets

from toolbay.domain.errors import ToolbayError
from toolbay.services.oauth_server.protocol import Parameters
from toolbay.services.people import company_login
from toolbay.web.dashboard import cookies
from toolbay.web.dashboard.page import Answer, Page, local_path, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.signing_in import with_cookie
from toolbay.wiring import oidc_client_secret

pages = Pages()

_BROWSER = "sign_in"


@pages.get("/oidc/sign-in", needs_key=False)
def begin_company_sign_in(page: Page) -> Answer:
    onward = local_path(page.query().get("next"))
    if page.session:  # any site can link here, and must not be able to swap a session
        return redirect(onward)
    secret = cookies.read(page, _BROWSER) or secrets.token_hex(32)
    answer = redirect(
        company_login.begin(page.gateway, page.site, secret, onward, fresh_login="another" in page.query())
    )
    answer.cookies.append(cookies.keep(page, _BROWSER, secret, company_login.ATTEMPT_SECONDS))
    return answer


@pages.get(company_login.CALLBACK, needs_key=False)
def finish_company_sign_in(page: Page) -> Answer:
    answer = Parameters(page.event["rawQueryString"])
    attempt, onward = company_login.resume(page.gateway, page.site, cookies.read(page, _BROWSER) or "", answer)
    try:
        session = company_login.finish(page.gateway, attempt, answer, oidc_client_secret(page.gateway.settings))
    except ToolbayError as failure:  # they may try again, and must still get where they were going
        return page.with_error(failure).render("sign_in.html", failure.status, onward=onward)
    return with_cookie(page, session, redirect(onward))
