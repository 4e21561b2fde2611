"""Servers whose tools differ at every refresh, or for every user."""

from tests.parts.gateway import CONNECTORS
from tests.parts.taps import Steps, once_before
from tests.parts.upstream import tool
from toolbay.domain import limits
from toolbay.services.indexing.garbage import GRACE_SECONDS, collect
from toolbay.storage.layout import Layout

CHANGES = f"{CONNECTORS}/crm/changes"


def snapshots_kept(admin, wait):
    for _ in range(2):
        wait(GRACE_SECONDS)
        collect(admin.bay.gateway, Layout(admin.project_id))
    return len(admin.bay.gateway.archive(admin.project_id).names(["snapshots"]))


def test_a_description_that_holds_the_time_takes_no_more_room_or_reading_as_it_goes_on(bay, admin, server, wait):
    def cost_after(refreshes):
        for minute in refreshes:
            server.tools = [tool("a", f"It is now {minute}."), tool("b")]
            admin.refresh("crm")
        cold = admin.on(bay.another_process(tap=(steps := Steps())))
        (held,) = cold.get(CHANGES, held=True).ok()["changes"]
        assert f'-  "description": "",\n+  "description": "It is now {minute}.",' in held["diff"]
        return snapshots_kept(admin, wait), steps.count("blobs.get")

    admin.add_server("crm", server, reviewChanges=True)
    assert cost_after(range(8)) == cost_after(range(8, 20))
    (warning,) = admin.connector("crm")["sync"]["warnings"]
    assert "such as 'a', changed at each of the last 20 refreshes" in warning
    admin.refresh("crm")
    assert admin.connector("crm")["sync"]["warnings"] == []


def test_a_run_of_changes_is_kept_as_its_net_change(crm, server):
    for number in range(9):
        server.tools = [tool(f"v{number}")]
        crm.refresh("crm")
    found = [(each["kind"], each["toolName"]) for each in crm.get(CHANGES).ok()["changes"]]
    assert found[:3] == [("added", "v8"), ("removed", "v3"), ("added", "v3")]


def test_only_the_newest_changes_of_a_very_long_history_are_kept(admin, wait, monkeypatch):
    monkeypatch.setattr(limits, "TRANSITIONS_PER_CONNECTOR", 2)
    admin.add_catalog("crm", [])
    for count in range(1, 6):
        admin.upload("crm", [tool(f"t{number}") for number in range(count)])
    assert snapshots_kept(admin, wait) == 3
    assert [each["toolName"] for each in admin.get(CHANGES).ok()["changes"]] == ["t4", "t3"]


def test_a_change_that_users_with_other_tools_see_at_once_is_recorded_once_and_again_if_it_recurs(bay, admin, server):
    def offer(description):
        server.tools_for = {user: [tool("a", description), tool(user)] for user in ("ana", "bo")}

    def changes_of_a():
        return sum(each["toolName"] == "a" for each in admin.get(CHANGES).ok()["changes"])

    offer("Old.")
    admin.add_server("crm", server, auth="headers")
    for user in server.tools_for:
        admin.new_key(user).add_account("crm", user)
    offer("New.")
    admin.post(f"{CONNECTORS}/crm/refresh").ok(202)
    bay.deliver("refresh", *bay.take("refresh"))
    first, second = bay.take("refresh")
    assert not bay.another_process(tap=once_before("blobs.put", lambda: bay.deliver("refresh", second))).deliver(
        "refresh", first
    )
    assert changes_of_a() == 1
    for description in "Old.", "New.":
        offer(description)
        admin.refresh("crm")
    assert changes_of_a() == 3


def test_a_change_that_was_dated_a_year_ahead_hides_no_later_one(admin, wait):
    admin.add_catalog("crm", [tool("a", "Old.")], reviewChanges=True)
    wait(365 * 24 * 3600)
    admin.upload("crm", [tool("a", "New.")])
    wait(-365 * 24 * 3600)
    for description in "Old.", "New.", "Old.":
        admin.upload("crm", [tool("a", description)])
    assert len(admin.get(CHANGES).ok()["changes"]) == 4


def test_under_review_a_run_of_changes_hides_no_return_to_an_approved_version(admin, server):
    admin.add_server("crm", server, reviewChanges=True)
    for number in range(10):
        server.tools = [tool("a", f"It is now {number}."), tool("b", "" if number == 7 else "Changed.")]
        admin.refresh("crm")
    assert ("b", "approved") in [(each["toolName"], each["status"]) for each in admin.get(CHANGES).ok()["changes"]]
