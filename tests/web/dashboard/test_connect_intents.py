"""Sign-in links that name a connector. Those for OAuth are in test_callback.py."""

import pytest

from tests.parts.gateway import CONNECTORS
from tests.web.dashboard.visitor import Visitor

BACK = "https://app.example.com/done"


@pytest.fixture(autouse=True)
def origins(admin):
    admin.patch("/v1/project", {"returnOrigins": ["https://app.example.com"]}).ok()


def invited(admin, **errand):
    link = admin.post("/v1/sign-in-links", {"user": "ada", "connectionKey": "crm", "returnUrl": BACK, **errand})
    return Visitor(admin.bay).on(link.ok(201)["url"])


def arrived(admin, **errand):
    visitor = invited(admin, **errand)
    visitor.press("Continue as ada")
    return visitor


def test_a_link_asks_for_a_token_and_returns_to_the_app_once(admin, ada, crm):
    visitor = arrived(admin, returnUrl=f"{BACK}?step=a+b&error=old#top")
    assert visitor.press("Connect", label="*", token="t").status == 400
    onward = visitor.press("Connect", label="Work", token="t").onward
    (account,) = ada.listed("crm")["accounts"]
    assert onward == f"{BACK}?step=a+b&accountId={account['id']}#top"
    assert "Your accounts" in visitor.on("/dashboard/connectors/crm").press("Connect", label="Home", token="t").text


def test_a_link_with_an_account_gives_that_one_a_new_token(admin, ada, crm):
    account = ada.add_account("crm", "work")
    assert arrived(admin, accountId=account).press("Connect", token="fresh").onward == f"{BACK}?accountId={account}"
    assert ada.call("crm/create_deal")["structuredContent"]["credential"] == "fresh"


def test_a_wrong_token_can_be_corrected_and_is_never_saved(admin, bay, ada, crm):
    crm.accepts, crm.latency = {"right"}, 0.05
    visitor = arrived(admin)
    shown = visitor.press("Connect", label="Work", token="wrong")
    assert (shown.status, "did not accept this token" in shown.text, ada.listed("crm")["accounts"]) == (400, True, [])
    account = visitor.press("Connect", token="right").onward.partition("accountId=")[2]
    assert arrived(admin, accountId=account).press("Connect", token="wrong").status == 400
    bay.settle()
    assert ada.call("crm/create_deal")["account"] == account


def test_a_server_that_is_down_keeps_nobody_from_connecting(admin, crm):
    crm.status = 503
    assert "accountId=" in arrived(admin).press("Connect", label="Work", token="t").onward


def test_two_links_in_one_browser_each_return_to_their_own_page(admin, ada, crm):
    first = arrived(admin, returnUrl=f"{BACK}/1")
    second = Visitor(admin.bay)
    second.cookies = first.cookies
    link = admin.post("/v1/sign-in-links", {"user": "ada", "connectionKey": "crm", "returnUrl": f"{BACK}/2"}).ok(201)
    second.on(link["url"]).press("Continue as ada")
    assert second.press("Cancel").onward == f"{BACK}/2?error=denied"
    assert first.press("Connect", label="Work", token="t").onward.startswith(f"{BACK}/1?accountId=")


def test_a_form_that_is_sent_twice_connects_once_and_only_its_own_person_has_the_page(admin, boss, ada, crm):
    visitor = arrived(admin)
    form = visitor.shown.form("Connect")
    sent = [visitor.send("POST", form.action, form.fields | {"label": "Work", "token": "t"}).onward for _ in range(2)]
    assert (sent[0] == sent[1], len(ada.listed("crm")["accounts"])) == (True, 1)
    assert visitor.get(form.action).links(sent[0]) == [""]
    assert boss.send("GET", form.action).onward == "/dashboard"


@pytest.mark.parametrize("button", ["Connect", "Cancel", None])
def test_the_app_is_told_when_the_connector_is_deleted_while_the_form_is_open(admin, crm, button):
    visitor = arrived(admin)
    admin.delete(f"{CONNECTORS}/crm").ok(204)
    typed = {"label": "Work", "token": "t"} if button == "Connect" else {}
    shown = visitor.press(button, **typed) if button else visitor.get(visitor.shown.form("Connect").action)
    assert shown.onward == f"{BACK}?error={'denied' if button == 'Cancel' else 'changed'}"


def test_cancelling_tells_the_app(admin, crm):
    assert arrived(admin).press("Cancel").onward == f"{BACK}?error=denied"


def test_a_connector_that_needs_no_sign_in_returns_at_once(admin, running_server):
    admin.add_server("crm", running_server)
    assert arrived(admin).shown.onward == f"{BACK}?accountId={admin.listed('crm')['accounts'][0]['id']}"


def test_the_app_is_told_when_the_connector_is_gone_or_its_service_fails(admin, crm):
    visitor = invited(admin)
    admin.delete(f"{CONNECTORS}/crm").ok(204)
    assert visitor.press("Continue as ada").onward == f"{BACK}?error=changed"
    crm.status = 503
    admin.add_server("crm", crm, auth="oauth")
    assert arrived(admin).shown.onward == f"{BACK}?error=service_error"


def test_nobody_is_sent_to_an_origin_that_has_since_been_taken_off_the_list(admin, crm):
    visitor = arrived(admin)
    admin.patch("/v1/project", {"returnOrigins": []}).ok()
    shown = visitor.press("Connect", label="Work", token="t")
    assert (shown.onward, "Your accounts" in shown.text) == ("", True)


def test_no_link_is_made_for_an_unknown_connector_or_anothers_account(admin, crm):
    theirs, shared = admin.add_account("crm", "theirs"), admin.add_account("crm", "team", shared=True)
    assert "connectionKey" in admin.post("/v1/sign-in-links", {"user": "ada", "connectionKey": "nope"}).error(404)
    for account in theirs, shared:
        body = {"user": "ada", "connectionKey": "crm", "accountId": account}
        assert "accountId" in admin.post("/v1/sign-in-links", body).error(404)
