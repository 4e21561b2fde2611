from dataclasses import replace
from urllib.parse import quote

import pytest

from tests.parts.gateway import CONNECTORS, SEARCH
from tests.parts.upstream import Upstream, tool
from toolbay.domain.errors import Unauthorized
from toolbay.services.identity import authentication
from toolbay.services.people import sessions


def test_a_revoked_key_stops_at_its_next_request(any_bay):
    admin = any_bay.new_project()
    ana = admin.new_key("ana").on(any_bay.another_process())
    ana.search()
    admin.delete(f"/v1/keys/{ana.key_id}").ok(204)
    ana.get(SEARCH).error(401)


def test_a_key_expires_and_meanwhile_makes_no_keys(admin, wait):
    brief = admin.new_key("boss", role="admin", expiresIn=60)
    assert "expires" in brief.post("/v1/keys", {"user": "boss"}).error(403)
    wait(60.5)
    brief.get(SEARCH).error(401)


@pytest.mark.parametrize("body", [{"user": "bo"}, {"user": "ana", "role": "admin"}])
def test_a_member_makes_no_key_with_more_rights(admin, body):
    admin.new_key("ana").post("/v1/keys", body).error(403)


def test_members_see_and_revoke_only_their_own_keys(admin):
    ana, bo = admin.new_key("ana"), admin.new_key("bo")
    second = ana.new_key("ana", readOnly=True)
    assert [key["id"] for key in ana.get("/v1/keys").ok()["keys"]] == [ana.key_id, second.key_id]
    bo.delete(f"/v1/keys/{ana.key_id}").error(404)
    ana.delete(f"/v1/keys/{second.key_id}").ok(204)


def test_keys_come_in_pages_without_links_among_them(admin):
    made = {admin.new_key(user).key_id for user in "abcd"}
    admin.post("/v1/sign-in-links", {"user": "a"}).ok(201)
    first = admin.get("/v1/keys", limit=3).ok()
    second = admin.get("/v1/keys", limit=3, cursor=first["nextCursor"]).ok()
    listed = [key["id"] for key in first["keys"] + second["keys"] if key["user"] != "admin"]
    assert (sorted(listed), second["nextCursor"]) == (sorted(made), None)


def test_a_project_cannot_lose_its_last_admin_key(admin):
    (own,) = admin.get("/v1/keys").ok()["keys"]
    brief = admin.new_key("temp", role="admin", expiresIn=60)
    admin.delete(f"/v1/keys/{own['id']}").error(409)
    brief.delete("/v1/users/admin").error(409)
    admin.new_key("heir", role="admin")
    admin.delete(f"/v1/keys/{own['id']}").ok(204)


def link_token(person, **body):
    return person.post("/v1/sign-in-links", {"user": "ana", **body}).ok(201)["url"].partition("token=")[2]


def test_a_link_opens_one_member_session_that_ends_with_the_key_behind_it(bay, admin):
    app = admin.new_key("app", role="admin")
    token = link_token(app)
    replace(admin, key=token).get(SEARCH).error(401)
    session = sessions.open_session(bay.gateway, token).token.text
    with pytest.raises(Unauthorized):
        sessions.open_session(bay.gateway, token)
    caller = authentication.identify(bay.gateway, session, kinds=["session"])
    assert (caller.user, caller.role) == ("ana", "member")

    admin.delete(f"/v1/keys/{app.key_id}").ok(204)
    for presented in session, session.rpartition("_")[0]:  # with its parent's name, and without
        with pytest.raises(Unauthorized):
            authentication.identify(bay.gateway, presented, kinds=["session"])


def test_a_session_does_not_outlive_the_key_that_made_its_link(bay, admin, wait):
    session = sessions.open_session(bay.gateway, link_token(admin.new_key("app", role="admin", expiresIn=60)))
    assert not session.key.makes_keys
    wait(62)
    with pytest.raises(Unauthorized):
        authentication.identify(bay.gateway, session.token.text, kinds=["session"])


@pytest.mark.parametrize(
    "url",
    [
        "https://app.example.com.evil.test/",
        "https://app.example.com@evil.test/",
        "https://evil.test\\@app.example.com/",
        "http://app.example.com/",
        "https://app.example.com:444/",
        "//app.example.com/",
        "javascript:alert(1)",
    ],
)
def test_a_link_returns_only_within_the_projects_origins(admin, url):
    origins = admin.patch("/v1/project", {"returnOrigins": ["https://App.example.com:443/"]}).ok()["returnOrigins"]
    assert origins == ["https://app.example.com"]
    assert link_token(admin, connectionKey="notion", returnUrl="https://app.example.com/done?x=1")
    body = {"user": "ana", "connectionKey": "notion", "returnUrl": url}
    assert "returnOrigins" in admin.post("/v1/sign-in-links", body).error(400)


@pytest.mark.parametrize("user", ["ana@example.com", "auth0|Zoë 100%/x"])
def test_deleting_a_user_ends_their_keys_sessions_and_accounts(any_bay, user):
    admin = any_bay.new_project()
    leaver, stayer = admin.new_key(user), admin.new_key("bo")
    with Upstream([tool("a")]) as server:
        admin.add_server("crm", server, auth="headers")
        leaver.add_account("crm", "theirs")
        stayer.add_account("crm", "kept")
    session = sessions.open_session(any_bay.gateway, link_token(admin, user=user)).token.text
    assert replace(admin, acting_as=user).names("a") == ["crm/a"]

    admin.delete(f"/v1/users/{quote(user, safe='')}").ok(204)

    leaver.get(SEARCH).error(401)
    with pytest.raises(Unauthorized):
        authentication.identify(any_bay.gateway, session, kinds=["session"])
    assert replace(admin, acting_as=user).names("a") == []
    assert [each["label"] for each in admin.get(f"{CONNECTORS}/crm/accounts").ok()["accounts"]] == ["kept"]
    assert {each["user"] for each in admin.get("/v1/users").ok()["users"]} == {"admin", "bo"}
    admin.delete(f"/v1/users/{quote(user, safe='')}").error(404)
