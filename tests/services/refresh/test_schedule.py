"""When a server is asked again, and what that costs."""

import json

import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.taps import Steps
from tests.parts.upstream import Upstream, tool
from toolbay.domain.errors import BadRequest
from toolbay_cli.local.router import invoke

HOUR = 3600


def listings(server):
    return server.methods.count("tools/list")


def test_the_schedule_finds_a_new_tool_when_the_interval_has_passed(any_bay, server, wait):
    admin = any_bay.new_project()
    admin.add_server("crm", server)
    server.tools = [tool("c")]
    any_bay.tick()
    assert listings(server) == 1
    wait(HOUR)
    any_bay.tick()
    assert admin.names(namespace="crm") == ["crm/c"]


def test_an_account_that_nobody_uses_is_asked_less_often(bay, crm, server, wait):
    def listings_in_eight_hours():
        before = listings(server)
        for _ in range(8):
            wait(HOUR)
            bay.tick()
        return listings(server) - before

    assert listings_in_eight_hours() == 8
    wait(8 * 24 * HOUR)
    assert listings_in_eight_hours() == 1
    assert crm.call("crm/a")["ok"]
    assert listings_in_eight_hours() == 8


def test_a_failing_server_is_asked_ever_less_often_but_always_on_request(bay, crm, server, wait):
    def asks(step):
        before = len(server.requests)
        step()
        return len(server.requests) > before

    server.status = 503
    crm.refresh("crm")
    tried = []
    for tick in range(1, 16):
        wait(300)
        tried += [tick] * asks(bay.tick)
    assert tried == [1, 3, 7, 15]
    assert asks(lambda: crm.refresh("crm"))


def test_an_unchanged_snapshot_writes_no_blob_builds_nothing_and_leaves_readers_warm(bay, crm, server):
    reader = crm.on(bay.another_process(tap=(reads := Steps())))
    reader.search("a")
    server.tools.reverse()
    crm.post(f"{CONNECTORS}/crm/refresh").ok(202)
    bay.another_process(tap=(steps := Steps())).settle(["refresh"])
    assert listings(server) == 2
    assert not {"blobs.put", "events.emit"} & set(steps)
    assert bay.take("build") == []
    reads.clear()
    reader.search("a")
    assert reads == ["table.get"]


def test_equal_snapshots_are_stored_once(bay, admin, server):
    admin.add_server("crm", server, auth="headers")
    for number in range(5):
        admin.new_key(f"user-{number}").add_account("crm", f"token-{number}")
    archive = bay.gateway.archive(admin.project_id)
    assert (len(archive.names(["snapshots"])), len(archive.names(["indexes"]))) == (1, 2)


def test_a_burst_of_changes_is_one_build(bay, crm):
    for number in range(30):
        crm.put(f"{CONNECTORS}/c{number}", {}).ok()
        crm.put(f"{CONNECTORS}/c{number}/snapshot", {"tools": [tool(f"t{number}")]}).ok()
    bay.another_process(tap=(steps := Steps())).settle()
    assert steps.count("blobs.put") == 2  # the roster and the postings
    assert crm.search()["total"] == 31


def test_changes_that_never_pause_are_still_published(bay, crm, wait):
    for key in ("first", "second"):
        crm.put(f"{CONNECTORS}/{key}", {}).ok()
        crm.put(f"{CONNECTORS}/{key}/snapshot", {"tools": [tool("new")]}).ok()
    first_build, _ = bay.take("build")
    wait(60)
    assert not bay.deliver("build", first_build)
    assert crm.names("new") == ["first/new", "second/new"]


def test_a_change_is_announced_once_with_what_was_added_changed_and_removed(aws_bay, server):
    admin = aws_bay.new_project()
    admin.add_server("crm", server, auth="headers")
    admin.add_account("crm", "one")
    admin.add_account("crm", "two")
    assert aws_bay.take("events") == []
    server.tools = [tool("a", "Now it says more."), tool("c")]
    admin.refresh("crm")
    (event,) = map(json.loads, aws_bay.take("events"))
    assert (event["source"], event["detail-type"]) == ("toolbay", "Tools Changed")
    named = {"projectId": admin.project_id, "connectionKey": "crm", "added": ["c"], "changed": ["a"], "removed": ["b"]}
    assert named.items() <= event["detail"].items()


def test_an_announcement_too_large_for_an_event_is_cut_and_says_so(aws_bay):
    admin = aws_bay.new_project()
    admin.add_catalog("big", [tool("first")])
    admin.upload("big", [tool(f"{number}{'語' * 100}") for number in range(1000)])
    (event,) = aws_bay.take("events")
    assert len(event.encode()) < 256_000
    assert json.loads(event)["detail"]["truncated"] is True


@pytest.mark.parametrize(("detail", "refreshed"), [({"connectionKey": "crm"}, [2, 1]), ({}, [2, 2])])
def test_a_users_own_event_refreshes_one_connector_or_all(bay, crm, server, detail, refreshed):
    with Upstream([tool("x")]) as other:
        crm.add_server("other", other)
        event = {"detail-type": "Refresh Requested", "detail": {"projectId": crm.project_id.upper(), **detail}}
        invoke("schedule_refresh", event, bay.gateway)
        bay.settle()
        assert [listings(server), listings(other)] == refreshed


def test_an_event_without_a_project_is_refused_by_name(bay):
    with pytest.raises(BadRequest, match="projectId"):
        invoke("schedule_refresh", {"detail-type": "Refresh Requested", "detail": {}}, bay.gateway)


def test_a_message_that_cannot_be_read_fails_alone(bay, admin, server):
    admin.put(f"{CONNECTORS}/crm", {"url": server.url}).ok()
    bodies = {"bad": "{", "good": bay.take("refresh")[0], "unknown": '{"job": "of a later release"}'}
    records = [{"messageId": name, "body": body, "eventSource": "aws:sqs"} for name, body in bodies.items()]
    answer = invoke("refresh_snapshot", {"Records": records}, bay.gateway)
    assert [each["itemIdentifier"] for each in answer["batchItemFailures"]] == ["bad", "unknown"]
    bay.settle()
    assert admin.listed("crm")["status"] == "ready"


def test_refreshes_and_collection_resume_after_a_tick_with_the_clock_a_year_ahead(bay, crm, server, wait):
    wait(365 * 24 * HOUR)
    server.tools = [tool("c")]
    bay.tick()
    wait(-365 * 24 * HOUR)
    for name in "de":
        server.tools = [tool(name)]
        wait(8 * HOUR)
        bay.tick()
        assert crm.names(namespace="crm") == [f"crm/{name}"]
    for _ in range(2):
        wait(HOUR)
        bay.tick()
    assert len(bay.gateway.archive(crm.project_id).names(["indexes"])) == 2
