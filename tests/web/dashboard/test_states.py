"""A page shows what is true now, and follows it, with servers that take their time."""

import pytest
from playwright.sync_api import expect
from starlette.responses import HTMLResponse

from tests.parts.api import Api, add_api, reply
from tests.parts.browser import sign_in_with_key
from tests.parts.gateway import CONNECTORS
from tests.parts.oauth import AuthorizationServer, protected_upstream, sign_in_on
from tests.parts.programs import free_port
from tests.parts.upstream import Upstream, tool
from tests.services.connectors.browser import Browser
from tests.web.dashboard.scene import TOOLS
from tests.web.dashboard.visitor import Visitor

CRM = "/dashboard/connectors/crm"

expect.set_options(timeout=20_000)


def status(page):
    return page.locator("#status .status")


def replace_token(page, token):
    page.get_by_role("button", name="New token for Work").click()
    page.get_by_label("New token", exact=True).fill(token)
    page.get_by_role("button", name="Replace").click()


@pytest.mark.interop
class TestInChromium:
    def test_a_new_token_is_syncing_and_then_ready_or_failed(self, admin, slow_crm, url, page):
        slow_crm.accepts = {"right"}
        admin.add_account("crm", "Work", "wrong")
        sign_in_with_key(page, url, admin.key)
        page.goto(url + CRM)
        for token, outcome in ("right", "Ready"), ("wrong", "Stale"), ("right", "Ready"):
            replace_token(page, token)
            expect(status(page)).to_have_text("Syncing")
            expect(page.get_by_text("The last sync failed")).to_have_count(0)
            expect(status(page)).to_have_text(outcome)
            expect(page.get_by_text("The last sync failed")).to_have_count(int(outcome == "Stale"))

    def test_signing_in_again_ends_the_old_error_and_says_that_it_may_be_someone_else(self, admin, url, page):
        with AuthorizationServer() as authority, protected_upstream(authority, TOOLS, latency=0.3) as server:
            admin.add_server("crm", server, auth="oauth")
            sign_in_with_key(page, url, admin.key)
            page.goto(url + CRM)
            page.get_by_role("button", name="Connect").click()
            sign_in_on(page, "ada")
            expect(status(page)).to_have_text("Ready")
            authority.withdraw("ada")
            page.get_by_role("button", name="Refresh tools").click()
            expect(status(page)).to_have_text("Sign in again")
            page.get_by_role("button", name="Sign in again").click()
            sign_in_on(page, "bo")
            expect(page.get_by_text("If it was someone else than before")).to_be_visible()
            expect(status(page)).to_have_text("Ready")
            expect(page.get_by_text("The last sync failed")).to_have_count(0)

    def test_a_refresh_shows_its_outcome_and_keeps_what_is_being_typed(self, admin, slow_crm, url, page):
        admin.add_account("crm", "Work")
        sign_in_with_key(page, url, admin.key)
        page.goto(url + CRM)
        slow_crm.tools, slow_crm.hang = [*TOOLS, tool("merge_deals")], True
        page.get_by_role("button", name="Refresh tools").click()
        expect(status(page)).to_have_text("Syncing")
        page.get_by_label("Label", exact=True).fill("Half")
        slow_crm.hang = False
        expect(page.get_by_role("link", name="merge_deals")).to_be_visible()
        expect(page.get_by_text("The tools are up to date")).to_be_visible()
        expect(page.get_by_label("Label", exact=True)).to_have_value("Half")
        slow_crm.status = 503
        page.get_by_role("button", name="Refresh tools").click()
        expect(page.get_by_text("The refresh failed")).to_be_visible()
        expect(status(page)).to_have_text("Stale")

    def test_a_change_of_server_shows_its_outcome_on_each_page(self, admin, url, page):
        with Upstream([tool("old")]) as old, Upstream([tool("new")], latency=0.6) as new:
            admin.add_server("crm", old)
            sign_in_with_key(page, url, admin.key)
            page.goto(f"{url}{CRM}/settings")
            page.get_by_role("button", name="Change the server").click()
            page.get_by_label("Server URL").fill(new.url)
            page.get_by_role("button", name="Change and remove accounts").click()
            expect(status(page)).to_have_text("Syncing")
            expect(page.get_by_role("link", name="new", exact=True)).to_be_visible()
            for path, shown in (f"{CRM}/settings", status(page)), ("/dashboard", page.locator(".tile .status")):
                new.hang = True
                admin.patch(f"{CONNECTORS}/crm", {"url": f"{new.url}?{len(path)}"}).ok()
                page.goto(url + path)
                expect(shown).to_have_text("Syncing")
                new.hang = False
                expect(shown).to_have_text("Ready")

    @pytest.mark.parametrize("fault", [None, 503, 429])
    def test_a_search_that_gets_no_answer_shows_an_error_in_place_of_the_earlier_results(
        self, admin, crm, url, page, fault
    ):
        admin.add_account("crm", "Work")
        sign_in_with_key(page, url, admin.key)
        page.goto(f"{url}/dashboard/search?query=deal")
        page.route("**/search?*", lambda route: route.fulfill(status=fault) if fault else route.abort())
        page.get_by_role("searchbox").fill("stage")
        expect(page.get_by_role("alert")).to_contain_text("did not answer")
        expect(page.get_by_role("link", name="create_deal")).to_have_count(0)
        page.unroute("**/search?*")
        page.get_by_role("searchbox").fill("stage ")
        expect(page.get_by_role("link", name="search_deals")).to_be_visible()


