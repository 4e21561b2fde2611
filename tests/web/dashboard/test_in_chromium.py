"""The dashboard in a real browser."""

import re
from contextlib import contextmanager
from functools import partial

import httpx2
import pytest
import yaml
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.parts.api import ORDERS, Api
from tests.parts.browser import accessibility_faults, sign_in_with_key
from tests.parts.clients import mcp_client
from tests.parts.oauth import AuthorizationServer, protected_upstream, sign_in_on
from tests.parts.upstream import tool
from tests.web.dashboard.scene import furnished, tour
from toolbay.services.catalog import views

pytestmark = pytest.mark.interop

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def authority():
    with AuthorizationServer() as running:
        yield running


@contextmanager
def agent(url, person):
    """One connection of the official SDK's client. Gives a function that calls a tool on it."""
    with start_blocking_portal() as portal:
        enter = portal.wrap_async_context_manager
        with (
            enter(httpx2.AsyncClient(headers=person.headers, trust_env=False, timeout=30)) as http,
            enter(Client(streamable_http_client(f"{url}/mcp", http_client=http))) as client,
        ):
            yield lambda name, **arguments: portal.call(client.call_tool, name, arguments).structured_content


def tab_to(page, target):
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def test_a_person_connects_two_accounts_and_an_agent_that_stayed_connected_uses_both(
    any_bay, authority, page, monkeypatch
):
    monkeypatch.setattr(views, "_FIRST_SNAPSHOT_SECONDS", 20)  # a busy machine may need that long
    admin = any_bay.new_project()
    logins = {"Work": "ada@work.test", "Home": "ada@home.test"}

    def counts():
        return [each["accountCount"] for each in call("mcpgate_list_connectors")["connectors"] if each["id"] == "mail"]

    with (
        protected_upstream(authority, [tool("send")], latency=0.1) as server,
        any_bay.serving() as url,
        agent(url, admin) as call,
    ):
        sign_in_with_key(page, url, admin.key)
        expect(page.get_by_text("Connect your first service")).to_be_visible()
        assert counts() == []
        page.get_by_role("link", name="Add a server").click()
        page.wait_for_load_state()
        page.get_by_label("Name").fill("Mail")
        page.get_by_label("Server URL").fill(server.url)
        page.get_by_role("button", name="Add connector").click()
        expect(page.get_by_text("People sign in at the service")).to_be_visible()
        for count, (label, login) in enumerate(logins.items(), start=1):
            page.get_by_label("Label", exact=True).fill(label)
            page.get_by_role("button", name="Connect").click()
            sign_in_on(page, login)
            expect(page.get_by_text("Your agents can use its tools now")).to_be_visible()
            expect(page.get_by_role("link", name="send")).to_be_visible()
            assert counts() == [count]
        used = {label: authority.login_of(call("mail_send", account=label)["credential"]) for label in logins}
        assert used == logins


def test_an_apps_user_goes_through_a_link_and_comes_back_to_the_app(bay, admin, authority, page):
    with protected_upstream(authority, [tool("send")]) as server, bay.serving() as url:
        server.documents["/app"] = {"page": "the app's own"}
        admin.put("/v1/mcp-connectors/mail", {"url": server.url, "auth": "oauth"}).ok()
        admin.patch("/v1/project", {"returnOrigins": [server.origin]}).ok()
        errand = {"user": "bo", "connectionKey": "mail", "returnUrl": f"{server.origin}/app"}
        page.goto(f"{url}/dashboard" + admin.post("/v1/sign-in-links", errand).ok(201)["url"].split("/dashboard")[1])
        page.get_by_role("button", name="Continue as bo").click()
        sign_in_on(page, "bo@work.test")
        page.wait_for_url(f"{server.origin}/app?accountId=*")
        assert admin.new_key("bo").call("mail/send")["account"] == page.url.partition("accountId=")[2]


def test_back_at_the_service_two_links_and_a_deleted_connector_each_end_at_their_own_app_page(
    admin, authority, url, page
):
    def open_link(key, tab):
        body = {"user": "bo", "connectionKey": key, "returnUrl": f"{server.origin}/app?from={key}"}
        tab.goto(f"{url}/dashboard" + admin.post("/v1/sign-in-links", body).ok(201)["url"].split("/dashboard")[1])
        tab.get_by_role("button", name="Continue as bo").click()
        tab.wait_for_selector("input[name=login]")
        return tab

    with protected_upstream(authority, [tool("send")], latency=0.1) as server:
        server.documents["/app"] = {"page": "the app's own"}
        for key in "mail", "chat", "wiki":
            admin.put(f"/v1/mcp-connectors/{key}", {"url": server.url, "auth": "oauth"}).ok()
        admin.patch("/v1/project", {"returnOrigins": [server.origin]}).ok()
        mail, chat, wiki = (open_link(key, page.context.new_page()) for key in ("mail", "chat", "wiki"))
        chat.go_back()
        chat.get_by_role("button", name="Cancel").click()
        chat.wait_for_url("**/app?from=chat&error=denied")
        admin.delete("/v1/mcp-connectors/wiki").ok(204)
        wiki.get_by_role("link", name="[ Cancel ]").click()
        wiki.wait_for_url("**/app?from=wiki&error=changed")
        mail.go_back()
        mail.get_by_role("button", name="Connect").click()
        sign_in_on(mail, "bo@work.test")
        mail.wait_for_url("**/app?from=mail&accountId=*")


