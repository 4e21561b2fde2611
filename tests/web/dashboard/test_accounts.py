from dataclasses import replace

import pytest

from tests.parts.gateway import CONNECTORS
from tests.web.dashboard.visitor import Visitor
from toolbay.providers.catalog import providers
from toolbay.services.catalog import listing
from toolbay.services.connectors import configure
from toolbay.web.dashboard import subjects

CRM = "/dashboard/connectors/crm"


def labels(person):
    return {each["label"]: each["isDefault"] for each in person.listed("crm")["accounts"]}


@pytest.mark.parametrize(
    ("header", "token", "sent"),
    [("Authorization", " abc\n", "Bearer abc"), ("Authorization", "Basic abc", "Basic abc"), ("X-Key", "abc", "abc")],
)
def test_a_pasted_token_reaches_the_server_in_its_header(bay, ada, crm, header, token, sent):
    visitor = Visitor.of(ada).on(CRM)
    assert "data-waits-for" in visitor.press("Connect", label="Work", token=token, header=header).html
    bay.settle()
    assert "data-waits-for" not in visitor.get(CRM).html
    assert ada.call("crm/create_deal")["ok"]
    assert crm.calls[-1].headers[header.lower()] == sent


def test_a_refused_form_keeps_the_label_and_drops_the_token(boss, admin, crm):
    shown = boss.on(CRM).press("Connect", label="Work", token="sécret")
    assert (shown.status, "plain letters" in shown.text, "sécret" in shown.html) == (400, True, False)
    assert shown.form("Connect").fields["label"] == "Work"
    assert labels(admin) == {}


def test_an_account_is_renamed_chosen_given_a_new_token_and_removed(ada, crm):
    ada.add_account("crm", "work")
    home = ada.add_account("crm", "home")
    visitor = Visitor.of(ada).on(CRM)
    visitor.press("Save", "Rename home", **{f"label-{home}": "family"})
    visitor.press("Make default family")
    assert labels(ada) == {"work": False, "family": True}
    visitor.press("Replace", "of family", token="fresh")
    assert ada.call("crm/create_deal")["structuredContent"]["credential"] == "fresh"
    assert "has been removed" in visitor.press("Remove account", "Remove family?").text
    assert labels(ada) == {"work": True}


def test_a_member_neither_sees_nor_changes_anothers_account_and_shares_none(admin, ada, crm):
    theirs = admin.add_account("crm", "private", "x")
    visitor = Visitor.of(ada)
    fields = visitor.get(CRM).form("Connect").fields | {"label": "x", "token": "x"}
    assert "private" not in visitor.shown.text
    assert "create_deal" not in visitor.shown.text
    for action in "token", "accounts/rename", "accounts/default", "accounts/remove":
        assert visitor.send("POST", f"{CRM}/{action}", fields | {"accountId": theirs}).status == 404
    assert visitor.send("POST", f"{CRM}/token", fields | {"shared": "on"}).status == 403


def test_an_admin_shares_an_account_and_removes_anyones(boss, ada, crm):
    ada.add_account("crm", "hers")
    assert "hers" not in boss.on(CRM).press("Connect", label="team", token="t", shared="on").text.split()
    assert labels(ada) == {"hers": True, "team": False}
    assert "Shared with the project" in boss.on(f"{CRM}/accounts").press("Remove account", "Remove hers?").text
    assert labels(ada) == {"team": True}


def test_a_failed_sync_is_shown_beside_the_tools_that_still_work(admin, boss, crm):
    admin.add_account("crm", "work")
    crm.status = 503
    boss.on(CRM).press("Refresh tools")
    admin.bay.settle()
    shown = boss.get(CRM)
    assert all(words in shown.text for words in ("Stale", "HTTP 503", "search_deals"))
    assert boss.get("/dashboard?show=attention").links("/dashboard/connectors/") == ["crm"]


def test_connecting_a_built_in_provider_adds_it_to_the_project(admin, ada, running_server, monkeypatch):
    local = {"wiki": replace(providers()["deepwiki"], id="wiki", url=running_server.url)}
    for module in subjects, configure, listing:
        monkeypatch.setattr(module, "providers", lambda: local)
    assert "has been added" in Visitor.of(ada).on("/dashboard/connectors/wiki").press("Connect").text
    assert admin.get(f"{CONNECTORS}/wiki").ok()["url"] == running_server.url
