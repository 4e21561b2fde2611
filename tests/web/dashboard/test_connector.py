"""An admin's work on a connector: its settings, its tools and their changes."""

import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import tool
from tests.web.dashboard.scene import TOOLS
from tests.web.dashboard.visitor import Visitor

CRM = "/dashboard/connectors/crm"


@pytest.mark.parametrize(
    ("typed", "status", "words"),
    [
        ({"connectionKey": "crm"}, 409, "already"),
        ({"connectionKey": "Not a key"}, 400, "a-z, 0-9"),
        ({"connectionKey": "tools"}, 400, "reserved"),
        ({"url": " "}, 400, "URL"),
        ({"url": "ftp://127.0.0.1/mcp"}, 400, "http"),
    ],
)
def test_a_connector_that_cannot_be_added_says_why_and_replaces_nothing(admin, boss, crm, typed, status, words):
    fields = {"connectionKey": "new", "url": crm.url, "displayName": "Typed", "auth": "none", **typed}
    shown = boss.on("/dashboard/add").press("Add connector", **fields)
    assert (shown.status, words in shown.text) == (status, True)
    assert fields.items() <= shown.form("Add connector").fields.items()
    assert admin.connector("crm")["displayName"] == "crm"
    assert admin.get(f"{CONNECTORS}/new").status == 404


def test_saving_settings_keeps_those_that_the_form_does_not_have(admin, boss, crm):
    admin.add_account("crm", "work")
    before = admin.patch(f"{CONNECTORS}/crm", {"disabledTools": ["x"], "protocol": "legacy", "readOnly": True}).ok()
    boss.on(f"{CRM}/settings").press("Save", displayName="Sales", reviewChanges="on", readOnly=None)
    assert admin.connector("crm") == before | {"displayName": "Sales", "reviewChanges": True, "readOnly": False}


def test_changing_the_server_removes_the_accounts_and_an_oauth_secret_is_never_shown(admin, boss, crm):
    admin.add_account("crm", "work")
    assert boss.on(f"{CRM}/settings").press("Change and remove accounts", auth="oauth").status == 400  # it has no OAuth
    boss.press("Change and remove accounts", auth="oauth", anyway="on")
    assert admin.listed("crm")["accounts"] == []
    shown = boss.on(f"{CRM}/settings").press(
        "Save the client", clientId="ours", clientSecret="hush-hush", scopes="read write"
    )
    assert "hush-hush" not in shown.html
    boss.press("Save", category="sales")
    assert admin.connector("crm")["oauth"] == {
        "clientId": "ours",
        "hasClientSecret": True,
        "scopes": ["read", "write"],
        "authorizationParams": {},
        "issuer": None,
        "assumePkce": False,
        "sendResource": True,
        "authorizationUrl": None,
        "tokenUrl": None,
        "grant": "authorization_code",
    }


def test_the_oauth_client_and_its_options_are_saved_without_losing_each_other(admin, boss, crm):
    admin.patch(f"{CONNECTORS}/crm", {"auth": "oauth", "checkArguments": False}).ok()
    page = boss.on(f"{CRM}/settings")
    typed = {
        "authorizationParams": 'hd = example.com\r\nclaims={"a":"b=c"}\r\n',
        "issuer": "https://id.example.invalid",
    }
    page.press("Save the options", **typed, assumePkce="on", sendResource=None)
    page.press("Save the client", clientId="ours", clientSecret="hush-hush")
    page.press("Save the options")
    page.press("Save")
    saved = admin.connector("crm")
    assert saved["checkArguments"] is False
    assert saved["oauth"] == {
        "clientId": "ours",
        "hasClientSecret": True,
        "scopes": [],
        "authorizationParams": {"hd": "example.com", "claims": '{"a":"b=c"}'},
        "issuer": typed["issuer"],
        "assumePkce": True,
        "sendResource": False,
        "authorizationUrl": None,
        "tokenUrl": None,
        "grant": "authorization_code",
    }


def test_a_connector_is_deleted(admin, boss, crm):
    assert "has been deleted" in boss.on(f"{CRM}/settings").press("Delete connector").text
    assert admin.get(f"{CONNECTORS}/crm").status == 404


def test_an_admin_with_no_account_switches_a_tool_off_for_everyone_and_on_again(boss, ada, crm):
    ada.add_account("crm", "hers")
    boss.on(CRM).press("delete_deal")
    assert ada.names(namespace="crm") == ["crm/create_deal", "crm/search_deals"]
    assert "delete_deal" not in Visitor.of(ada).get(CRM).text
    boss.press("delete_deal")
    assert "crm/delete_deal" in ada.names(namespace="crm")


def test_a_switch_on_a_page_that_is_out_of_date_undoes_no_other(admin, boss, crm):
    admin.add_account("crm", "work")
    admin.patch(f"{CONNECTORS}/crm", {"enabledTools": ["create_deal"]}).ok()
    other = Visitor.of(admin).on(CRM)
    boss.on(CRM).press("create_deal")
    other.press("search_deals")
    assert admin.names(namespace="crm") == ["crm/search_deals"]


def test_a_change_is_shown_as_a_diff_and_only_the_version_that_was_seen_is_approved(admin, boss, crm):
    admin.add_account("crm", "work")
    admin.patch(f"{CONNECTORS}/crm", {"reviewChanges": True}).ok()

    def describe(words):
        crm.tools = [TOOLS[0], tool("create_deal", words), TOOLS[2]]
        admin.refresh("crm")

    describe("Mail\u200b it.")
    assert "1 tool changed on the server" in boss.get(CRM).text
    shown = boss.get(f"{CRM}/changes?held=1")
    assert (len(shown.all("del")), len(shown.all("ins"))) == (1, 1)
    assert r'+ "description": "Mail\u200b it."' in shown.text
    describe("Something else.")
    assert boss.press("Approve create_deal").status == 409
    assert "crm/create_deal" not in admin.names(namespace="crm")
    assert "Nothing waits for approval" in boss.press("Approve create_deal").text
    assert "crm/create_deal" in admin.names(namespace="crm")