def test_the_keyboard_alone_connects_renames_switches_searches_and_runs(bay, admin, crm, page):
    def type_in(target, text):
        tab_to(page, target)
        page.keyboard.type(text)

    with bay.serving() as url:
        sign_in_with_key(page, url, admin.key)
        type_in(page.get_by_role("link", name="crm"), "\n")
        page.wait_for_url("**/crm")
        type_in(page.get_by_label("Label"), "Work")
        crm.hang = True
        type_in(page.get_by_label("Token"), "secret\n")
        expect(page.get_by_text("on their way")).to_be_visible()
        crm.hang = False
        switch = page.get_by_role("switch", name="delete_deal")
        expect(switch).to_be_checked()  # the page has reloaded by itself
        type_in(page.get_by_role("button", name="Rename Work"), "\n")
        expect(page.get_by_label("New label")).to_be_focused()
        page.keyboard.press("Control+A")
        page.keyboard.type("Office\n")
        page.wait_for_url("**done=renamed")
        type_in(switch, " ")
        expect(switch).not_to_be_checked()
        expect(switch).to_be_focused()
        type_in(page.get_by_role("link", name="Search", exact=True), "\n")
        page.wait_for_url("**/search")
        type_in(page.get_by_role("searchbox"), "stage")
        expect(page.get_by_role("status")).to_have_text("1 tool")
        expect(page.get_by_role("searchbox")).to_be_focused()
        type_in(page.get_by_role("link", name="search_deals"), "\n")
        page.wait_for_url("**/crm_search_deals")
        type_in(page.get_by_role("button", name="Run"), "\n")
        expect(page.locator("#result")).to_contain_text("as Office")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_axe_finds_no_fault_on_any_page_and_none_scrolls_sideways(bay, admin, new_page, scheme, width):
    page = new_page(color_scheme=scheme, viewport={"width": width, "height": 800})
    with furnished(admin), bay.serving() as url:
        for name in tour(page, url, admin):
            assert accessibility_faults(page) == [], name
            page.evaluate("document.body.style.fontFamily = 'DejaVu Sans, Verdana'")  # the widest that systems choose
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name


def test_a_members_call_waits_another_person_approves_it_on_a_phone_and_the_agent_gets_the_result(
    bay, admin, ada, crm, call_threads, new_page
):
    admin.add_account("crm", "team", shared=True)
    admin.patch("/v1/users", {"groups": ["finance"]}, user="fay").ok()
    admin.put("/v1/project/rules", {"rules": [{"effect": "approve", "approvers": ["finance"]}]}).ok()
    crm.delay = 0.7
    own, phone = new_page(), new_page(viewport={"width": 360, "height": 720})

    async def call(name, /, **arguments):
        async with mcp_client(f"{url}/mcp/agent", ada.key) as agent:
            return await agent.call_tool(name, arguments)

    with bay.serving() as url, start_blocking_portal() as portal:
        waiting = portal.call(partial(call, "toolbay_call", name="crm/create_deal", arguments={"amount": 900}))
        result = portal.start_task_soon(partial(call, "toolbay_result", id=waiting.meta["toolbay/callId"]))
        sign_in_with_key(own, url, ada.key)
        own.goto(re.search(r"http\S+", waiting.content[0].text)[0])
        sign_in_with_key(phone, url, admin.new_key("fay").key)
        phone.get_by_role("link", name="Inbox 1 for you").click()
        phone.get_by_role("link", name="crm/create_deal").click()
        expect(phone.get_by_text('"amount": 900')).to_be_visible()
        assert crm.calls == []
        phone.get_by_role("button", name="Approve").dblclick()
        expect(phone.get_by_text("Only ada sees its answer")).to_be_visible(timeout=15_000)
        expect(own.get_by_role("group", name="the result")).to_contain_text('"amount": 900', timeout=15_000)
        assert result.result().structured_content["arguments"] == {"amount": 900}
    assert len(crm.calls) == 1


def test_an_api_is_added_from_a_chosen_file(admin, page):
    with Api() as api, admin.bay.serving() as url:
        sign_in_with_key(page, url, admin.key)
        page.goto(f"{url}/dashboard/add")
        page.get_by_role("link", name="REST API").click()
        page.get_by_label("Name", exact=True).fill("Shop")
        page.get_by_label("Base URL").fill(api.url)
        page.get_by_label("How people sign in").select_option("none")
        file = {"name": "ö.yaml", "mimeType": "text/yaml", "buffer": yaml.safe_dump(ORDERS).encode("utf-16")}
        page.get_by_label("Or a file").set_input_files(file)
        page.get_by_role("button", name="Add connector").click()
        expect(page.get_by_role("link", name="listOrders")).to_be_visible()
        page.goto(f"{url}/dashboard/connectors/shop/settings")
        assert accessibility_faults(page) == []
