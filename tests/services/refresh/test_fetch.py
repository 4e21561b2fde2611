"""From a server's `tools/list` to what a caller finds."""

import threading

import pytest

from tests.parts.gateway import CONNECTORS, eventually
from tests.parts.upstream import Upstream, tool
from toolbay.domain import limits


def counts(person, key):
    """Every count of a connector's tools that a caller can get."""
    in_index = [each["toolCount"] for each in person.search()["connectors"] if each["connectionKey"] == key]
    listed = [each["toolCount"] for each in person.get(CONNECTORS).ok()["connectors"] if each["id"] == key]
    over_mcp = [name for name in person.mcp_tools() if name.startswith(f"{key}_")]
    return {sum(in_index), sum(listed), len(over_mcp), person.search(namespace=key)["total"]}


def test_every_page_is_stored(any_bay):
    admin = any_bay.new_project()
    with Upstream([tool(f"t{n}") for n in range(7)], page_size=2) as server:
        admin.add_server("crm", server)
    assert counts(admin, "crm") == {7}


def test_a_cursor_that_repeats_keeps_each_tool_once_and_warns(admin):
    with Upstream(pages=lambda cursor: {"tools": [tool("a"), tool("b")], "nextCursor": "again"}) as server:
        admin.add_server("crm", server)
    assert admin.names(namespace="crm") == ["crm/a", "crm/b"]
    assert "cursor" in admin.connector("crm")["sync"]["warnings"][0]


def test_good_tools_are_kept_among_bad_ones(admin):
    tools = [tool("good"), {"inputSchema": {}}, {"name": "bare"}, tool("good", "twin"), tool("mute", None)]
    with Upstream(tools) as server:
        admin.add_server("crm", server)
    hits = admin.search(namespace="crm")["tools"]
    assert [(hit["toolName"], hit["description"]) for hit in hits] == [("bare", ""), ("good", ""), ("mute", "")]
    assert len(admin.connector("crm")["sync"]["warnings"]) == 2


@pytest.mark.parametrize(
    "fault",
    [lambda request: 503, lambda request: 500 if request.params.get("cursor") else None],
    ids=["an outage", "a failed second page"],
)
def test_the_last_complete_snapshot_serves_until_a_refresh_heals_it(crm, server, fault):
    server.tools, server.page_size, server.fault = [tool("a"), tool("c")], 1, fault
    crm.refresh("crm")
    assert (crm.listed("crm")["status"], crm.names(namespace="crm")) == ("stale", ["crm/a", "crm/b"])
    assert "50" in crm.connector("crm")["sync"]["error"]
    server.fault = None
    crm.refresh("crm")
    assert (crm.listed("crm")["status"], crm.names(namespace="crm")) == ("ready", ["crm/a", "crm/c"])
    assert crm.connector("crm")["sync"]["error"] is None


def test_a_silent_server_delays_neither_readers_nor_other_connectors(bay, admin, server):
    with Upstream([tool("late")], hang=True) as silent:
        admin.put(f"{CONNECTORS}/silent", {"url": silent.url}).ok()
        waiting = threading.Thread(target=bay.settle)
        waiting.start()
        eventually(lambda: silent.requests)
        admin.add_server("crm", server)
        assert (admin.listed("silent")["status"], counts(admin, "crm")) == ("syncing", {2})
        assert waiting.is_alive()
        silent.hang = False
        waiting.join()


def test_removed_tools_go_from_a_warm_process_and_all_counts_agree(any_bay, server):
    admin = any_bay.new_project()
    warm = admin.on(any_bay.another_process())
    admin.add_server("crm", server)
    assert counts(warm, "crm") == {2}
    server.tools = [tool("a")]
    admin.refresh("crm")
    assert (counts(warm, "crm"), warm.names("b")) == ({1}, [])
    admin.delete(f"{CONNECTORS}/crm").ok(204)
    assert counts(warm, "crm") == {0}


def test_a_server_that_lists_no_tools_any_more_is_believed(crm, server):
    server.tools = []
    crm.refresh("crm")
    assert (counts(crm, "crm"), crm.listed("crm")["status"]) == ({0}, "ready")


def test_a_schema_with_references_is_returned_as_it_came_and_nothing_is_fetched(admin):
    with Upstream() as server:
        schema = {
            "type": "object",
            "$defs": {"node": {"properties": {"next": {"$ref": "#/$defs/node"}}}},
            "definitions": {"loop": {"$ref": "#/definitions/loop"}},
            "properties": {
                "tree": {"$ref": "#/$defs/node"},
                "loop": {"$ref": "#/definitions/loop"},
                "self": {"$ref": "#"},
                "far": {"$ref": f"{server.origin}/far.json"},
            },
        }
        server.tools = [{"name": "walk", "inputSchema": schema}]
        admin.add_server("crm", server)
        assert admin.search("walk", namespace="crm", includeInputSchema=True)["tools"][0]["inputSchema"] == schema
        assert admin.call("crm/walk", {"far": 1, "loop": 2})["ok"]
        assert {request.path for request in server.requests} == {"/mcp"}


def test_a_tool_keeps_its_title_annotations_output_schema_and_meta(admin):
    extras = {"title": "Full", "annotations": {"idempotentHint": True}, "outputSchema": {"type": "object"}}
    with Upstream([full := tool("full", "All of it.", **extras, _meta={"vendor/x": 1})]) as server:
        admin.add_server("crm", server)
    assert admin.mcp_tools()["crm_full"] == full | {"name": "crm_full"}
    assert admin.search("full")["tools"][0]["isReadOnly"] is False


def test_a_snapshot_that_would_pass_the_projects_limit_fails_alone(crm, monkeypatch):
    monkeypatch.setattr(limits, "TOOLS_PER_PROJECT", 4)
    with Upstream([tool("x"), tool("y"), tool("z")]) as large:
        crm.add_server("large", large)
    assert (crm.listed("large")["status"], counts(crm, "large"), counts(crm, "crm")) == ("error", {0}, {2})
    assert "at most 4 distinct tools" in crm.connector("large")["sync"]["error"]


def test_a_member_who_passes_their_share_keeps_their_old_tools_and_harms_nobody(admin, monkeypatch):
    monkeypatch.setattr(limits, "TOOLS_PER_MEMBER", 2)
    first, second = admin.new_key("first"), admin.new_key("second")
    with Upstream(tools_for={"one": [tool("a")], "two": [tool("b")]}) as server:
        admin.add_server("crm", server, auth="headers")
        first.add_account("crm", "one")
        second.add_account("crm", "two")
        server.tools_for = {"one": [tool("x"), tool("y"), tool("z")], "two": [tool("c")]}
        admin.refresh("crm")
    assert (first.names(namespace="crm"), first.listed("crm")["status"]) == (["crm/a"], "stale")
    assert (second.names(namespace="crm"), second.listed("crm")["status"]) == (["crm/c"], "ready")
