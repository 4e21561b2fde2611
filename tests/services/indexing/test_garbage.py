import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.taps import once_before
from tests.parts.upstream import tool
from toolbay.services.indexing.garbage import GRACE_SECONDS
from toolbay.storage import records

LONGER_THAN_CHANGES_ARE_KEPT = 91 * 24 * 3600


def blobs_of(person, folder):
    return person.bay.gateway.archive(person.project_id).names([folder])


def schema_of(person, name):
    """Read by a process with nothing in its cache."""
    cold = person.on(person.bay.another_process())
    return cold.search(name, namespace="crm", includeInputSchema=True)["tools"][0]["inputSchema"]


@pytest.fixture
def collect(wait):
    def twice(bay):
        for _ in range(2):
            wait(GRACE_SECONDS + 1)
            bay.tick()

    return twice


def test_an_old_index_goes_only_after_a_grace_period(any_bay, collect):
    admin = any_bay.new_project()
    admin.add_catalog("crm", [tool("old")])
    admin.upload("crm", [tool("new")])
    any_bay.tick()
    any_bay.tick()
    assert len(blobs_of(admin, "indexes")) == 4
    collect(any_bay)
    assert len(blobs_of(admin, "indexes")) == 2
    assert schema_of(admin, "new")


def test_a_snapshot_stays_as_long_as_a_change_refers_to_it(bay, admin, collect, wait):
    admin.add_catalog("crm", [tool("first")])
    for name in ("second", "third"):
        admin.upload("crm", [tool(name)])
    collect(bay)
    changes = admin.on(bay.another_process()).get(f"{CONNECTORS}/crm/changes").ok()["changes"]
    assert "first" in {change["toolName"] for change in changes}
    wait(LONGER_THAN_CHANGES_ARE_KEPT)
    collect(bay)
    assert len(blobs_of(admin, "snapshots")) == 2  # an account holds on to the one before its latest


def test_a_deleted_connector_leaves_no_snapshot_and_takes_none_of_another_project(bay, admin, collect):
    other = bay.new_project()
    for person in (admin, other):
        person.add_catalog("crm", [tool("find")], reviewChanges=True)
    admin.delete(f"{CONNECTORS}/crm").ok(204)
    collect(bay)
    assert blobs_of(admin, "snapshots") == blobs_of(admin, "approvals") == []
    assert schema_of(other, "find")


def test_a_blob_that_is_wanted_again_as_it_is_being_deleted_is_not_lost(bay, admin, collect, monkeypatch):
    def upload():
        answers.append(admin.put(f"{CONNECTORS}/crm/snapshot", {"tools": [tool("find")]}).status)

    monkeypatch.setattr(records, "_RACE_SECONDS", 0.05)
    answers = []
    admin.add_catalog("crm", [tool("find")])
    admin.delete(f"{CONNECTORS}/crm").ok(204)
    admin.put(f"{CONNECTORS}/crm", {}).ok()
    collect(bay.another_process(tap=once_before("blobs.delete", upload)))
    upload()
    bay.settle()
    assert answers == [503, 200]
    assert schema_of(admin, "find")


def test_a_blob_that_is_deleted_before_its_slow_writer_refers_to_it_is_written_again(bay, admin, collect):
    admin.put(f"{CONNECTORS}/crm", {}).ok()
    slow = admin.on(bay.another_process(tap=once_before("table.write", lambda: collect(bay))))
    slow.upload("crm", [tool("find")])
    assert schema_of(admin, "find")


def test_thousands_of_blobs_go_in_one_round(bay, admin, collect, tmp_path):
    admin.add_catalog("crm", [tool("find")])
    for number in range(3000):
        (tmp_path / "data/blobs" / bay.gateway.archive(admin.project_id).name("snapshots", f"{number:064}")).touch()
    collect(bay)
    assert len(blobs_of(admin, "snapshots")) == 1


def test_the_tools_of_a_removed_account_go_without_any_other_change(bay, admin, server, collect, wait):
    server.tools_for = {"ana": [tool("for_ana")]}
    admin.add_server("crm", server, auth="headers")
    admin.add_account("crm", "admin")
    admin.new_key("ana").add_account("crm", "ana")
    collect(bay)
    admin.delete("/v1/users", user="ana").ok(204)
    wait(LONGER_THAN_CHANGES_ARE_KEPT)
    collect(bay)
    stored = map(bay.gateway.backend.blobs.get, blobs_of(admin, "snapshots") + blobs_of(admin, "indexes"))
    assert [b"for_ana" in data for data in stored] == [False] * 3
