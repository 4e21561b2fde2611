import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.parts.gateway import CONNECTORS, SITE
from tests.parts.taps import Steps
from tests.parts.upstream import Upstream, text
from tests.services.oauth_server import parties
from tests.services.waiting.conftest import REFUND, RULES, TOOLS
from toolbay.domain import limits
from toolbay.services import stored_calls

LARGE = {"amount": 500, "note": "a secret note"}
DAY = 24 * 3600


def outcomes(person):
    entries = reversed(person.get("/v1/activity").ok()["activity"])
    return [(each["user"], each["action"], each["outcome"]) for each in entries if each["callId"]]


def test_a_call_waits_until_another_person_approves_it_and_only_its_caller_gets_the_result(any_bay):
    admin = any_bay.new_project()
    ada = admin.new_key("ada")
    with Upstream(TOOLS) as server:
        admin.add_server("billing", server)
        admin.put("/v1/project/rules", {"rules": RULES}).ok()
        assert ada.call("billing/refund", {"amount": 5})["ok"]
        call = ada.call("billing/refund", {"amount": "500"})
        url = f"{SITE}/dashboard/calls/{call['callId']}"
        assert call == {"ok": False, "code": "PENDING", "status": "awaiting_approval", "url": url} | {
            "callId": call["callId"],
            "message": "billing/refund has not run yet. Large refunds need Finance. Another person, an admin or a "
            f"member of finance, must approve it at {url}",
        }
        any_bay.settle()
        assert (len(server.calls), admin.stored(call)["arguments"]) == (1, {"amount": 500})
        assert admin.decide(call).ok()["status"] == "running"
        any_bay.settle()
    done = ada.stored(call)
    assert (done["ok"], done["status"], done["structuredContent"]["arguments"]) == (True, "done", {"amount": 500})
    assert (ada.stored(call), len(server.calls)) == (done, 2)
    assert admin.stored(call).keys() == {"ok", "message", "callId", "status", "url"}
    assert outcomes(admin) == [
        ("ada", "call.request", "ok"),
        ("admin", "call.approve", "ok"),
        ("ada", "tool.call", "ok"),
    ]
    assert ada.get("/v1/calls").ok() == {"calls": [], "nextCursor": None}


def test_a_tools_error_is_withheld_from_the_approver_too(bay, ada, fay, billing):
    billing.results["refund"] = text("No card ends in 4242.", isError=True)
    fay.decide(call := ada.call("billing/refund", LARGE)).ok()
    bay.settle()
    assert [("4242" in json.dumps(each), each["code"]) for each in (ada.stored(call), fay.stored(call))] == [
        (True, "MCP_ERROR"),
        (False, "MCP_ERROR"),
    ]
    assert fay.agent("toolbay_result", id=call["callId"])["content"][0]["text"].startswith("NOT_FOUND")


def test_who_may_decide_an_approval(bay, admin, ada, fay, billing):
    admin.patch("/v1/users", {"groups": ["finance"]}, user="ada").ok()
    call, client = ada.call("billing/refund", LARGE), parties.Client.registered(bay)
    refused = {
        "the caller, though an approver": (ada, 403),
        "the caller's admin key": (admin.new_key("ada", role="admin"), 403),
        "another member": (admin.new_key("bo"), 404),
        "an app acting as an approver": (replace(admin, acting_as="fay"), 404),
        "a read-only key": (admin.new_key("fay", readOnly=True), 403),
        "a key with tools": (admin.new_key("fay", tools=["*"]), 403),
        "an access token": (client.using(client.connect(parties.Browser.of(fay))), 403),
        "another project": (bay.new_project(), 404),
    }
    assert {who: person.decide(call).status for who, (person, _) in refused.items()} == {
        who: status for who, (_, status) in refused.items()
    }
    listing = [who for who, (person, _) in refused.items() if person.get("/v1/calls").ok()["calls"]]
    assert listing == ["the caller, though an approver", "the caller's admin key"]
    assert [each["needsYou"] for person in (ada, fay, admin) for each in person.get("/v1/calls").ok()["calls"]] == [
        False,
        True,
        True,
    ]
    fay.delete(f"/v1/calls/{call['callId']}").error(403)
    fay.decide(call).ok()


def test_an_approver_must_see_the_connector_and_the_rules_say_so(admin, ada, fay, billing):
    admin.patch("/v1/users", {"groups": ["sales"]}, user="ada").ok()
    admin.patch(f"{CONNECTORS}/billing", {"groups": ["sales"]}).ok()
    fay.decide(ada.call("billing/refund", LARGE)).error(404)
    assert "Only those who see it can approve" in admin.get("/v1/project/rules").ok()["warnings"][0]


def test_a_confirmation_is_the_callers_alone_and_an_app_may_give_it_for_them(bay, admin, ada, billing):
    call = ada.call("billing/void")
    assert "The user must confirm it" in call["message"]
    admin.decide(call).error(404)
    replace(admin, acting_as="ada").decide(call).ok()
    bay.settle()
    assert ada.stored(call)["ok"]


