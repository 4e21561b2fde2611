"""Others' clients, a real browser and a real identity provider, with only the gateway's URL to go by."""

import json
import queue
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from tests.parts import oauth
from tests.parts.browser import accessibility_faults, sign_in_with_key
from tests.parts.gateway import SEARCH, eventually
from tests.parts.oauth import AuthorizationServer, protected_upstream, sign_in_on
from tests.parts.upstream import Upstream, tool
from tests.services.oauth_server.parties import BACK, Browser, anyone
from tests.services.oauth_server.parties import Client as Registered
from toolbay.settings import Settings

pytestmark = pytest.mark.interop

ADA = "ada@work.test"


@pytest.fixture
def url(bay):
    with bay.serving() as url:
        yield url


@pytest.fixture
def company(bay, admin, url):
    """Like Cognito and Entra, it lets no client register itself."""
    registered = oauth.client("toolbay", "a secret: 100% + more", f"{url}/oidc/callback")
    claims = {"u-17": {"email": ADA}, "u-1": {"email": "lead@work.test", "groups": ["staff", "platform"]}}
    with AuthorizationServer(clients=[registered], claims=claims, registration=False) as provider:
        environment = {
            "TOOLBAY_OIDC_ISSUER": provider.issuer,
            "TOOLBAY_OIDC_CLIENT_ID": "toolbay",
            "TOOLBAY_OIDC_CLIENT_SECRET": registered["client_secret"],
            "TOOLBAY_OIDC_PROJECT": admin.project_id.upper(),
            "TOOLBAY_OIDC_SCOPES": "openid email groups",
            "TOOLBAY_OIDC_USER_CLAIM": "email",
            "TOOLBAY_OIDC_ADMIN_VALUE": "platform",
            "TOOLBAY_OIDC_GROUPS_CLAIM": "groups",
        }
        bay.gateway.settings = Settings.from_environment(environment, **bay.settings.model_dump())
        yield provider


class Editor:
    """The official Python client. `opened` gets what it would open in a browser, and `seen` its every answer."""

    def __init__(self, url):
        self.url, self.opened, self.seen = url, queue.Queue(), []
        self._auth = BrowserAuth("Editor", open_url=self._open, http_client_factory=self._http)

    async def call(self, name, arguments=None):
        async with self._connected() as client:
            return (await client.call_tool(name, arguments or {})).structured_content

    @asynccontextmanager
    async def _connected(self):
        async with (
            self._http(auth=self._auth) as http,
            Client(streamable_http_client(self.url, http_client=http)) as it,
        ):
            yield it

    def _http(self, **options):
        return httpx2.AsyncClient(trust_env=False, timeout=30, event_hooks={"response": [self._note]}, **options)

    async def _note(self, response):
        self.seen.append((response.url.path, response.status_code))

    async def _open(self, url):
        self.opened.put(url)


def test_a_person_pastes_one_url_works_and_is_removed_with_one_call(admin, url, company, page, wait):
    editor = Editor(f"{url}/mcp")
    with (
        AuthorizationServer() as crm_authority,
        protected_upstream(crm_authority, [tool("find_lead", "Find a sales lead.")]) as crm,
        start_blocking_portal() as portal,
    ):
        admin.put("/v1/mcp-connectors/crm", {"url": crm.url, "auth": "oauth"}).ok()
        listing = portal.start_task_soon(editor.call, "mcpgate_list_connectors")
        page.goto(editor.opened.get(timeout=30))
        page.get_by_role("link", name="Continue with your company account").click()
        sign_in_on(page, "u-17")
        page.get_by_text(f"Signed in as {ADA}").wait_for()
        page.get_by_role("button", name="Allow").click()
        page.wait_for_url("**/callback?*")  # the client can have its code before the browser has that page
        (listed,) = [each for each in listing.result(30)["connectors"] if each["id"] == "crm"]
        assert ("/oauth/register", 201) in editor.seen

        page.goto(listed["connectUrl"])
        page.locator("form[action$='/oauth'] button").last.click()
        sign_in_on(page, "ada-at-crm")
        page.wait_for_url(f"{listed['connectUrl']}*")
        found = eventually(lambda: portal.call(editor.call, "toolbay_search", {"query": "sales lead"})["tools"])
        assert found[0]["name"] == "crm/find_lead"
        assert crm_authority.login_of(portal.call(editor.call, "crm_find_lead")["credential"]) == "ada-at-crm"

        editor.seen.clear()
        wait(3601)
        credential = portal.call(editor.call, "crm_find_lead")["credential"]
        assert editor.seen.count(("/oauth/token", 200)) == 1
        assert editor.opened.empty()

        assert (crm_authority.revocations, crm_authority.login_of(credential)) == (0, "ada-at-crm")
        admin.delete(f"/v1/users/{ADA}").ok(204)
        editor.seen.clear()
        refused = portal.start_task_soon(editor.call, "crm_find_lead")
        page.goto(editor.opened.get(timeout=30))
        refused.cancel()
        assert editor.seen[0] == ("/mcp", 401)
        assert ("/oauth/token", 400) in editor.seen
        assert page.url.startswith(f"{url}/dashboard/sign-in")
        eventually(lambda: crm_authority.revocations and not crm_authority.login_of(credential))
        assert len(crm.calls) == 2


