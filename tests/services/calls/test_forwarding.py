"""What a server is told of a call's origin: its trace, and where the connector says so, its caller."""

import json
from dataclasses import replace

import pytest

from tests.parts.api import Api, add_api, document, operation, parameter
from tests.parts.gateway import CALL, CONNECTORS
from tests.parts.upstream import Upstream, tool
from toolbay.services.connectors import accounts

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
PARENT = f"00-{TRACE_ID}-00f067aa0ba902b7-01"
FIND = {"connectionKey": "crm", "toolName": "find"}


@pytest.fixture
def crm(request, admin):
    with Upstream([tool("find", read_only=True)], revision=getattr(request, "param", "current")) as server:
        admin.add_server("crm", server)
        yield server


def trace_of(call):
    meta = call.params.get("_meta") or {}
    return meta.get("traceparent"), meta.get("tracestate")


def caller_of(seen):
    return seen.headers.get("toolbay-caller"), seen.headers.get("toolbay-caller-groups")


@pytest.mark.parametrize("crm", ["current", "legacy", "sse"], indirect=True)
def test_a_trace_reaches_the_server_with_its_own_call_and_no_other(admin, crm):
    admin.send("POST", CALL, FIND, {"traceparent": PARENT, "tracestate": "a=1,b=2"}).ok()
    admin.call("crm/find")
    admin.rpc(
        "tools/call",
        {"name": "crm_find", "_meta": {"traceparent": PARENT}},
        headers={"traceparent": PARENT.replace("4b", "5c")},
    ).ok()
    admin.rpc(
        "tools/call", {"name": "toolbay_read", "arguments": {"name": "crm/find"}}, "/mcp/agent", {"traceparent": PARENT}
    ).ok()
    assert list(map(trace_of, crm.calls)) == [(PARENT, "a=1,b=2"), (None, None), (PARENT, None), (PARENT, None)]
    if crm.revision != "sse":
        assert [call.headers.get("traceparent") for call in crm.calls] == [PARENT, None, PARENT, PARENT]
    entries = admin.get("/v1/activity", action="tool.call").ok()["activity"]
    assert [each["traceId"] for each in entries] == [TRACE_ID, TRACE_ID, None, TRACE_ID]


@pytest.mark.parametrize(
    "parent",
    [
        "",
        "x",
        PARENT.upper(),
        f"ff{PARENT[2:]}",
        PARENT.replace(TRACE_ID, "0" * 32),
        f"{PARENT}-more",
        f"{PARENT}\r\nX: 1",
        7,
    ],
)
def test_a_malformed_trace_is_dropped_and_the_call_runs(admin, crm, parent):
    meta = {"traceparent": parent, "tracestate": "a=1"}
    assert not admin.rpc("tools/call", {"name": "crm_find", "_meta": meta}).ok()["result"].get("isError")
    assert (trace_of(crm.calls[0]), crm.calls[0].headers.get("traceparent")) == ((None, None), None)


def test_a_call_that_waited_keeps_its_trace_and_its_maker(admin, bay, crm):
    admin.patch(f"{CONNECTORS}/crm", {"forwardIdentity": True}).ok()
    admin.put("/v1/project/rules", {"rules": [{"effect": "approve"}]}).ok()
    admin.decide(admin.new_key("ada").send("POST", CALL, FIND, {"traceparent": PARENT, "tracestate": "é"}).ok()).ok()
    bay.settle()
    assert (trace_of(crm.calls[0]), caller_of(crm.calls[0])) == ((PARENT, None), ("ada", ""))
    assert admin.get("/v1/activity", action="tool.call").ok()["activity"][0]["traceId"] == TRACE_ID