def test_eight_approvals_at_once_and_every_message_twice_run_it_once(bay, admin, ada, fay, billing):
    call = ada.call("billing/refund", LARGE)
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda person: person.on(bay.another_process()).decide(call).status, [admin, fay] * 4)
        assert sorted(statuses) == [200] + [409] * 7
        failures = pool.map(lambda body: bay.another_process().deliver("calls", body), bay.take("calls") * 4)
        assert not any(failures)
    assert (ada.stored(call)["ok"], len(billing.calls)) == (True, 1)


def test_a_call_whose_arguments_no_longer_open_ends_and_is_not_sent(bay, ada, fay, billing):
    fay.decide(call := ada.call("billing/refund", LARGE)).ok()
    sealed = stored_calls.read(bay.gateway, ada.project_id, call["callId"]).arguments
    bay.gateway.backend.blobs.put(sealed.blob, b"sealed under a key that is lost")
    bay.settle()
    assert (ada.stored(call)["message"], billing.calls) == (
        "billing/refund was not run: its stored arguments are gone.",
        [],
    )


@pytest.mark.parametrize(
    ("end", "code", "status"),
    [
        (lambda ada, fay, call, wait: fay.decide(call, approve=False).ok(), "DENIED", "denied"),
        (lambda ada, fay, call, wait: ada.delete(f"/v1/calls/{call['callId']}").ok(204), "CANCELLED", "cancelled"),
        (lambda ada, fay, call, wait: wait(DAY + 1), "EXPIRED", "expired"),
    ],
    ids=["denied", "cancelled", "expired"],
)
def test_a_call_that_has_ended_says_that_it_did_not_run_and_cannot_be_approved(
    bay, ada, fay, billing, wait, end, code, status
):
    end(ada, fay, call := ada.call("billing/refund", LARGE), wait)
    assert "awaits no decision" in fay.decide(call).error(409)
    bay.settle()
    ended = ada.stored(call)
    assert (ended["code"], ended["status"], "It was not run." in ended["message"], billing.calls) == (
        code,
        status,
        True,
        [],
    )
    assert outcomes(ada)[1:] == [("ada", "tool.call", code)]
    assert ada.delete(f"/v1/calls/{call['callId']}").status == (204 if status == "cancelled" else 409)


def change_tool(admin, server, ada):
    server.tools = [REFUND | {"description": "Also mails the customer."}]
    admin.refresh("billing")


def replace_account(admin, server, ada):
    admin.delete(f"{CONNECTORS}/billing/accounts/{server.account_id}").ok(204)
    admin.add_account("billing", server.account_id, shared=True)


def set_rules(*rules):
    return lambda admin, *_: admin.put("/v1/project/rules", {"rules": rules}).ok()


CHANGES = {
    "a changed tool": (change_tool, "TOOL_NOT_ENABLED"),
    "a tool switched off": (
        lambda admin, *_: admin.patch(f"{CONNECTORS}/billing", {"disabledTools": ["refund"]}),
        "TOOL_NOT_ENABLED",
    ),
    "a replaced account": (replace_account, "UNKNOWN_ACCOUNT"),
    "a revoked key": (lambda admin, _, ada: admin.delete(f"/v1/keys/{ada.key_id}").ok(204), "DENIED"),
    "a deleted user": (lambda admin, *_: admin.delete("/v1/users", user="ada").ok(204), "CANCELLED"),
    "a rule that denies": (set_rules({"effect": "deny", "arguments": {}}), "DENIED"),
    "other approvers": (set_rules({"effect": "approve", "approvers": ["legal"]}), "DENIED"),
    "a confirmation instead": (set_rules({"effect": "confirm"}), "DENIED"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_approval_does_not_survive(bay, admin, ada, fay, billing, change):
    fay.decide(call := ada.call("billing/refund", LARGE)).ok()
    messages = bay.take("calls")
    CHANGES[change][0](admin, billing, ada)
    assert not any(bay.deliver("calls", body) for body in messages)
    ended = replace(admin, acting_as="ada").stored(call)
    assert (ended["code"], "was not run" in ended["message"], billing.calls) == (CHANGES[change][1], True, [])


def test_the_call_of_an_apps_user_who_has_no_key_ends_when_they_are_deleted(admin, billing):
    call = replace(admin, acting_as="cy").call("billing/refund", LARGE)
    admin.delete("/v1/users", user="cy").ok(204)
    assert "cancelled" in admin.decide(call).error(409)


@pytest.mark.parametrize("is_revoked", [False, True])
def test_a_clients_grant_stands_for_an_access_token_that_has_run_out(bay, ada, fay, billing, wait, is_revoked):
    client = parties.Client.registered(bay)
    tokens = client.connect(parties.Browser.of(ada))
    call = client.using(tokens).call("billing/refund", LARGE)
    wait(3 * 3600)
    if is_revoked:
        client.post("revoke", token=tokens["refresh_token"]).ok()
    fay.decide(call).ok()
    bay.settle()
    assert (ada.stored(call)["ok"], len(billing.calls)) == (not is_revoked, not is_revoked)


def test_repeating_an_unfinished_call_gives_its_id_and_a_user_may_have_twenty(bay, admin, ada, billing):
    admin.patch("/v1/project", {"callsPerMinute": 22}).ok()
    first = ada.call("billing/refund", LARGE)["callId"]
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: admin.call("billing/refund", LARGE)["callId"], range(4))) - {first}) == 1
    for _ in range(25):
        assert admin.new_key("ada").call("billing/refund", dict(reversed(LARGE.items())))["callId"] == first
    assert len({ada.call("billing/refund", {"amount": 200 + n})["callId"] for n in range(19)}) == 19
    assert "20 unfinished calls" in ada.call("billing/void")["message"]
    assert (ada.call("billing/refund", LARGE)["callId"], ada.call("billing/balance")["ok"]) == (first, True)
    pages = [ada.get("/v1/calls", limit=15).ok()]
    pages.append(ada.get("/v1/calls", limit=15, cursor=pages[0]["nextCursor"]).ok())
    assert len({each["callId"] for page in pages for each in page["calls"]}) == 20
    ada.delete(f"/v1/calls/{first}").ok(204)
    assert ada.call("billing/refund", LARGE)["callId"] != first


