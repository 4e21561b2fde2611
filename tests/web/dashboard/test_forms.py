"""Forms lose nothing and repeat nothing."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.parts.browser import sign_in_with_key
from tests.parts.gateway import CONNECTORS
from tests.parts.programs import free_port
from tests.parts.taps import once_before
from tests.parts.upstream import Upstream, tool
from tests.services.oauth_server.parties import Browser, Client, words
from tests.web.dashboard.visitor import Visitor
from toolbay.web.dashboard import schema_forms

CRM = "/dashboard/connectors/crm"
SETTINGS = f"{CRM}/settings"


def test_an_older_form_saves_what_was_changed_in_it_and_leaves_the_rest(admin, boss, crm):
    project = Visitor.of(admin).on("/dashboard/project")
    boss.on(SETTINGS)
    admin.patch(f"{CONNECTORS}/crm", {"reviewChanges": True, "description": "Two\nlines."}).ok()
    admin.patch("/v1/project", {"catalog": False}).ok()
    assert (boss.press("Save", category="sales").status, project.press("Save", name="Acme").status) == (200, 200)
    saved = admin.connector("crm") | admin.get("/v1/project").ok()
    assert [saved[name] for name in ("reviewChanges", "description", "category", "catalog", "name")] == [
        True,
        "Two\nlines.",
        "sales",
        False,
        "Acme",
    ]


def test_a_form_that_was_refused_once_still_knows_what_it_showed(admin, boss, crm):
    boss.on(SETTINGS)
    admin.patch(f"{CONNECTORS}/crm", {"reviewChanges": True}).ok()
    assert (boss.press("Save", category="x" * 300).status, boss.press("Save", category="x").status) == (400, 200)
    assert admin.connector("crm")["reviewChanges"]


def test_two_changes_of_one_setting_conflict_even_at_the_same_moment(admin, bay, boss, crm):
    boss.on(SETTINGS)
    boss.bay = bay.another_process(
        tap=once_before("table.write", lambda: admin.patch(f"{CONNECTORS}/crm", {"groups": ["a"]}))
    )
    shown = boss.press("Save who can use it", audience="groups", groups="b")
    assert (shown.status, "changed “Groups”" in shown.text) == (409, True)
    assert (shown.form("Save who can use it").fields["groups"], admin.connector("crm")["groups"]) == ("a", ["a"])


@pytest.mark.parametrize(
    ("stored", "sent"),
    [
        ({"X-Api-Key": "old"}, {"x-api-key": "new", "authorization": None}),
        ({"Authorization": "Token old"}, {"authorization": "Token new"}),
        ({"Authorization": "old"}, {"authorization": "new"}),
        ({"Authorization": "a wrong token"}, {"authorization": "Bearer new"}),
        ({"Authorization": "Bearer old", "X-Team": "7"}, {"authorization": "Bearer new", "x-team": "7"}),
    ],
)
def test_a_new_token_goes_where_the_old_one_went(admin, boss, crm, stored, sent):
    admin.add_account("crm", "Work", headers=stored)
    boss.on(CRM).press("Replace", token="new")
    admin.call("crm/create_deal")
    assert {name: crm.calls[-1].headers.get(name) for name in sent} == sent


def test_a_new_token_of_an_account_with_several_headers_needs_its_name(admin, boss, crm):
    admin.add_account("crm", "Work", headers={"X-Key": "old", "X-Team": "7"})
    assert "several headers" in boss.on(CRM).press("Replace", token="new").text
    boss.press("Replace", token="new", header="x-key")
    admin.call("crm/create_deal")
    assert (crm.calls[-1].headers["x-key"], crm.calls[-1].headers["x-team"]) == ("new", "7")


def test_saving_an_oauth_clients_scopes_keeps_its_secret(admin, boss, crm):
    admin.patch(f"{CONNECTORS}/crm", {"auth": "oauth", "oauth": {"clientId": "me", "clientSecret": "hush"}}).ok()

    def saved(**typed):
        boss.on(SETTINGS).press("Save the client", **typed)
        return [admin.connector("crm")["oauth"][name] for name in ("clientId", "hasClientSecret", "scopes")]

    assert saved(scopes="read") == ["me", True, ["read"]]
    assert saved(removeSecret="on") == ["me", False, ["read"]]


def test_a_key_is_for_the_person_who_was_named_or_for_nobody(admin, boss):
    (onward,) = [each for each in boss.get("/dashboard/users").links("/dashboard/keys?") if "make" in each]
    form = boss.on(f"/dashboard/keys?{onward.partition('#')[0]}").shown.form("Make key")
    assert (form.fields["user"], boss.press("Make key", user="   ").status) == ("", 400)
    assert "key for bo" in boss.press("Make key", user=" bo ").text
    assert sorted(each["user"] for each in admin.get("/v1/keys").ok()["keys"]) == ["admin", "bo"]


def test_a_key_that_another_site_put_in_the_cookie_is_not_shown(admin, boss, ada):
    planted = ada.new_key("ada")
    boss.cookies["toolbay_new_key_8740"] = planted.key
    assert planted.key not in boss.get(f"/dashboard/keys/new?made={planted.key_id}").html


def test_a_label_that_is_taken_is_refused_and_one_that_a_program_repeated_is_warned_of(admin, boss, crm):
    admin.add_account("crm", "Work")
    home = admin.add_account("crm", "Home", shared=True)
    assert "labelled “Home” already" in boss.on(CRM).press("Connect", label=" Home ", token="t").text
    assert "labelled “Work” already" in boss.on(CRM).press("Save", "Rename Home", **{f"label-{home}": "Work"}).text
    assert "has this label" not in boss.get(CRM).text
    admin.add_account("crm", "Work")
    assert "has this label" in boss.get(CRM).text


@pytest.mark.parametrize("ends", [False, True])
def test_approving_a_client_again_says_that_the_earlier_access_stays_and_offers_to_end_it(bay, ada, ends):
    browser, client = Browser.of(ada), Client.registered(bay)
    assert "before" not in words(browser.get(client.request()))
    wide = client.connect(browser)
    page = browser.get(client.request())
    assert "That access stays as it is" in words(page)
    (box,) = re.findall(r'name="(end-\w+)"', page.body.decode())
    narrow = client.connect(browser, read_only="on", **({box: "on"} if ends else {}))
    assert (client.status_with(wide), client.status_with(narrow)) == (401 if ends else 200, 200)


NESTED = {
    "type": "object",
    "$defs": {
        "Address": {
            "type": "object",
            "properties": {"city": {"type": "string", "minLength": 2}, "zip": {"type": "integer", "minimum": 1000}},
            "required": ["city", "zip"],
        },
        "Node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}},
    },
    "properties": {
        "billing": {"anyOf": [{"$ref": "#/$defs/Address"}, {"type": "null"}]},
        "shipping": {"allOf": [{"$ref": "#/$defs/Address"}]},
        "stage": {"enum": ["new", "won"]},
        "due": {"type": "string", "format": "date"},
        "lines": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/Address"}},
        "sizes": {"type": "array", "items": {"type": "number"}},
        "urgent": {"type": "boolean"},
        "tree": {"$ref": "#/$defs/Node"},
    },
    "required": ["shipping", "stage", "due", "lines"],
}


@pytest.fixture
def nested(admin, crm):
    crm.tools = [tool("order", inputSchema=NESTED)]
    admin.add_account("crm", "Work")
    return {".".join(each.path): each.id for field in schema_forms.of_tool(NESTED) for each in field.and_members()}


def test_a_tools_form_starts_valid_and_has_a_field_for_each_nested_argument(boss, crm, nested):
    boss.on("/dashboard/tools/crm_order").press("Run")
    address = {"city": "xx", "zip": 1000}
    least = {"shipping": address, "stage": "new", "due": "2026-01-31", "lines": [address]}
    typed = {"billing.city": "Köln", "billing.zip": "5000", "stage": "1", "sizes": "1\r\n2.5", "urgent": "1"}
    boss.press("Run", **{nested[name]: value for name, value in typed.items()})
    more = {"billing": {"city": "Köln", "zip": 5000}, "stage": "won", "sizes": [1, 2.5], "urgent": False}
    assert [call.arguments for call in crm.calls] == [least, least | more]


@pytest.mark.parametrize(
    ("name", "typed", "wrong", "told"),
    [
        ("shipping.zip", "7", "shipping.zip", "minimum of 1000"),
        ("shipping.zip", "many", "shipping.zip", "must be a number"),
        ("shipping.city", "", "shipping.city", "is required"),
        ("lines", "[{", "lines", "must be JSON"),
        ("lines", '[{"city": "Bonn"}]', "lines", "zip"),
    ],
)
def test_an_error_stands_beside_its_field_and_nothing_is_sent(boss, crm, nested, name, typed, wrong, told):
    shown = boss.on("/dashboard/tools/crm_order").press("Run", **{nested[name]: typed})
    (invalid,) = [attributes for _, attributes in shown.elements if "aria-invalid" in attributes]
    beside = re.search(rf'id="{invalid["aria-describedby"]}">(.*?)</div>', shown.html, re.DOTALL)[1]
    assert (invalid["name"], told in beside, shown.form("Run").fields[nested[name]], crm.calls) == (
        nested[wrong],
        True,
        typed,
        [],
    )


def test_a_form_of_a_tool_that_has_changed_runs_nothing(admin, boss, crm, nested):
    boss.on("/dashboard/tools/crm_order")
    crm.tools = [tool("order", properties={"other": {"type": "string"}})]
    admin.refresh("crm")
    assert (boss.press("Run").status, crm.calls) == (409, [])


_KEYWORDS = st.sampled_from(
    [
        "type",
        "properties",
        "required",
        "items",
        "anyOf",
        "allOf",
        "$ref",
        "enum",
        "default",
        "minimum",
        "exclusiveMaximum",
        "minItems",
        "minLength",
        "a",
    ]
)
_LEAVES = st.sampled_from(
    ["object", "array", "string", "number", "integer", "#", "#/properties/a", "a", None, True, -1, 1e300, 10**400]
)


@given(
    st.recursive(
        _LEAVES,
        lambda parts: st.lists(parts, max_size=3) | st.dictionaries(_KEYWORDS, parts, max_size=4),
        max_leaves=25,
    )
)
def test_any_schema_gives_a_form(part):
    fields = schema_forms.of_tool({"properties": {"a": part}, "required": ["a"]})
    assert [each.path for each in fields] == [("a",)]
    assert len(json.dumps([each.start_text for each in fields[0].and_members()])) < 1_000_000


def test_only_its_own_person_sees_what_they_ran(admin, boss, ada, crm):
    admin.add_account("crm", "Team", shared=True)
    form = boss.get("/dashboard/tools/crm_create_deal").form("Run")
    onward = boss.send("POST", form.action, form.fields | {"arguments": '{"note": "private"}'}).onward.partition("#")[0]
    assert ["private" in each.get(onward).text for each in (boss, Visitor.of(ada))] == [True, False]


@pytest.mark.interop
class TestInChromium:
    def test_reload_and_back_run_no_tool_again(self, admin, slow_crm, url, page):
        admin.add_account("crm", "Work")
        sign_in_with_key(page, url, admin.key)
        page.goto(f"{url}/dashboard/tools/crm_search_deals")
        page.get_by_label("query").fill("renewal")
        page.get_by_role("button", name="Run").click()
        for step in page.wait_for_load_state, page.reload, lambda: (page.goto(f"{url}/dashboard"), page.go_back()):
            step()
            expect(page.locator("#result")).to_contain_text("renewal")
            expect(page.get_by_label("query")).to_have_value("renewal")
        assert len(slow_crm.calls) == 1

    @pytest.mark.parametrize(("path", "button"), [("keys", "Make key"), ("clients", "Make a key")])
    def test_reload_and_back_make_no_key_again(self, admin, url, page, path, button):
        sign_in_with_key(page, url, admin.key)
        page.goto(f"{url}/dashboard/{path}")
        page.get_by_role("button", name=button).click()
        expect(page.locator("main")).to_contain_text(re.compile("tb_.*", re.DOTALL))
        expect(page.locator("main")).to_contain_text("works until it is revoked")
        for step in page.reload, lambda: (page.goto(f"{url}/dashboard"), page.go_back()):
            step()
            expect(page.locator("main")).to_contain_text("shown only once")
        assert len(admin.get("/v1/keys").ok()["keys"]) == 2

    def test_back_to_a_refused_form_is_its_page_and_no_error_of_the_browsers(self, admin, url, page):
        sign_in_with_key(page, url, admin.key)
        page.goto(f"{url}/dashboard/project")
        page.get_by_label("Return origins").fill("https://a.test/path")
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_role("alert")).to_have_text(re.compile("^Return origin 1 must"))
        page.goto(f"{url}/dashboard")
        page.go_back()
        expect(page.get_by_role("heading", name="Project", exact=True)).to_be_visible()

    def test_a_name_with_accents_suggests_a_key_that_can_be_read(self, admin, url, page):
        sign_in_with_key(page, url, admin.key)
        page.goto(f"{url}/dashboard/add")
        for name, key in ("Météo Süd", "meteo-sud"), ("Bjørn’s Straße", "bjorns-strasse"):
            page.get_by_label("Name", exact=True).fill(name)
            expect(page.get_by_label("Key", exact=True)).to_have_value(key)


def test_a_token_is_not_saved_for_a_server_that_its_form_did_not_name(admin, ada, crm):
    hers = Visitor.of(ada).on(CRM)
    with Upstream() as other:
        admin.patch(f"{CONNECTORS}/crm", {"url": other.url}).ok()
        shown = hers.press("Connect", label="Work", token="t")
        assert (shown.status, other.origin.partition("//")[2] in shown.text) == (409, True)
        assert ada.listed("crm")["accounts"] == []
        assert hers.press("Connect", token="t").status == 200


def test_a_change_of_server_that_is_stale_or_leads_nowhere_keeps_the_accounts(admin, boss, crm):
    change, dead = "Change and remove accounts", f"http://127.0.0.1:{free_port()}/mcp"
    boss.on(SETTINGS)
    admin.patch(f"{CONNECTORS}/crm", {"url": f"{crm.url}?moved"}).ok()
    admin.add_account("crm", "Work")
    assert boss.press(change).status == 409
    assert "Nothing answers there" in boss.on(SETTINGS).press(change, url=dead).text
    assert admin.listed("crm")["accountCount"] == 1
    boss.press(change, anyway="on")
    assert admin.connector("crm")["url"] == dead
