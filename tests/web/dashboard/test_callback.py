"""Coming back from a real authorization server."""

from urllib.parse import parse_qs, urlsplit

import pytest

from tests.parts.gateway import CONNECTORS, SITE
from tests.parts.oauth import AuthorizationServer, protected_upstream, sign_in
from tests.parts.upstream import tool
from tests.web.dashboard.visitor import Visitor
from toolbay.services.catalog import views

CRM = "/dashboard/connectors/crm"
BACK = "https://app.example.com/done"


def test_the_client_metadata_document_names_itself_and_a_callback_that_exists(bay):
    document = bay.new_project().send("GET", "/dashboard/oauth/client.json", headers={"Authorization": ""}).ok()
    assert document["client_id"] == f"{SITE}/dashboard/oauth/client.json"
    assert "Nothing was connected" in Visitor(bay).get(*document["redirect_uris"]).text


@pytest.fixture(scope="module")
def authority():
    with AuthorizationServer() as running:
        yield running


@pytest.fixture(scope="module")
def server(authority):
    with protected_upstream(authority, [tool("whoami")]) as running:
        yield running


@pytest.fixture
def visitor(admin, ada, server, monkeypatch):
    """Ada, with one account. No queue moves here, so there is no snapshot to wait for."""
    monkeypatch.setattr(views, "_FIRST_SNAPSHOT_SECONDS", 0)
    admin.add_server("crm", server, auth="oauth")
    admin.patch("/v1/project", {"returnOrigins": ["https://app.example.com"]}).ok()
    visitor = Visitor.of(ada)
    assert "Your accounts" in visitor.get(callback(visitor, "first")).text
    return visitor


def callback(visitor, label, login="ada@work.test"):
    return sign_in(visitor.on(CRM).press("Connect", label=label).onward, login)


def labels(person):
    return [each["label"] for each in person.listed("crm")["accounts"]]


def reason(shown):
    assert (shown.status, "Nothing was connected" in shown.text) == (400, True)
    return shown.text


def by_link(admin, login, **errand):
    body = {"user": "ada", "connectionKey": "crm", "returnUrl": BACK, **errand}
    visitor = Visitor(admin.bay).on(admin.post("/v1/sign-in-links", body).ok(201)["url"])
    return visitor.get(sign_in(visitor.press("Continue as ada").onward, login)).onward


@pytest.mark.interop
class TestAtARealServer:
    def test_a_replayed_callback_connects_nothing_more(self, visitor, ada):
        visitor.get(url := callback(visitor, "second"))
        assert "used already" in reason(visitor.get(url))
        assert labels(ada) == ["first", "second"]

    def test_an_expired_callback_connects_nothing(self, visitor, ada, wait):
        url = callback(visitor, "second")
        wait(21 * 60)
        assert "expires after 20 minutes" in reason(visitor.get(url))
        assert labels(ada) == ["first"]

    def test_a_denied_sign_in_leaves_the_other_accounts_alone(self, visitor, ada):
        assert "declined" in reason(visitor.get(callback(visitor, "second", None)))
        ada.bay.settle()
        assert (labels(ada), ada.call("crm/whoami")["ok"]) == (["first"], True)

    def test_a_callback_works_only_in_the_browser_that_began_it(self, bay, visitor, admin, ada, boss):
        url = callback(visitor, "second")
        assert "another browser" in reason(Visitor(bay).get(url))
        assert "another browser" in reason(Visitor.of(ada).get(url))
        assert "Another user" in reason(boss.get(url))
        assert "not started in this project" in reason(Visitor.of(bay.new_project()).get(url))
        assert (labels(ada), labels(admin)) == (["first"], [])
        visitor.get(url)
        assert labels(ada) == ["first", "second"]

    def test_a_code_at_another_servers_callback_connects_nothing(self, visitor, ada):
        reason(visitor.get(f"/dashboard/oauth/another/callback?{urlsplit(callback(visitor, 'second')).query}"))
        assert labels(ada) == ["first"]

    def test_an_account_whose_grant_died_signs_in_again_as_itself(self, authority, visitor, ada):
        ada.bay.settle()
        before = ada.listed("crm")["accounts"]
        authority.withdraw("ada@work.test")
        assert ada.call("crm/whoami")["code"] == "NEEDS_SIGN_IN"
        visitor.get(sign_in(visitor.on(CRM).press("Sign in again to first").onward, "ada@work.test"))
        assert (ada.listed("crm")["accounts"], ada.call("crm/whoami")["ok"]) == (before, True)

    @pytest.mark.parametrize(("login", "is_warned"), [("ada@work.test", False), ("bo@work.test", True)])
    def test_signing_in_again_as_someone_else_is_warned_of(self, visitor, admin, login, is_warned):
        admin.patch(f"{CONNECTORS}/crm", {"oauth": {"scopes": ["mcp", "openid", "email"]}}).ok()
        visitor.get(callback(visitor, "second"))
        shown = visitor.get(sign_in(visitor.on(CRM).press("Sign in again to second").onward, login))
        assert ("You signed in as someone else" in shown.text, "does not say" in shown.text) == (is_warned, False)

    def test_two_sign_ins_with_one_label_get_two_labels(self, visitor, ada):
        for url in [callback(visitor, "second") for _ in range(2)]:
            visitor.get(url)
        assert labels(ada) == ["first", "second", "second 2"]

    def test_a_link_goes_straight_to_the_service_and_back_to_the_app(self, visitor, admin, ada):
        assert by_link(admin, None) == f"{BACK}?error=denied"
        onward = by_link(admin, "ada@home.test")
        first, second = (each["id"] for each in ada.listed("crm")["accounts"])
        assert onward == f"{BACK}?accountId={second}"
        assert by_link(admin, "ada@work.test", accountId=first) == f"{BACK}?accountId={first}"
        assert len(labels(ada)) == 2

    def test_the_settings_give_the_redirect_uri_that_an_admins_own_client_uses(self, visitor, admin, boss):
        admin.patch(f"{CONNECTORS}/crm", {"oauth": {"clientId": "ours"}}).ok()
        (used,) = parse_qs(urlsplit(boss.on(CRM).press("Connect").onward).query)["redirect_uri"]
        assert used in boss.get(f"{CRM}/settings").text