def test_a_replaced_credential_is_syncing_to_programs_too_and_its_tools_stay(admin, bay, crm):
    account = admin.add_account("crm", "Work")
    admin.patch(f"{CONNECTORS}/crm/accounts/{account}", {"headers": {"X-Key": "new"}}).ok()
    assert (admin.listed("crm")["status"], admin.call("crm/create_deal")["ok"]) == ("syncing", True)
    bay.settle()
    assert admin.listed("crm")["status"] == "ready"


def test_a_refresh_that_asks_no_server_does_not_clear_a_refusal(admin):
    with Api() as api:
        add_api(admin, api, auth="headers")
        admin.add_account("shop", "Work")
        api.answers["*"] = reply(status=401)
        admin.call("shop/listOrders")
        admin.refresh("shop")
    assert (admin.listed("shop")["status"], admin.connector("shop")["sync"]["unauthorized"]) == ("stale", True)


def test_a_connector_that_waits_for_an_upload_is_not_syncing_for_good(admin, bay, boss):
    admin.put(f"{CONNECTORS}/crm", {"kind": "openapi", "url": "http://127.0.0.1:1"}).ok()
    admin.put(f"{CONNECTORS}/notes", {}).ok()
    bay.settle()
    for path in "/dashboard", CRM, "/dashboard/connectors/notes":
        shown = boss.get(path)
        assert ("No tools yet" in shown.text, "Syncing" in shown.text, "data-waits" in shown.html) == (
            True,
            False,
            False,
        )


@pytest.mark.parametrize("auth", ["auto", "oauth"])
def test_a_server_is_asked_before_it_is_added(admin, boss, auth):
    def add(url, **more):
        return boss.on("/dashboard/add").press("Add connector", connectionKey="new", url=url, auth=auth, **more)

    with Upstream(fault=lambda _: HTMLResponse("<h1>Welcome</h1>")) as website, Upstream(status=503) as down:
        refusals = {
            f"http://127.0.0.1:{free_port()}/mcp": "Nothing answers there",
            website.url: "This is not an MCP server",
            down.url: "not working just now",
        }
        for url, words in refusals.items():
            shown = add(url)
            assert (shown.status, words in shown.text, shown.form("Add connector").fields["url"]) == (400, True, url)
        assert admin.get(f"{CONNECTORS}/new").status == 404
        assert boss.press("Add connector", auth="oauth", anyway="on").status == 200