def test_a_repeat_does_not_join_a_call_that_could_never_start(admin, ada, billing):
    first = ada.call("billing/refund", LARGE)
    admin.delete(f"/v1/keys/{ada.key_id}").ok(204)
    second = (ada := admin.new_key("ada")).call("billing/refund", LARGE)
    change_tool(admin, billing, ada)
    assert len({first["callId"], second["callId"], ada.call("billing/refund", LARGE)["callId"]}) == 3


def test_every_account_at_once_is_refused_where_a_call_could_wait(admin, billing):
    admin.add_account("billing", "own")
    assert admin.call("billing/balance", account="*")["ok"]
    billing.calls.clear()
    admin.put("/v1/project/rules", {"rules": [{"effect": "confirm"}]}).ok()
    assert ("cannot run on all accounts" in admin.call("billing/balance", account="*")["message"], billing.calls) == (
        True,
        [],
    )


def test_arguments_are_sealed_and_erased_and_the_event_has_none(bay, admin, ada, fay, billing, tmp_path):
    events = []

    def listen(name, run):
        events.extend([run.args] if name == "events.emit" else [])
        return run()

    arguments = LARGE | {"note": "a secret note" + "x" * limits.MIB}
    call = ada.call("billing/refund", arguments)
    assert not any(bay.another_process(tap=listen).deliver("calls", body) for body in bay.take("calls") * 2)
    ((kind, detail),) = events
    assert (kind, json.loads(detail)) == (
        "Approval Requested",
        {"projectId": ada.project_id, "callId": call["callId"], "url": call["url"], "user": "ada"}
        | {"connectionKey": "billing", "toolName": "refund", "effect": "approve", "approvers": ["finance"]},
    )
    assert not any(b"a secret note" in each.read_bytes() for each in tmp_path.rglob("*") if each.is_file())
    assert fay.stored(call)["arguments"] == arguments
    fay.decide(call, approve=False).ok()
    records = bay.gateway.backend.table.query(f"{ada.project_id}#calls", "", after=None, limit=None, backward=False)
    assert [json.loads(each.data[2:])["arguments"] for each in records] == [None]


def test_the_schedule_starts_an_approved_call_whose_message_was_lost_and_ends_an_old_one(bay, ada, fay, billing, wait):
    ada.call("billing/void")
    fay.decide(call := ada.call("billing/refund", LARGE)).ok()
    bay.take("calls")
    wait(60)
    bay.tick()
    assert (len(billing.calls), ada.stored(call)["ok"]) == (1, True)
    wait(DAY)
    bay.tick()
    assert outcomes(ada)[-1] == ("ada", "tool.call", "EXPIRED")


def test_a_call_that_cannot_wait_makes_no_more_requests_under_such_rules(bay, admin, ada, billing):
    def steps():
        warm = ada.on(bay.another_process(tap=(seen := Steps())))
        warm.call("billing/balance")
        seen.clear()
        assert warm.call("billing/balance")["ok"]
        return seen

    assert steps() == ["table.get", "table.append"]


def test_approvers_belong_to_approve_and_access_tells_of_both_effects(admin, billing):
    assert "approvers belongs" in admin.put(
        "/v1/project/rules", {"rules": [{"effect": "confirm", "approvers": ["a"]}]}
    ).error(400)
    told = admin.get("/v1/access", user="ada", name="billing/void").ok()
    assert (told["effect"], told["reason"]) == ("confirm", "Rule 3 has them confirm it.")
    assert (
        "Otherwise rule 2 has another person approve it"
        in admin.get("/v1/access", user="ada", name="billing/refund").ok()["reason"]
    )
