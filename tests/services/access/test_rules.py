import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import tool
from toolbay.domain.tool_table import ToolTable

RULES = "/v1/project/rules"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
UP_TO_100 = {"required": ["amount"], "properties": {"amount": {"type": "number", "maximum": 100}}}
REFUNDS = [
    {"effect": "allow", "tools": ["billing/refund"], "arguments": UP_TO_100},
    {"effect": "deny", "tools": ["billing/refund"], "reason": "Ask finance for more than 100."},
]


def save(admin, *rules, **more):
    return admin.put(RULES, {"rules": rules, **more}).ok()


def test_rules_come_back_as_given_with_their_counts_and_can_be_sent_back(any_bay):
    admin = any_bay.new_project()
    admin.add_catalog("billing", [tool("find", read_only=True), tool("refund"), tool("void")], disabledTools=["void"])
    rules = [*REFUNDS, {"effect": "deny", "groups": ["contractors"], "risk": ["write", "delete"], "users": ["bo"]}]
    saved = save(admin, *rules)
    assert (saved["rules"], saved["toolCounts"], saved["warnings"]) == (rules, [1, 1, 2], [])
    assert admin.put(RULES, admin.get(RULES).ok()).ok() == saved
    assert [each["action"] for each in admin.get("/v1/activity").ok()["activity"]].count("rules.update") == 1
    admin.patch("/v1/project", {"name": "Renamed"}).ok()
    assert admin.get(RULES).ok() == saved


@pytest.mark.parametrize("checks_arguments", [True, False])
def test_rules_judge_exactly_what_would_be_sent(admin, billing, checks_arguments):
    admin.patch(f"{CONNECTORS}/billing", {"checkArguments": checks_arguments}).ok()
    save(admin, *REFUNDS)
    for arguments in {"amount": 100.01}, {"amount": "500"}, {"amount": None}, {}, {"amount": "5e2"}, {"Amount": 5}:
        answer = admin.call("billing/refund", arguments)
        assert (answer["code"], answer["message"].endswith("Ask finance for more than 100.")) == ("DENIED", True)
    assert admin.mcp_call("billing_refund", {"amount": 101})["content"][0]["text"].startswith("DENIED")
    assert admin.agent("toolbay_call", name="billing_refund", arguments={"amount": 101})["isError"]
    assert (billing.calls, admin.get("/v1/activity").ok()["activity"][0]["outcome"]) == ([], "DENIED")
    assert admin.call("billing/refund", {"amount": 100})["ok"]
    assert admin.call("billing/refund", {"amount": "50"})["ok"] == checks_arguments


def test_the_gateways_own_account_argument_is_not_judged(admin, billing):
    save(admin, {"effect": "allow", "arguments": {"additionalProperties": False}}, {"effect": "deny"})
    assert not admin.mcp_call("billing_find", {"account": "Shared"})["isError"]


def test_allow_lifts_no_other_restriction(admin, billing):
    save(admin, {"effect": "allow"})
    admin.patch(f"{CONNECTORS}/billing", {"disabledTools": ["void"]}).ok()
    reader = admin.new_key("bo", readOnly=True)
    assert [reader.call(f"billing/{name}")["code"] for name in ("void", "refund")] == ["TOOL_NOT_ENABLED", "READ_ONLY"]


def test_a_tool_that_an_admin_marks_as_read_only_has_that_risk(admin, billing):
    save(admin, {"effect": "deny", "risk": ["write", "delete"], "reason": "Only reads."})
    admin.patch(f"{CONNECTORS}/billing", {"readOnlyTools": ["void"]}).ok()
    assert admin.names(namespace="billing") == ["billing/find", "billing/void"]
    assert admin.call("billing/refund")["message"].endswith("a rule of this project denies it. Only reads.")


@pytest.mark.parametrize("effect", ["allow", "deny"])
def test_a_check_that_cannot_finish_denies(admin, billing, effect):
    save(admin, {"effect": effect, "arguments": {"properties": {"note": {"pattern": "(a|b|c|d){1,50}x"}}}})
    assert admin.call("billing/refund", {"note": "a" * 500_000})["code"] == "DENIED"
    assert billing.calls == []