@pytest.mark.parametrize(
    ("accepts", "auth", "words"), [(None, "none", "It needs no sign-in"), (set(), "headers", "with a token")]
)
def test_the_way_to_sign_in_is_picked_for_the_admin(admin, boss, accepts, auth, words):
    with Upstream(TOOLS, accepts=accepts, latency=0.05) as server:
        assert words in boss.on("/dashboard/add").press("Add connector", connectionKey="new", url=server.url).text
    assert admin.connector("new")["auth"] == auth


def test_a_run_on_all_accounts_has_a_block_and_a_status_for_each(admin, boss, crm):
    for label in "Work", "Home":
        admin.add_account("crm", label)
    crm.accepts = {"Work"}
    result = boss.on("/dashboard/tools/crm_search_deals").press("Run", account="*").text.partition("Result")[2]
    assert all(
        words in " ".join(result.replace("OK", " OK").replace("Sign", " Sign").split())
        for words in ("Failed on 1 of 2", "Work OK", "Home Sign in again")
    )


def test_a_held_tool_makes_its_connector_need_attention_for_admins(admin, boss, ada, crm):
    admin.patch(f"{CONNECTORS}/crm", {"reviewChanges": True}).ok()
    ada.add_account("crm", "Hers")
    crm.tools = [*TOOLS, tool("merge_deals")]
    admin.refresh("crm")
    assert all("Needs review" in boss.get(path).text for path in (CRM, "/dashboard?show=attention"))
    assert "Needs review" not in Visitor.of(ada).get("/dashboard").text
    boss.on(f"{CRM}/changes").press("Approve merge_deals")
    assert "No connector matches" in boss.get("/dashboard?show=attention").text


def test_an_admin_switches_off_a_tool_that_only_a_members_account_lists(admin, boss, ada, crm):
    crm.tools_for = {"Hers": [*TOOLS, tool("her_own", "Ada's private words.")]}
    ada.add_account("crm", "Hers")
    admin.add_account("crm", "Work")
    assert "private words" in boss.get(CRM).text  # hers is the first list, and so the connector's latest
    crm.tools = [*TOOLS, tool("merge_deals")]
    admin.refresh("crm")
    shown = boss.get(CRM)
    assert ("her_ownOnly on other people" in shown.text, "private words" in shown.text) == (True, False)
    boss.press("her_own")
    assert ada.call("crm/her_own")["code"] == "TOOL_NOT_ENABLED"


@pytest.mark.parametrize(("accepts", "words"), [(None, "It needs no sign-in"), (set(), "It takes a token")])
def test_oauth_is_not_saved_unasked_for_a_server_that_has_none(boss, accepts, words):
    with Upstream(TOOLS, accepts=accepts) as server:
        shown = boss.on("/dashboard/add").press("Add connector", connectionKey="new", url=server.url, auth="oauth")
    assert (shown.status, words in shown.text) == (400, True)


@pytest.mark.interop
def test_a_run_that_finds_its_grant_revoked_leads_to_signing_in_again(admin, boss):
    with AuthorizationServer() as authority, protected_upstream(authority, TOOLS) as server:
        admin.add_server("crm", server, auth="oauth")
        Browser(admin).connect("ada", key="crm", label="Work")
        boss.on("/dashboard/tools/crm_search_deals")
        authority.withdraw("ada")
        shown = boss.press("Run")
    assert "Your account has lost its sign-in" in shown.text
    assert "accountId" in shown.form("Sign in again to Work").fields


def test_a_superseded_change_is_not_compared_with_a_later_version(admin, crm):
    admin.patch(f"{CONNECTORS}/crm", {"reviewChanges": True}).ok()
    admin.add_account("crm", "Work")
    for words in "First.", "Second.":
        crm.tools = [*TOOLS, tool("fresh", words)]
        admin.refresh("crm")
    held = admin.get(f"{CONNECTORS}/crm/changes").ok()["changes"][0]
    admin.post(f"{CONNECTORS}/crm/changes/approve", {"toolName": "fresh", "hash": held["hash"]}).ok()
    first = admin.get(f"{CONNECTORS}/crm/changes").ok()["changes"][-1]
    assert (first["kind"], first["status"], "Second." in first["diff"]) == ("added", "superseded", False)
