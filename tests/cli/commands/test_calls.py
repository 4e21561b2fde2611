import pytest

from tests.parts.gateway import eventually
from tests.parts.manual import run_commands
from tests.parts.upstream import Upstream, tool
from tests.services.waiting.test_questions import two_rounds


def test_a_call_is_listed_shown_approved_and_picked_up_with_no_server_running(toolbay, crm):
    toolbay("connectors", "add", "crm", crm.url)
    toolbay("rules", "add", "approve", "--approver", "finance", "--user", "ada")
    told = toolbay("call", "crm/find_contact", "name=a\u200bb", "--as", "ada", code=1).err
    (call_id,) = toolbay("calls").rows.keys() - {"Call"}
    assert (f"toolbay calls show {call_id} --wait" in told, crm.calls) == (True, [])
    assert r'"name": "a\u200bb"' in toolbay("calls", "show", call_id, code=1).err
    toolbay("calls", "approve", call_id, "--as", "ada", code=3)
    toolbay("calls", "approve", call_id)
    assert "Only they see its answer" in toolbay("calls", "show", call_id).err
    assert toolbay("calls", "show", call_id, "--as", "ada").json["tool"] == "find_contact"
    toolbay("calls", "deny", call_id, code=5)
    assert len(crm.calls) == 1


@pytest.mark.parametrize(("command", "code"), [("deny", "DENIED"), ("cancel", "CANCELLED")])
def test_a_call_is_denied_or_cancelled(toolbay, crm, command, code):
    toolbay("connectors", "add", "crm", crm.url)
    toolbay("rules", "add", "confirm")
    call_id = toolbay("call", "crm/find_contact", "--json", code=1).json["callId"]
    toolbay("calls", command, call_id)
    assert toolbay("calls", "show", call_id, "--wait", code=1).err.startswith(code)


def test_the_manuals_example_does_what_it_says(toolbay, file):
    with Upstream([tool("refund")]) as server:
        toolbay("connectors", "add", "billing", server.url)
        run_commands("docs/waiting.md", toolbay, file)
    assert server.calls == []


def test_a_long_call_is_waited_for(toolbay, crm, monkeypatch):
    monkeypatch.setattr("toolbay.domain.limits.WAIT_SECONDS", 0.1)
    assert toolbay("connectors", "add", "crm", crm.url, "--timeout", 60, "--json").json["timeoutSeconds"] == 60
    crm.delay = 0.5
    assert toolbay("call", "crm/find_contact").json["tool"] == "find_contact"
    assert toolbay("connectors", "set", "crm", "--timeout", "off", "--json").json["timeoutSeconds"] is None


def test_questions_are_answered_with_their_schemas_types(toolbay, at_url, admin, call_threads):
    with Upstream([tool("sign_up")], results={"sign_up": two_rounds}) as server:
        toolbay("connectors", "add", "club", server.url, "--questions")
        assert "Your name?" in toolbay("call", "club/sign_up", code=1).err
        (call,) = admin.get("/v1/calls").ok()["calls"]
        toolbay("calls", "answer", call["callId"], "name=007")
        toolbay("calls", "answer", call["callId"], "--decline")
        eventually(lambda: "question" in admin.stored(call))
        toolbay("calls", "answer", call["callId"], "age=36")
        assert toolbay("calls", "show", call["callId"], "--wait").out == "007 decline 36\n"
        toolbay("calls", "answer", call["callId"], "age=37", code=5)


def test_resources_are_listed_and_read(toolbay):
    others = {
        "resources/list": {"resources": [{"uri": "docs://a", "name": "A"}]},
        "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "docs://{id}", "name": "Any"}]},
        "resources/read": {"contents": [{"uri": "docs://a", "text": "The text."}]},
    }
    with Upstream([tool("a")], others=others) as server:
        toolbay("connectors", "add", "docs", server.url, "--resources")
        assert toolbay("resources", "docs").rows.keys() == {"URI", "docs://a", "docs://{id}"}
        assert toolbay("call", "docs/resources/read", "uri=docs://a").out == "The text.\n"