def test_someone_who_cancels_or_is_someone_else_still_gets_to_the_consent_page(bay, url, company, page):
    def sign_in_as(login):
        page.get_by_role("link", name="company account").click()
        sign_in_on(page, login)
        page.get_by_role("button", name="Allow").wait_for()
        return page.locator("footer").inner_text()

    page.goto(url + Registered.registered(bay).request(resource=None))
    page.get_by_role("link", name="company account").click()
    page.get_by_role("link", name="[ Cancel ]").click()
    assert "failed" in page.get_by_role("alert").inner_text()
    assert ADA in sign_in_as("u-17")
    page.get_by_role("button", name="Not you?").click()
    assert "lead@work.test" in sign_in_as("u-1")


@pytest.mark.parametrize(("login", "status"), [("u-1", 200), ("u-17", 403)])
def test_a_group_at_the_provider_makes_an_admin(url, company, login, status):
    with httpx2.Client(base_url=url, trust_env=False) as browser:
        browser.get(oauth.sign_in(browser.get("/oidc/sign-in").headers["location"], login))
        assert browser.get("/dashboard/users").status_code == status


def test_the_provider_s_own_token_is_not_one_for_the_gateway(bay, url, company):
    back = oauth.sign_in(
        f"{company.issuer}/auth?client_id=toolbay&response_type=code&scope=mcp&resource={url}/mcp", "u-17"
    )
    form = {"grant_type": "authorization_code", "code": httpx2.URL(back).params["code"], "resource": f"{url}/mcp"}
    form |= {"client_id": "toolbay", "client_secret": "a secret: 100% + more"}
    token = httpx2.post(f"{company.issuer}/token", data=form, trust_env=False).json()["access_token"]
    assert company.login_of(token) == "u-17"
    assert anyone(bay).rpc("ping", headers={"Authorization": f"Bearer {token}"}).status == 401


def test_the_typescript_client_signs_in_with_no_provider_and_refreshes(admin, ada, url):
    admin.put("/v1/mcp-connectors/crm", {}).ok()
    admin.put("/v1/mcp-connectors/crm/snapshot", {"tools": [tool("find_lead")]}).ok()
    eventually(lambda: ada.names("lead"))
    command = ["node", Path(__file__).with_name("typescript_client.mjs"), f"{url}/mcp/search", BACK]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as node:
        request = node.stdout.readline().strip().removeprefix(url)
        back = Browser.of(ada.on(ada.bay.another_process(public_url=url))).answer(request)
        assert json.loads(node.communicate(back, timeout=30)[0]) == {"found": "crm/find_lead", "rotated": True}


def test_a_person_gives_read_only_access_by_keyboard_and_ends_it_in_the_dashboard(bay, ada, url, new_page):
    name, page = "<script>alert(1)</script>", new_page(viewport={"width": 360, "height": 740})
    with Upstream(fault=lambda _: 200) as app:
        client = Registered.registered(bay, client_name=name, redirect_uris=[f"{app.origin}/{'long' * 30}"])
        sign_in_with_key(page, url, ada.key)
        page.goto(url + client.request(resource=None))
        assert name in page.inner_text("main")
        assert not accessibility_faults(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_label("Read-only access").press("Space")
        page.get_by_role("button", name="Allow").press("Enter")
        page.wait_for_url(f"{app.origin}/*")
    assert "referer" not in app.requests[0].headers
    tokens = client.exchange(httpx2.URL(page.url).params["code"]).ok()
    assert (tokens["scope"], client.using(tokens).get(SEARCH).status) == ("tools:read", 200)
    page.goto(f"{url}/dashboard/keys")
    page.get_by_role("button", name=name).click()
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_role("button").last.click()
    assert (client.using(tokens).get(SEARCH).status, client.refresh(tokens).status) == (401, 400)


def test_a_person_has_a_groups_connector_until_they_sign_in_without_that_group(admin, url, company, new_page):
    def sign_in_with(*groups):
        company.set(claims={"u-17": {"email": ADA, "groups": groups}})
        page = new_page()
        page.goto(f"{url}/dashboard")
        page.get_by_role("link", name="Continue with your company account").click()
        sign_in_on(page, "u-17")
        page.get_by_role("heading", name="Connectors").wait_for()
        return page

    admin.add_catalog("ledger", [tool("find_invoice")], displayName="Ledger", groups=["finance"])
    first = sign_in_with("staff", "finance")
    first.get_by_role("link", name="Ledger").click()
    first.get_by_role("link", name="find_invoice").wait_for()
    first.wait_for_load_state()
    assert sign_in_with("staff").get_by_role("link", name="Ledger").count() == 0
    assert first.reload().status == 404
