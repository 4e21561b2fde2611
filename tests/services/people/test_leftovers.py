"""What an admin who leaves has set up for others."""

import json
import shutil
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tests.parts.gateway import CONNECTORS, Person, embedded_bay
from toolbay.services.people import sessions


def invite(admin, user, *, comes=True):
    url = admin.post("/v1/sign-in-links", {"user": user}).ok(201)["url"]
    if comes:
        sessions.open_session(admin.bay.gateway, parse_qs(urlsplit(url).query)["token"][0])


def test_deleting_an_admin_leaves_what_they_set_up_working_and_listed(any_bay, server):
    admin = any_bay.new_project()
    admin.add_server("crm", server, auth="headers")
    leaver = admin.new_key("eve", role="admin")
    shared = leaver.add_account("crm", "eves", shared=True)
    leaver.add_account("crm", "own"), admin.add_account("crm", "company", shared=True)
    bot = leaver.new_key("bot")
    as_cy = Person(any_bay, admin.project_id, leaver.key, acting_as="cy").new_key("cy")
    leaver.new_key("eve"), admin.new_key("bot"), bot.new_key("bot")
    invite(leaver, "ada"), invite(leaver, "absent", comes=False), invite(admin, "bo"), invite(leaver, "gone")
    admin.delete("/v1/users/gone").ok(204)
    before = admin.get("/v1/leftovers", user="eve").ok()
    assert admin.delete("/v1/users", user="eve").ok(204) is None
    found = admin.get("/v1/leftovers", user="eve").ok()
    assert found == before
    assert {key["id"] for key in found.pop("keys")} == {bot.key_id, as_cy.key_id}
    assert found == {
        "sharedAccounts": [{"connectionKey": "crm", "id": shared, "label": "eves"}],
        "linkedUsers": ["ada"],
        "unattributedAccounts": [],
        "unattributedKeyCount": 0,
    }
    assert bot.call("crm/a")["structuredContent"]["credential"] == "eves"


def test_an_account_is_no_leftover_once_it_has_another_login_or_no_connector(admin, server):
    leaver = admin.new_key("eve", role="admin")
    for key in ("crm", "docs"):
        admin.add_server(key, server, auth="headers")
    account = leaver.add_account("crm", "eves", shared=True)
    leaver.add_account("docs", "eves", shared=True)
    admin.patch(f"{CONNECTORS}/crm/accounts/{account}", {"headers": {"X-Key": "company"}}).ok()
    admin.delete(f"{CONNECTORS}/docs").ok(204)
    assert admin.get("/v1/leftovers", user="eve").ok()["sharedAccounts"] == []


def test_what_the_first_release_stored_is_said_to_be_of_an_unknown_maker(tmp_path):
    data = shutil.copytree(Path(__file__).parents[2] / "formats/1/data", tmp_path / "data")
    with embedded_bay(data) as bay:
        admin = Person(bay, None, json.loads((data / "credentials.json").read_bytes())["apiKey"])
        found = admin.get("/v1/leftovers", user="eve").ok()
        assert (found["keys"], found["sharedAccounts"]) == ([], [])
        assert found["unattributedKeyCount"] == len(admin.get("/v1/keys").ok()["keys"]) > 0
        assert found["unattributedAccounts"]
