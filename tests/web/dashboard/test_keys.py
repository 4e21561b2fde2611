import re
from dataclasses import replace

from tests.web.dashboard.visitor import Visitor
from toolbay.services.identity.keys import mint

KEYS = "/dashboard/keys"


def grant(person, name, *parents):
    """What approving an MCP client leaves behind. Gives the holder of its access token."""
    made = mint(person.project_id, "ada", "member", kind="grant", name=name, parents=parents)
    access = mint(person.project_id, "ada", "member", kind="access", parents=(made.key.id, *parents))
    person.bay.gateway.records.commit(made.writes[0], *access.writes)
    return replace(person, key=access.token.text)


def works(person):
    return person.get("/v1/mcp-connectors").status == 200


def test_a_key_is_made_shown_once_and_revoked(admin, boss):
    shown = boss.on(KEYS).press("Make key", name="CI", user="robot", days="7", readOnly="on")
    robot = replace(admin, key=re.search(r"tb_\w+", shown.html)[0])
    (listed,) = robot.get("/v1/keys").ok()["keys"]
    assert {"user": "robot", "role": "member", "readOnly": True, "name": "CI"}.items() <= listed.items()
    assert listed["expiresAt"]
    assert "Revoke CI" not in boss.get(KEYS).text
    assert robot.key not in boss.get(f"{KEYS}?everyone=1").html
    boss.press("Revoke now", "Revoke CI?")
    assert not works(robot)


def test_ones_own_key_is_made_for_ones_exact_name(admin):
    for role in "member", "admin":
        shown = Visitor.of(admin.new_key("bo ", role=role)).on(KEYS).press("Make key", name="Mine")
        made = replace(admin, key=re.search(r"tb_\w+", shown.html)[0])
        assert {each["user"] for each in made.get("/v1/keys").ok()["keys"]} == {"bo "}


def test_the_last_admin_key_stays(admin, boss):
    assert "last admin key" in boss.on(KEYS).press("Revoke now").text
    assert works(admin)


def test_a_member_sees_and_revokes_their_own_clients_and_nobody_elses_keys(admin, ada):
    other = admin.new_key("bo", name="Not hers")
    editor, chat = grant(ada, "Editor"), grant(ada, "Chat")
    visitor = Visitor.of(ada).on(f"{KEYS}?everyone=1")
    assert "Not hers" not in visitor.shown.text
    assert visitor.press("Revoke now", "Revoke Editor?").status == 200
    assert (works(editor), works(chat)) == (False, True)
    assert visitor.press("Revoke now", "Revoke Chat?", keyId=other.key_id).status == 404


def test_a_client_is_no_longer_listed_once_the_key_that_let_it_in_is_revoked(admin, ada):
    old = admin.new_key("ada", name="Old")
    grant(ada, "Editor", old.key_id)
    visitor = Visitor.of(ada).on(KEYS)
    assert "Editor" in visitor.shown.text
    assert "Editor" not in visitor.press("Revoke now", "Revoke Old?").text


def test_a_session_makes_no_key_with_more_rights_or_a_longer_life_than_its_own(admin, ada):
    member, brief = Visitor.of(ada), Visitor.of(admin.new_key("bo", expiresIn=600))
    for visitor, fields in (member, {"role": "admin"}), (member, {"user": "admin"}), (brief, {}):
        assert visitor.send("POST", KEYS, visitor.shown.form("Sign out").fields | fields).status == 403
    assert "Make key" not in brief.get(KEYS).text
