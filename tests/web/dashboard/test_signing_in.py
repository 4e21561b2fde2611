from http.cookies import SimpleCookie
from urllib.parse import urlencode

import pytest

from tests.web.dashboard.visitor import Visitor
from toolbay.services.people.sessions import SESSION_SECONDS


def is_signed_in(visitor):
    return visitor.send("GET", "/dashboard").status == 200


def link_for(admin, user="bo"):
    return admin.post("/v1/sign-in-links", {"user": user}).ok(201)["url"]


def test_signing_in_leads_back_to_the_page_that_was_asked_for(bay, admin):
    shown = Visitor(bay).on("/dashboard/search?query=a%26b").press("Sign in", key=f" Bearer {admin.key} ")
    assert [each["value"] for each in shown.all("input") if each.get("name") == "query"] == ["a&b"]


@pytest.mark.parametrize("path", ["/", "/dashboard/"])
def test_the_root_leads_to_the_connectors(boss, path):
    assert "Connect your first service" in boss.get(path).text


def test_a_wrong_key_is_refused_and_not_repeated(bay, admin):
    wrong = admin.key[:40] + "0" * 8 + admin.key[48:]
    shown = Visitor(bay).on("/dashboard").press("Sign in", key=wrong)
    assert shown.status == 401
    assert "unknown, revoked or expired" in shown.text
    assert wrong not in shown.html
    assert "set-cookie" not in shown.headers


@pytest.mark.parametrize(("public_url", "is_secure"), [(None, False), ("https://tools.example.com", True)])
def test_the_cookie_is_hidden_from_scripts_and_other_sites_and_is_no_api_key(bay, admin, public_url, is_secure):
    shown = Visitor(bay.another_process(public_url=public_url)).send("POST", "/dashboard/sign-in", {"key": admin.key})
    ((name, cookie),) = SimpleCookie(shown.headers["set-cookie"]).items()
    assert (cookie["httponly"], cookie["samesite"], cookie["path"]) == (True, "Lax", "/")
    assert bool(cookie["secure"]) == name.startswith("__Host-") == is_secure
    assert admin.send("GET", "/v1/project", headers={"Authorization": f"Bearer {cookie.value}"}).status == 401


def test_signing_in_never_leads_to_another_site(bay, admin, boss):
    for onward in (
        "//a.test",
        "https://a.test",
        "/\\a.test",
        "/\t/a.test",
        "javascript:1",
        "/a\r\nSet-Cookie: b",
        " //a",
    ):
        assert boss.send("GET", f"/dashboard/sign-in?{urlencode({'next': onward})}").onward == "/dashboard"
        assert (
            Visitor(bay).send("POST", "/dashboard/sign-in", {"key": admin.key, "next": onward}).onward == "/dashboard"
        )


def test_revoking_a_key_ends_the_sessions_and_links_made_with_it(bay, admin, boss):
    other = admin.new_key("other", role="admin")
    by_key, by_link, unused = Visitor.of(other), Visitor(bay), link_for(other)
    by_link.on(link_for(other)).press("Continue as bo")
    assert [is_signed_in(by_key), is_signed_in(by_link)] == [True, True]
    admin.delete(f"/v1/keys/{other.key_id}").ok(204)
    assert [is_signed_in(by_key), is_signed_in(by_link), is_signed_in(boss)] == [False, False, True]
    assert Visitor(bay).get(unused).status == 401


def test_signing_out_ends_the_session_for_a_copy_of_its_cookie_too(bay, boss):
    copy = Visitor(bay)
    copy.cookies = dict(boss.cookies)
    assert is_signed_in(copy)
    assert "API key" in boss.press("Sign out").text
    assert not is_signed_in(copy)


def test_sessions_and_links_expire(bay, admin, boss, wait):
    link = link_for(admin)
    wait(16 * 60)
    assert "has expired" in Visitor(bay).get(link).text
    assert is_signed_in(boss)
    wait(SESSION_SECONDS)
    assert not is_signed_in(boss)


def test_a_link_works_once_as_a_member_and_opening_it_does_not_use_it_up(bay, admin):
    link = link_for(admin)
    first, second = Visitor(bay).on(link), Visitor(bay).on(link)
    assert not is_signed_in(first)
    assert "Signed in as bo Member" in first.press("Continue as bo").text
    assert second.press("Continue as bo").status == 401
    assert not is_signed_in(second)
