"""The gateway behind a proxy that ends TLS, in a real browser and with a real authorization server."""

import pytest
from playwright.sync_api import expect

from tests.parts.browser import sign_in_with_key
from tests.parts.certificates import self_signed
from tests.parts.oauth import AuthorizationServer, protected_upstream, sign_in_on
from tests.parts.tls_proxy import tls_proxy
from tests.parts.upstream import tool

pytestmark = pytest.mark.interop


@pytest.fixture
def certificate(tmp_path):
    return self_signed(tmp_path, "localhost")


@pytest.fixture
def public_url(bay, url, certificate):
    with tls_proxy(certificate, int(url.rpartition(":")[2])) as public:
        bay.gateway.settings = bay.settings.model_copy(update={"public_url": public})
        yield public


@pytest.fixture
def page(new_page):
    return new_page(ignore_https_errors=True)


def test_every_cookie_is_secure_and_for_this_host_alone(admin, public_url, page):
    given = []
    page.on("response", lambda response: given.extend(response.header_values("set-cookie")))
    sign_in_with_key(page, public_url, admin.key)
    page.goto(f"{public_url}/dashboard/keys")
    page.get_by_role("button", name="Make key").click()
    expect(page.get_by_role("group", name="the key")).to_contain_text("tb_")
    (kept,) = page.context.cookies()
    assert (kept["name"].startswith("__Host-toolbay_session"), kept["secure"], kept["httpOnly"]) == (True, True, True)
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in")
    assert page.context.cookies() == []
    assert len(given) == 4
    assert all(each.startswith("__Host-") and "; Secure" in each for each in given)


def test_a_service_that_registers_no_client_knows_the_gateway_by_its_metadata_document(
    admin, public_url, certificate, page
):
    with (
        AuthorizationServer(registration=False, trusts=certificate) as authority,
        protected_upstream(authority, [tool("send")], latency=0.1) as server,
    ):
        admin.add_server("mail", server, auth="oauth")
        sign_in_with_key(page, public_url, admin.key)
        page.goto(f"{public_url}/dashboard/connectors/mail")
        with page.expect_request(f"{authority.issuer}/auth?*") as asked:
            page.get_by_role("button", name="Connect").click()
        assert "%2Fdashboard%2Foauth%2Fclient.json" in asked.value.url
        sign_in_on(page, "ada@work.test")
        expect(page.get_by_role("link", name="send")).to_be_visible(timeout=20_000)
        authority.reject(admin.call("mail/send")["structuredContent"]["credential"])
        renewed = admin.call("mail/send")["structuredContent"]["credential"]
        assert (authority.login_of(renewed), authority.refreshes, authority.registrations) == ("ada@work.test", 1, 0)
