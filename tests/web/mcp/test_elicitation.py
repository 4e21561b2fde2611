import anyio
import mcp_types as types
import pytest

from tests.parts.clients import mcp_client
from tests.parts.upstream import Upstream, form, input_required, tool
from tests.services.waiting.conftest import RULES, TOOLS
from tests.services.waiting.test_questions import asking, two_rounds
from toolbay.domain import limits

VOID = {"name": "billing_void", "arguments": {"id": "in\u200bvoice"}}
INVALID = {"code": -32602, "message": "Invalid or expired requestState", "data": {"reason": "invalid_request_state"}}

pytestmark = pytest.mark.usefixtures("call_threads")


@pytest.fixture
def billing(admin):
    with Upstream(TOOLS) as server:
        admin.add_server("billing", server)
        admin.put("/v1/project/rules", {"rules": RULES}).ok()
        yield server


def replying(asked, action="accept", request=VOID):
    return request | {"requestState": asked["requestState"], "inputResponses": {"confirm": {"action": action}}}


def converse(person, path, name, arguments, answer):
    asked = []

    async def elicit(_, params):
        asked.append(params.message)
        return types.ElicitResult(**answer(params.message))

    async def run(url):
        async with mcp_client(f"{url}{path}", person.key, elicitation_callback=elicit) as client:
            return await client.call_tool(name, arguments)

    with person.bay.serving() as url:
        return anyio.run(run, url), asked


@pytest.mark.parametrize("path", ["/mcp", "/mcp/agent"])
def test_the_sdks_client_confirms_in_its_own_window_under_a_key_with_tools(admin, billing, path):
    call = {"name": "billing/void", "arguments": VOID["arguments"]}
    result, asked = converse(
        admin.new_key("ada", tools=["*"]), path, "toolbay_call", call, lambda _: {"action": "accept"}
    )
    assert asked == ['Run billing/void on the account “Shared”?\n\n{\n  "id": "in\\u200bvoice"\n}']
    assert (result.structured_content["arguments"], len(billing.calls)) == (VOID["arguments"], 1)


@pytest.mark.parametrize(("revision", "expected"), [("current", "Ada decline 36"), ("legacy", "Ada decline")])
def test_the_sdks_client_confirms_and_then_answers_a_server_of_either_age(admin, revision, expected):
    def answer(message):
        content = {"name": "Ada"} if "name" in message else {"age": 36} if "Age" in message else {}
        return {"action": "accept", "content": content} if content or "Run" in message else {"action": "decline"}

    results = {"sign_up": two_rounds if revision == "current" else asking()}
    with Upstream([tool("sign_up")], results=results, revision=revision, streaming=True) as server:
        admin.add_server("club", server, questions=True)
        admin.put("/v1/project/rules", {"rules": [{"effect": "confirm"}]}).ok()
        result, asked = converse(admin, "/mcp", "club_sign_up", {}, answer)
    assert (result.content[0].text, asked[0].startswith("Run club/sign_up")) == (expected, True)


@pytest.mark.parametrize(("action", "code"), [("decline", "DENIED"), ("cancel", "PENDING")])
def test_a_declined_call_is_denied_and_a_dismissed_one_waits_on_its_page(admin, billing, action, code):
    result = admin.modern("tools/call", replying(admin.modern("tools/call", VOID)["result"], action))["result"]
    assert (result["isError"], result["content"][0]["text"].partition(":")[0], billing.calls) == (True, code, [])


def test_a_client_that_cannot_be_asked_is_told_what_to_do_and_so_is_any_for_an_approval(admin, billing):
    refund = {"name": "billing_refund", "arguments": {"amount": 500}}
    results = [
        admin.modern("tools/call", VOID, capabilities=each)["result"] for each in ({}, {"elicitation": {"url": {}}})
    ]
    for result in *results, admin.mcp_call(**VOID), admin.modern("tools/call", refund)["result"]:
        call_id, (block,) = result["_meta"]["toolbay/callId"], result["content"]
        assert (result["isError"], block["text"].startswith("PENDING: ")) == (True, True)
        assert (
            f'/dashboard/calls/{call_id} Give the user that link. Then call toolbay_result with "id": "{call_id}"'
            in block["text"]
        )


def test_a_confirmation_needs_its_state_and_a_state_decides_no_approval(admin, billing):
    stateless = VOID | {"inputResponses": {"confirm": {"action": "accept"}}}
    asked = admin.modern("tools/call", stateless)["result"]
    assert asked["resultType"] == "input_required"
    admin.put("/v1/project/rules", {"rules": [{"effect": "approve"}]}).ok()
    assert admin.modern("tools/call", replying(asked))["result"]["content"][0]["text"].startswith("DENIED")
    assert billing.calls == []


def test_a_forged_borrowed_replayed_or_expired_state_gets_the_protocols_error(bay, admin, billing, wait):
    ada, bo = admin.new_key("ada"), admin.new_key("bo")
    asked = ada.modern("tools/call", VOID)["result"]
    state = asked["requestState"]
    for forged in "", "x", state + "x", state.partition(".")[0], state.replace(".1.", ".2."), "é.1.é.é", "call_" * 999:
        assert ada.modern("tools/call", replying({"requestState": forged}))["error"] == INVALID
    assert bo.modern("tools/call", replying(asked))["error"] == INVALID
    assert ada.modern("tools/call", replying(asked, request=VOID | {"arguments": {"id": "other"}}))["error"] == INVALID
    assert billing.calls == []
    assert not ada.on(bay.another_process()).modern("tools/call", replying(asked))["result"]["isError"]
    assert ada.modern("tools/call", replying(asked))["error"] == INVALID
    asked = ada.modern("tools/call", VOID)["result"]
    wait(24 * 3600 + 1)
    late = ada.modern("tools/call", replying(asked))["error"]
    assert late["message"].endswith("Nobody approved it in a day. It was not run.")
    assert (late | {"message": late["message"].partition(".")[0]}, len(billing.calls)) == (INVALID, 1)


def test_a_call_that_was_confirmed_on_its_page_meanwhile_gives_its_one_result(admin, billing):
    asked = admin.modern("tools/call", VOID)["result"]
    (call,) = admin.get("/v1/calls").ok()["calls"]
    admin.decide(call).ok()
    assert admin.stored(call, wait=10)["ok"]
    assert (admin.modern("tools/call", replying(asked))["result"]["isError"], len(billing.calls)) == (False, 1)


def test_toolbay_result_asks_too_and_is_listed_only_where_a_call_can_wait(admin, billing, monkeypatch):
    monkeypatch.setattr(limits, "WAIT_SECONDS", 0.05)
    request = {"name": "toolbay_result", "arguments": {"id": admin.call("billing/void")["callId"]}}
    asked = admin.modern("tools/call", request)["result"]
    monkeypatch.undo()
    assert admin.modern("tools/call", replying(asked, request=request))["result"]["structuredContent"]["tool"] == "void"
    assert "toolbay_result" in admin.mcp_tools("/mcp/search")
    admin.put("/v1/project/rules", {"rules": []}).ok()
    assert "toolbay_result" not in admin.mcp_tools("/mcp/search")


def test_a_form_that_no_client_would_take_is_left_to_the_page(admin):
    untyped = form("Where?", address={"type": "string"})
    del untyped["params"]["requestedSchema"]["type"]
    with Upstream([tool("ask")], results={"ask": input_required(one=untyped)}) as server:
        admin.add_server("club", server, questions=True)
        assert admin.modern("tools/call", {"name": "club_ask"})["result"]["content"][0]["text"].startswith("PENDING")
