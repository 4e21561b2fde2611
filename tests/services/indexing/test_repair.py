"""Races, lost messages and damaged blobs, one by one."""

import pickle

import pytest

from tests.parts.gateway import CONNECTORS, SEARCH
from tests.parts.taps import once_before
from tests.parts.upstream import Upstream, tool
from toolbay.services.indexing import build, plan
from toolbay.storage.layout import Layout

DAY = 24 * 3600


def published(person, part):
    """The name of the blob of the published "index" or "roster"."""
    gateway = person.bay.gateway
    publication = gateway.records.value(Layout(person.project_id).publication)
    return gateway.archive(person.project_id).name("indexes", getattr(publication, part))


def change_to(person, server, *names):
    """Takes the new snapshot, and leaves the build in its queue."""
    server.tools = [tool(name) for name in names]
    person.post(f"{CONNECTORS}/crm/refresh").ok(202)
    person.bay.settle(["refresh"])


def test_an_account_keeps_its_tools_until_the_index_has_the_new_ones(bay, crm, server):
    for name in "cdefghijklmn":
        change_to(crm, server, name)
        assert crm.on(bay.another_process()).names(namespace="crm") == ["crm/a", "crm/b"]
    bay.settle()
    assert crm.names(namespace="crm") == ["crm/n"]


def test_old_messages_that_come_again_in_any_order_change_nothing(bay, crm, server):
    builds = []
    for name in "cd":
        change_to(crm, server, name)
        builds += bay.take("build")
    for body in [*reversed(builds), *builds]:
        assert not bay.deliver("build", body)
        assert crm.names(namespace="crm") == ["crm/d"]


@pytest.mark.parametrize("queue", ["refresh", "build"])
def test_the_schedule_makes_up_for_a_lost_message(bay, admin, server, queue):
    admin.put(f"{CONNECTORS}/crm", {"url": server.url}).ok()
    if queue == "build":
        bay.settle(["refresh"])
    assert bay.take(queue)
    bay.tick()
    assert admin.names(namespace="crm") == ["crm/a", "crm/b"]


def test_the_schedule_makes_up_for_a_lost_request_to_refresh(bay, crm, server, wait):
    server.tools = [tool("c")]
    crm.post(f"{CONNECTORS}/crm/refresh").ok(202)
    assert bay.take("refresh")
    wait(DAY)
    bay.tick()
    assert crm.names(namespace="crm") == ["crm/c"]


def test_a_slow_builder_does_not_undo_a_later_one(any_bay, server):
    def overtake():
        change_to(admin, server, "newest")
        any_bay.settle()

    admin = any_bay.new_project()
    admin.add_server("crm", server)
    change_to(admin, server, "older")
    (build,) = any_bay.take("build")
    assert not any_bay.another_process(tap=once_before("table.write", overtake)).deliver("build", build)
    assert admin.names(namespace="crm") == ["crm/newest"]


def slowly_refresh(person, server, meanwhile):
    """The server has given its answer when `meanwhile()` happens."""
    server.tools = [tool("late")]
    person.post(f"{CONNECTORS}/crm/refresh").ok(202)
    person.bay.another_process(tap=once_before("blobs.put", meanwhile)).settle()


def test_a_slow_refresh_does_not_undo_a_later_one(crm, server):
    slowly_refresh(crm, server, lambda: change_to(crm, server, "newest"))
    assert crm.names(namespace="crm") == ["crm/newest"]


def test_a_refresh_that_ends_after_its_connector_was_deleted_leaves_nothing(bay, crm, server):
    slowly_refresh(crm, server, lambda: crm.delete(f"{CONNECTORS}/crm").ok(204))
    crm.get(f"{CONNECTORS}/crm").error(404)
    assert crm.search()["total"] == 0
    layout = Layout(crm.project_id)
    assert bay.gateway.records.scan(layout.all_accounts) == bay.gateway.records.scan(layout.syncs()) == []


def test_a_refresh_that_ends_after_its_connector_was_made_again_does_not_reach_the_new_one(crm, server):
    def make_again():
        crm.delete(f"{CONNECTORS}/crm").ok(204)
        crm.add_server("crm", other)

    with Upstream([tool("fresh")]) as other:
        slowly_refresh(crm, server, make_again)
    assert (crm.names(namespace="crm"), crm.listed("crm")["toolCount"]) == (["crm/fresh"], 1)


class RunsCode:
    def __reduce__(self):
        return pytest.fail, ("the index ran code",)


DAMAGE = {
    "missing": lambda blobs, name: blobs.delete(name),
    "truncated": lambda blobs, name: blobs.put(name, blobs.get(name)[:50]),
    "foreign": lambda blobs, name: blobs.put(name, pickle.dumps(RunsCode())),
}


@pytest.mark.parametrize("part", ["index", "roster"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_built_again_while_warm_readers_keep_the_last_good_one(bay, crm, server, damage, part):
    warm = crm.on(bay.another_process())
    assert warm.names("b") == ["crm/b"]
    change_to(crm, server, "c")
    bay.settle()
    DAMAGE[damage](bay.gateway.backend.blobs, published(crm, part))
    assert warm.names(namespace="crm") == ["crm/a", "crm/b"]
    refused = crm.on(bay.another_process()).get(SEARCH, query="c")
    assert "rebuilt" in refused.error(503)
    assert refused.headers["retry-after"]
    bay.settle()
    assert crm.on(bay.another_process()).names(namespace="crm") == ["crm/c"]


def test_the_schedule_finds_a_missing_index_before_any_reader_does(bay, crm):
    bay.gateway.backend.blobs.delete(published(crm, "index"))
    bay.tick()
    assert crm.on(bay.another_process()).names("b") == ["crm/b"]


def test_an_index_of_another_format_is_built_again(bay, admin, monkeypatch):
    with monkeypatch.context() as earlier_release:
        for module in (build, plan):
            earlier_release.setattr(module, "INDEX_FORMAT", 0)
        admin.add_catalog("crm", [tool("find")])
    admin.get(SEARCH, query="find").error(503)
    bay.settle()
    assert admin.on(bay.another_process()).names("find") == ["crm/find"]


def test_a_lost_snapshot_is_taken_again_from_its_server(bay, crm):
    (snapshot,) = bay.gateway.archive(crm.project_id).names(["snapshots"])
    bay.gateway.backend.blobs.delete(snapshot)
    cold = crm.on(bay.another_process())
    cold.get(SEARCH, query="a", namespace="crm", includeInputSchema=True).error(503)
    cold.bay.settle()
    assert "crm_a" in crm.on(bay.another_process()).mcp_tools()


def test_a_lost_upload_says_so_and_holds_up_no_other_connector(bay, admin):
    admin.add_catalog("lost", [tool("gone")])
    (snapshot,) = bay.gateway.archive(admin.project_id).names(["snapshots"])
    bay.gateway.backend.blobs.delete(snapshot)
    cold = admin.on(bay.another_process())
    cold.add_catalog("other", [tool("kept")])
    assert cold.names("kept gone") == ["other/kept"]
    assert "upload it again" in cold.connector("lost")["sync"]["error"]
    cold.upload("lost", [tool("gone")])
    assert cold.names("gone") == ["lost/gone"]