@pytest.mark.parametrize("crm", ["current", "legacy", "sse"], indirect=True)
def test_a_server_is_told_who_calls_only_while_its_connector_says_so(admin, crm):
    admin.patch("/v1/users", {"groups": ["sales, emea", "a"]}, user="zoë@example.com").ok()
    zoe = admin.new_key("zoë@example.com")
    zoe.send("POST", CALL, FIND, {"Toolbay-Caller": "root"}).ok()
    admin.patch(f"{CONNECTORS}/crm", {"forwardIdentity": True}).ok()
    admin.put(f"{CONNECTORS}/crm", {"url": crm.url}).ok()  # as a program does that has not heard of the setting
    zoe.send("POST", CALL, FIND, {"Toolbay-Caller": "root"}).ok()
    replace(admin, acting_as="bo").call("crm/find")
    admin.patch("/v1/users", {"groups": ["b"]}, user="zoë@example.com").ok()
    zoe.call("crm/find")
    admin.patch(f"{CONNECTORS}/crm", {"forwardIdentity": False}).ok()
    zoe.call("crm/find")
    name = "zo%C3%AB%40example.com"
    assert list(map(caller_of, crm.calls)) == [
        (None, None),
        (name, "a,sales%2C%20emea"),
        ("bo", ""),
        (name, "b"),
        (None, None),
    ]
    admin.bay.settle()
    assert {caller_of(each) for each in crm.requests if each.method == "tools/list"} == {(None, None)}


@pytest.mark.parametrize("crm", ["legacy"], indirect=True)
def test_each_user_has_their_own_session_in_every_process(admin, bay, crm):
    admin.patch(f"{CONNECTORS}/crm", {"forwardIdentity": True}).ok()
    people = [admin.new_key("ada"), admin.new_key("bo")]
    for process in bay, bay.another_process():
        for person in people:
            person.on(process).call("crm/find")
    sessions = [call.session for call in crm.calls]
    assert (sessions[:2] == sessions[2:], len(set(sessions))) == (True, 2)
    for session in set(sessions):
        assert len({caller_of(each) for each in crm.requests if each.session == session}) == 1


@pytest.mark.parametrize("name", ["Toolbay-Caller", "toolbay-caller-GROUPS", "Toolbay_Caller", "toolbay.caller"])
def test_no_account_can_set_the_headers_not_even_one_that_was_stored_earlier(admin, crm, name, monkeypatch):
    admin.add_server("mail", crm, auth="headers")
    body = {"label": "x", "headers": {name: "root", "X-Key": "k"}}
    assert "set by the gateway" in admin.post(f"{CONNECTORS}/mail/accounts", body).error(400)
    monkeypatch.setattr(accounts, "clean_credential", lambda headers, _: dict(headers))
    admin.post(f"{CONNECTORS}/mail/accounts", body).ok(201)
    admin.bay.settle()
    assert admin.call("mail/find")["ok"]
    assert "root" not in json.dumps([each.headers for each in crm.requests])


def test_an_api_is_told_too_and_no_argument_can_set_the_headers(admin):
    paths = {
        "/me": {
            "get": operation("me", parameter("Toolbay-Caller", "header"), parameter("toolbay_caller_groups", "header"))
        }
    }
    with Api() as api:
        add_api(admin, api, document(paths), forwardIdentity=True)
        assert admin.call("shop/me", {"Toolbay-Caller": "root"})["code"] == "INVALID_ARGUMENTS"
        admin.send("POST", CALL, {"connectionKey": "shop", "toolName": "me"}, {"traceparent": PARENT}).ok()
        assert (caller_of(api.last), api.last.headers["traceparent"]) == (("admin", ""), PARENT)
        (exported,) = admin.get(f"{CONNECTORS}/shop/snapshot", uploaded=True).ok()["tools"]
        posing = {"argument": "who", "name": "Toolbay-Caller", "place": "header", "style": "simple", "explode": False}
        exported["x-toolbay-request"]["parameters"] = [posing]
        admin.patch(f"{CONNECTORS}/shop", {"forwardIdentity": False, "checkArguments": False}).ok()
        admin.upload("shop", [exported])
        assert (admin.call("shop/me", {"who": "root"})["code"], len(api.seen)) == ("INVALID_ARGUMENTS", 1)


def test_a_connector_that_sends_no_headers_refuses_the_setting(admin):
    assert "forwardIdentity belongs with" in admin.put(f"{CONNECTORS}/notes", {"forwardIdentity": True}).error(400)