def test_a_schema_may_refer_to_itself_further_down(admin, billing):
    no_secret = {
        "not": {"type": "string", "pattern": "(?i)secret"},
        "items": {"$ref": "#"},
        "additionalProperties": {"$ref": "#"},
    }
    save(admin, {"effect": "allow", "arguments": no_secret}, {"effect": "deny"})
    assert admin.call("billing/refund", {"note": [{"deep": "plain"}]})["ok"]
    assert admin.call("billing/refund", {"note": [{"deep": "a SECRET"}]})["code"] == "DENIED"


def schema(**keywords):
    return {"effect": "allow", "arguments": keywords}


def nested(depth):
    return {"not": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("rule", "place"),
    [
        ({}, ".effect"),
        ({"effect": "Deny"}, ".effect"),
        ({"effect": "deny", "tool": ["a/b"]}, ".tool"),
        ({"effect": "deny", "tools": "a/b"}, ".tools"),
        ({"effect": "deny", "tools": [" "]}, ".tools[0]"),
        ({"effect": "deny", "risk": ["destructive"]}, ".risk[0]"),
        *(({"effect": "deny", name: []}, f".{name}") for name in ("tools", "risk", "groups", "users")),
        ({"effect": "deny", "reason": "half a pair \ud83d"}, ".reason"),
        ({"effect": "deny", "arguments": True}, ".arguments"),
        (schema(amount={"maximum": 100}), ".arguments.amount"),
        (schema(properties={"amount": {"maximun": 100}}), ".arguments.properties.amount.maximun"),
        (schema(properties={"amount": {"maximum": "100"}}), ".arguments.properties.amount.maximum"),
        (schema(properties={"amount": {"required": True}}), ".arguments.properties.amount.required"),
        (schema(properties={"amount": "number"}), ".arguments.properties.amount must"),
        (schema(required=["amount"], maximum=100), ".arguments.maximum has no effect"),
        (
            schema(**{"$schema": DRAFT_7, "definitions": {"a": {}}, "not": {"$ref": "#/definitions/a", "maximum": 1}}),
            ".arguments.not.maximum",
        ),
        (schema(**{"$schema": "http://["}), ".arguments.$schema"),
        (schema(anyOf=[{}, {"type": "float"}]), ".arguments.anyOf[1].type"),
        (schema(then={}), ".arguments.then"),
        (schema(patternProperties={"a": {}}), ".arguments.patternProperties"),
        (schema(propertyNames={"pattern": "(?<!a)b"}), ".arguments.propertyNames.pattern"),
        (schema(propertyNames={"pattern": "("}), ".arguments.propertyNames.pattern"),
        (schema(propertyNames={"$ref": "https://schemas.test/a.json"}), ".arguments.propertyNames.$ref"),
        (schema(propertyNames={"$ref": "#/$defs/missing"}), ".arguments.propertyNames.$ref"),
        (schema(propertyNames={"allOf": [{"$ref": "#/propertyNames"}]}), ".arguments has a $ref"),
        (schema(**{"$schema": "draft-9"}), ".arguments.$schema"),
        (schema(**{"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}), ".arguments.const"),
        (schema(maximum=float("nan")), ".arguments"),
        (schema(**nested(40)), ".arguments is nested"),
        (schema(description="a" * 300_000), " is past"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_rule_that_cannot_be_used_is_refused_by_its_place_and_the_earlier_rules_stay(admin, rule, place):
    before = save(admin, *REFUNDS)
    assert f"rules[1]{place}" in admin.put(RULES, {"rules": [{"effect": "deny"}, rule]}).error(400)
    assert admin.get(RULES).ok() == before


def test_there_may_be_200_rules(admin):
    assert len(save(admin, *[REFUNDS[0]] * 200)["rules"]) == 200
    assert "200" in admin.put(RULES, {"rules": [REFUNDS[0]] * 201}).error(400)
    assert "rules" in admin.put(RULES, {}).error(400)


def test_of_admins_who_save_at_once_one_wins_and_the_others_are_told(any_bay):
    admin = any_bay.new_project()
    version = admin.get(RULES).ok()["version"]
    bodies = [{"rules": [{"effect": "deny", "reason": str(number)}], "version": version} for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda body: admin.put(RULES, body), bodies))
    assert sorted(each.status for each in replies) == [200, *[409] * 5]
    winner = next(body for body, reply in zip(bodies, replies, strict=True) if reply.status == 200)
    assert admin.put(RULES, winner).ok()["rules"] == admin.get(RULES).ok()["rules"] == winner["rules"]


def test_warnings_name_unmatched_patterns_formats_and_other_ways_to_a_server(admin, billing):
    admin.put(f"{CONNECTORS}/billing-eu", {"url": f"{billing.url}/"}).ok()
    admin.put(f"{CONNECTORS}/other", {"url": f"{billing.url}?tenant=2"}).ok()
    admin.put(f"{CONNECTORS}/tracker", {"url": "https://mcp.linear.app/mcp", "auth": "oauth"}).ok()
    rules = [
        {"effect": "deny", "tools": ["billing/re*", "refund", "Billing/*"]},
        schema(propertyNames={"format": "email"}),
    ]
    assert save(admin, *rules)["warnings"] == [
        "In rule 1, 'refund' matches no tool. A name is written as connector/tool.",
        "In rule 1, 'Billing/*' matches no tool.",
        "In rule 2, arguments.propertyNames.format is not checked. Use `pattern` instead.",
        "billing and billing-eu share a URL. A rule binds a connector's key, and not its server.",
        "tracker and the built-in provider linear, which any member may add, share a URL. "
        "A rule binds a connector's key, and not its server.",
    ]


def test_while_an_index_of_the_first_release_serves_a_tool_that_may_delete_is_denied(bay, admin, running_billing):
    of = ToolTable.of
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ToolTable, "of", lambda sources: ToolTable(of(sources).state | {"destructive": None}))
        admin.add_server("billing", running_billing)
    assert len(admin.names(namespace="billing")) == 3
    for rules in (
        [{"effect": "deny", "risk": ["delete"]}],
        [{"effect": "allow", "risk": ["read", "write"]}, {"effect": "deny"}],
    ):
        save(admin, *rules)
        assert admin.names(namespace="billing") == ["billing/find"]
    bay.settle()
    assert admin.names(namespace="billing") == ["billing/find", "billing/refund"]


def test_a_denied_tools_stored_result_can_no_longer_be_read(admin, billing):
    admin.patch("/v1/project", {"resultCharacters": 1000}).ok()
    result = admin.agent("toolbay_call", name="billing/refund", arguments={"note": "a" * 2000})
    path = f"/v1/results/{result['_meta']['toolbay/resultId']}"
    assert "aaa" in json.dumps(admin.get(path).ok())
    save(admin, {"effect": "deny", "tools": ["billing/refund"]})
    admin.get(path).error(404)


def test_a_pasted_group_and_a_folded_reason_mean_what_they_look_like(admin, billing):
    admin.patch("/v1/users", {"groups": ["Köln office"]}, user="bo").ok()
    save(admin, {"effect": "deny", "groups": ["Ko\u0308ln\u00a0office "], "reason": "Ask\nfinance.\n"})
    assert admin.new_key("bo").call("billing/find")["message"].endswith("denies it. Ask finance.")


def test_an_amount_in_cents_is_a_multiple_of_a_cent(admin, billing):
    save(admin, schema(**{"$schema": DRAFT_7, "properties": {"amount": {"multipleOf": 0.01}}}), {"effect": "deny"})
    outcomes = [admin.call("billing/refund", {"amount": each})["ok"] for each in (19.99, 0.07, 40, 1e300, 19.991)]
    assert outcomes == [True, True, True, True, False]


def test_a_name_that_nearly_fits_someone_gets_a_warning(admin):
    admin.patch("/v1/users", {"groups": ["contractors"]}, user="bo").ok()
    warnings = save(admin, {"effect": "deny", "groups": ["Contractors", "later"], "users": ["bo "]})["warnings"]
    assert [("'contractors'" in each, "'bo '" in each) for each in warnings] == [(True, False), (False, True)]


def test_nobody_is_sent_to_connect_an_account_for_a_tool_that_is_denied(admin, running_billing):
    admin.add_server("billing", running_billing, auth="headers")
    admin.add_account("billing", "mine")
    save(admin, {"effect": "deny", "tools": ["billing/refund"]})
    bo = admin.new_key("bo")
    assert [bo.call(f"billing/{name}")["code"] for name in ("refund", "find")] == ["TOOL_NOT_ENABLED", "NEEDS_ACCOUNT"]
    assert bo.listed("billing")["toolCount"] == 2
