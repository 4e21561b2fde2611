from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import Upstream, tool

ACCOUNTS = f"{CONNECTORS}/crm/accounts"


@pytest.fixture
def server(admin):
    with Upstream([tool("whoami")]) as running:
        admin.add_server("crm", running, auth="headers")
        yield running


@pytest.fixture
def ana(admin, server):
    return admin.new_key("ana")


def credential(person, **fields):
    return person.call("crm/whoami", **fields)["structuredContent"]["credential"]


def test_a_credential_is_in_no_answer_and_no_stored_byte(bay, admin, ana, tmp_path):
    made = ana.post(ACCOUNTS, {"label": "work", "headers": {"Authorization": "Bearer hunter2-hunter2"}})
    bay.settle()
    assert made.ok(201).keys() == {"id", "label", "isDefault"}
    assert credential(ana) == "hunter2-hunter2"
    answers = [admin.get(path).body for path in (ACCOUNTS, f"{CONNECTORS}/crm", "/v1/activity", "/v1/keys")]
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert any(b"whoami" in data for data in stored)
    assert not any(b"hunter2" in data or ana.key[36:84].encode() in data for data in answers + stored)


def test_a_pasted_token_loses_its_line_end(bay, ana):
    ana.post(ACCOUNTS, {"label": " work ", "headers": {"Authorization ": " Bearer abc\r\n"}}).ok(201)
    bay.settle()
    assert credential(ana, account="work") == "abc"


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization: Bearer hunter2": "x"},
        {"X-Key": "hunter2\r\nHost: evil"},
        {"X-Key": "hunter2é"},
        {"X-Key": ""},
        {"Host": "hunter2"},
        {"x-key": "hunter2", "X-Key": "b"},
        {"X-Key": "hunter2" * 3000},
        {"X-Key": ["hunter2"]},
    ],
)
def test_wrong_headers_are_refused_without_being_repeated(ana, headers):
    message = ana.post(ACCOUNTS, {"label": "work", "headers": headers}).error(400)
    assert "headers" in message
    assert "hunter2" not in message


def test_new_headers_serve_the_next_call(ana):
    work = ana.add_account("crm", "work", "old")
    assert credential(ana) == "old"
    changed = ana.patch(f"{ACCOUNTS}/{work}", {"label": "job", "headers": {"Authorization": "Bearer new"}}).ok()
    assert changed == {"id": work, "label": "job", "isDefault": True}
    assert credential(ana) == "new"


def test_to_a_member_anothers_account_does_not_exist(admin, ana):
    work, bo = ana.add_account("crm", "work"), admin.new_key("bo")
    assert bo.get(ACCOUNTS).ok()["accounts"] == []
    assert bo.delete(f"{ACCOUNTS}/{work}").error(404) == bo.delete(f"{ACCOUNTS}/acct_none").error(404)
    bo.patch(f"{ACCOUNTS}/{work}", {"isDefault": True}).error(404)
    bo.add_account("crm", "own")
    assert bo.call("crm/whoami", account=work)["code"] == "UNKNOWN_ACCOUNT"


def test_an_admin_may_delete_anothers_account_but_uses_it_only_as_that_user(admin, ana):
    work = ana.add_account("crm", "work")
    assert admin.call("crm/whoami", account=work)["code"] == "NEEDS_ACCOUNT"
    admin.patch(f"{ACCOUNTS}/{work}", {"label": "mine"}).error(403)
    assert credential(replace(admin, acting_as="ana")) == "work"
    newest = admin.get("/v1/activity").ok()["activity"][0]
    assert (newest["user"], newest["actedBy"], newest["accountId"]) == ("ana", "admin", work)

    admin.delete(f"{ACCOUNTS}/{work}").ok(204)
    assert (ana.names("whoami"), ana.call("crm/whoami")["code"]) == ([], "NEEDS_ACCOUNT")


def test_only_admins_share_change_or_delete_a_shared_account(admin, ana):
    ana.post(ACCOUNTS, {"label": "team", "headers": {"a": "b"}, "shared": True}).error(403)
    team = admin.add_account("crm", "team", shared=True)
    assert credential(ana) == "team"
    ana.patch(f"{ACCOUNTS}/{team}", {"headers": {"a": "b"}}).error(403)
    ana.delete(f"{ACCOUNTS}/{team}").error(403)


@pytest.mark.parametrize(("who", "labels"), [("admin", "abcd"), ("ana", "abd")])
def test_accounts_come_in_pages(admin, ana, who, labels):
    for person, label in zip([ana, admin, admin, ana], "abcd", strict=True):
        person.add_account("crm", label, shared=label == "b")
    person = admin if who == "admin" else ana
    first = person.get(ACCOUNTS, limit=2).ok()
    second = person.get(ACCOUNTS, limit=2, cursor=first["nextCursor"]).ok()
    assert "".join(each["label"] for each in first["accounts"] + second["accounts"]) == labels
    assert second["nextCursor"] is None


def test_the_limit_on_accounts_holds_under_a_race(ana):
    def add(number):
        return ana.post(ACCOUNTS, {"label": str(number), "headers": {"a": "b"}}).status

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(add, range(24))) == [201] * 20 + [409] * 4


@pytest.mark.parametrize("shared", [False, True])
def test_an_account_that_is_added_while_the_clock_is_behind_does_not_become_the_default(admin, wait, shared):
    with Upstream([tool("find")]) as server:
        admin.add_server("crm", server, auth="headers")
        admin.add_account("crm", "first", shared=shared)
        wait(-60)
        admin.add_account("crm", "second", shared=shared)
        assert admin.call("crm/find")["accountLabel"] == "first"
    assert [(each["label"], each["isDefault"]) for each in admin.listed("crm")["accounts"]] == [
        ("first", True),
        ("second", False),
    ]
    detailed = admin.get(f"{CONNECTORS}/crm/accounts").ok()["accounts"]
    assert [each["label"] for each in detailed if each["isDefault"]] == ["first"]
