"""Routine work follows what is due or changed, and not the number of a project's accounts."""

import pytest

from tests.parts.company import add_users, lacking_three
from tests.parts.gateway import CONNECTORS, SEARCH, Person, embedded_bay
from tests.parts.taps import ItemsRead, Steps, once_before
from tests.parts.upstream import Upstream, tool
from toolbay.services.indexing.build import build
from toolbay.storage.layout import Layout

TOOLS = [tool(f"tool_{number:02}", "Finds things.") for number in range(30)]
USERS = [f"user-{number}" for number in range(200)]


def names_of(tools):
    return [f"crm/{each['name']}" for each in tools]


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    """The admin, the members and the server of a project in which each member lacks three other tools."""
    with embedded_bay(tmp_path_factory.mktemp("data")) as bay, Upstream() as server:
        admin = bay.new_project()
        admin.add_server("crm", server, auth="headers")
        api_keys = add_users(bay.gateway, admin.project_id, USERS, lambda user: {"crm": lacking_three(TOOLS, user)})
        build(bay.gateway, Layout(admin.project_id))
        bay.tick()
        yield admin, [Person(bay, admin.project_id, key) for key in api_keys], server


def test_a_tick_with_nothing_due_reads_a_few_items(company):
    company[0].bay.another_process(tap=(items := ItemsRead())).tick()
    assert 0 < items.count < 40


def test_an_account_whose_tools_the_index_has_comes_and_goes_with_a_few_reads_and_no_build(company):
    admin, _, server = company
    server.tools = TOOLS[5:]
    member = admin.new_key("newcomer")
    counted = member.on(admin.bay.another_process(tap=(items := ItemsRead())))
    made = counted.post(f"{CONNECTORS}/crm/accounts", {"label": "own", "headers": {"X-Key": "own"}}).ok(201)
    counted.bay.settle(["refresh"])
    assert (admin.bay.take("build"), admin.get("/v1/project").ok()["indexing"]) == ([], False)
    assert (member.names(namespace="crm"), member.listed("crm")["status"]) == (names_of(TOOLS[5:]), "ready")
    assert member.call("crm/tool_05")["ok"]

    counted.delete(f"{CONNECTORS}/crm/accounts/{made['id']}").ok(204)
    assert (admin.bay.take("build"), member.names("finds")) == ([], [])
    assert items.count < 50


def test_members_in_turn_stay_warm_in_a_small_cache_and_each_finds_just_their_own(company):
    admin, members, _ = company
    for number in range(30):
        admin.put(f"{CONNECTORS}/other-{number}", {}).ok()
    process = admin.bay.another_process(tap=(steps := Steps()), cache_mib=2)
    for _ in range(2):
        steps.clear()
        for user, member in zip(USERS, members, strict=True):
            found = member.on(process).get(SEARCH, query="finds", limit=100, suggest=True).ok()["tools"]
            assert sorted(hit["name"] for hit in found) == names_of(lacking_three(TOOLS, user))
    assert steps == ["table.get"] * len(members)


def test_a_build_reads_the_new_snapshots_and_only_a_few_of_those_that_it_has(company):
    admin, members, _ = company
    admin.put(f"{CONNECTORS}/files", {}).ok()
    admin.put(f"{CONNECTORS}/files/snapshot", {"tools": [tool("read")]}).ok()
    admin.bay.another_process(tap=(steps := Steps())).settle()
    assert steps.count("blobs.get") < 10
    assert members[-1].names(namespace="crm") + admin.names("read") == [
        *names_of(lacking_three(TOOLS, USERS[-1])),
        "files/read",
    ]


def test_an_account_that_needs_no_build_keeps_its_tools_through_one_that_had_not_seen_it(bay, admin, server):
    """The build is about to publish an index without the tools of the only other account, which has been removed."""
    admin.add_server("crm", server, auth="headers")
    admin.delete(f"{CONNECTORS}/crm/accounts/{admin.add_account('crm', 'first')}").ok(204)
    admin.put(f"{CONNECTORS}/files", {}).ok()
    admin.put(f"{CONNECTORS}/files/snapshot", {"tools": [tool("read")]}).ok()

    def connect():
        server.tools = [tool("a")]
        admin.post(f"{CONNECTORS}/crm/accounts", {"label": "second", "headers": {"X-Key": "second"}}).ok(201)
        bay.settle(["refresh"])

    bay.another_process(tap=once_before("blobs.put", connect)).settle()
    assert admin.names(namespace="crm") == ["crm/a"]


def test_users_whose_tools_differ_refresh_without_touching_a_record_in_common(bay, admin, server):
    def note_addresses(name, run):
        if name in ("table.write", "table.append"):
            touched[-1] |= {write.address for write in run.args[0]}
        return run()

    admin.add_server("crm", server, auth="headers")
    members = {user: admin.new_key(user) for user in USERS[:6]}
    for user, member in members.items():
        server.tools_for[user] = [tool("a", f"For {user}.")]
        member.add_account("crm", user)
        server.tools_for[user] = [tool("a", f"Now for {user}.")]
    admin.post(f"{CONNECTORS}/crm/refresh").ok(202)
    bay.deliver("refresh", *bay.take("refresh"))
    reader, touched = admin.on(bay.another_process(tap=(reads := Steps()))), []
    reader.search("a")
    for body in bay.take("refresh"):
        touched.append(set())
        assert not bay.another_process(tap=note_addresses).deliver("refresh", body)

    assert len(touched) == len(members)
    assert len(set().union(*touched)) == sum(map(len, touched))
    reads.clear()
    reader.search("a")
    assert reads == ["table.get"]
    bay.settle()
    assert [member.search("a")["tools"][0]["description"] for member in members.values()] == [
        f"Now for {user}." for user in members
    ]
