"""Groups and rules change at random, and warm gateways must answer as a plain statement of the contract does."""

import os
import random
import re
from dataclasses import dataclass, field, replace

import jsonschema
import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import Upstream, tool

AMOUNT = {"amount": {"type": "integer"}}
TOOLS = [
    tool("get_item", "Thing.", read_only=True, properties=AMOUNT),
    tool("put_item", "Thing.", properties=AMOUNT),
    tool("drop_item", "Thing.", properties=AMOUNT) | {"annotations": {"destructiveHint": True}},
]
RISKS = {"get_item": "read", "put_item": "write", "drop_item": "delete"}
KEYS, USERS, GROUPS = ["crm", "crm2", "pay"], ["admin", "ana", "bo", "cy"], ["red", "green", "blue"]
NAMES = sorted(f"{key}/{name}" for key in KEYS for name in RISKS)
PATTERNS = ["*", "crm/*", "crm*", "*/get_item", "*/drop_*", "pay/p*m", "*t_item", "pay/drop_item", "CRM/*", "crm/get"]
SCHEMAS = [
    {"required": ["amount"], "properties": {"amount": {"type": "number", "maximum": 100}}},
    {"required": ["amount"]},
    {},
]
OUTCOMES = {"allow": "ok", "deny": "DENIED", "confirm": "PENDING", "approve": "PENDING"}
ARGUMENTS = [({}, {}), ({"amount": 5}, {"amount": 5}), ({"amount": "500"}, {"amount": 500}), ({"amount": None}, {})]


def matches(patterns, name):
    return any(re.fullmatch(".*".join(map(re.escape, each.split("*"))), name) for each in patterns)


@dataclass
class Contract:
    groups: dict = field(default_factory=dict)
    audiences: dict = field(default_factory=dict)
    rules: list = field(default_factory=list)

    def outcome(self, key, name, arguments=None):
        """A code, or `ok`. With no arguments, `ok` means that the tool is in the view."""
        groups, (connector, tool_name) = set(self.groups.get(key["user"], ())), name.split("/")
        audience = self.audiences.get(connector)
        if not (audience is None or key["role"] == "admin" or groups & set(audience)):
            return "TOOL_NOT_ENABLED"
        if not matches(key.get("tools", ["*"]), name):
            return "TOOL_NOT_ENABLED"
        fitting = [
            rule
            for rule in self.rules
            if matches(rule.get("tools", ["*"]), name)
            and RISKS[tool_name] in rule.get("risk", RISKS.values())
            and key["user"] in rule.get("users", USERS)
            and ("groups" not in rule or groups & set(rule["groups"]))
        ]
        for_the_view = [rule for rule in fitting if not (rule["effect"] == "deny" and "arguments" in rule)]
        if for_the_view and for_the_view[0]["effect"] == "deny":
            return "TOOL_NOT_ENABLED"
        if key.get("readOnly") and RISKS[tool_name] != "read":
            return "READ_ONLY"
        if arguments is None:
            return "ok"
        met = [
            each for each in fitting if jsonschema.Draft202012Validator(each.get("arguments", {})).is_valid(arguments)
        ]
        return OUTCOMES[met[0]["effect"]] if met else "ok"


def some(chance, items, least=1):
    return chance.sample(items, chance.randint(least, 2))


def any_rule(chance):
    parts = {"tools": PATTERNS, "risk": list(RISKS.values()), "groups": GROUPS, "users": USERS}
    rule = {name: some(chance, items) for name, items in parts.items() if chance.random() < 0.4}
    rule |= {"arguments": chance.choice(SCHEMAS)} if chance.random() < 0.4 else {}
    return {"effect": chance.choice(["allow", "deny", *OUTCOMES]), **rule}


def any_key(chance):
    key = {
        "user": chance.choice(USERS),
        "role": chance.choice(["member"] * 4 + ["admin"]),
        "readOnly": chance.random() < 0.2,
    }
    return key | ({"tools": some(chance, PATTERNS)} if key["role"] == "member" and chance.random() < 0.4 else {})


def change_something(chance, admin, contract):
    match chance.randrange(3):
        case 0:
            user = chance.choice(USERS)
            contract.groups[user] = some(chance, GROUPS, 0)
            admin.patch("/v1/users", {"groups": contract.groups[user]}, user=user).ok()
        case 1:
            key = chance.choice(KEYS)
            contract.audiences[key] = chance.choice([None, some(chance, GROUPS, 0)])
            admin.patch(f"{CONNECTORS}/{key}", {"groups": contract.audiences[key]}).ok()
        case 2:
            contract.rules = [any_rule(chance) for _ in range(chance.randint(0, 6))]
            admin.put("/v1/project/rules", {"rules": contract.rules}).ok()


@pytest.fixture(scope="module")
def server():
    with Upstream(TOOLS) as running:
        yield running


@pytest.mark.parametrize("seed", range(int(os.environ.get("ACCESS_SEEDS", "4"))))
def test_what_a_caller_finds_is_what_they_can_run(bay, admin, server, seed):
    chance, contract, processes, outcomes = random.Random(seed), Contract(), [bay, bay.another_process()], set()
    for key in KEYS:
        admin.add_server(key, server)
    callers = [(key, admin.new_key(**key)) for key in (any_key(chance) for _ in range(8))]
    callers += [({"user": user, "role": "member"}, replace(admin, acting_as=user)) for user in USERS]
    admins = {"admin", *(key["user"] for key, _ in callers if key["role"] == "admin")}
    for _ in range(120):
        if chance.random() < 0.4:
            change_something(chance, admin.on(chance.choice(processes)), contract)
        key, person = chance.choice(callers)
        person = person.on(chance.choice(processes))
        in_view = [name for name in NAMES if contract.outcome(key, name) == "ok"]
        assert sorted(person.names("thing")) == in_view
        assert {each for each in person.mcp_tools() if each.endswith("_item")} == {
            each.replace("/", "_") for each in in_view
        }
        listing = person.get(CONNECTORS).ok()["connectors"]
        assert sum(each["toolCount"] for each in listing) == len(in_view)

        name, (given, mended) = chance.choice([*NAMES, *in_view]), chance.choice(ARGUMENTS)
        server.calls.clear()
        outcomes.add(outcome := (answer := person.call(name, given)).get("code", "ok"))
        if outcome == "PENDING":
            assert person.stored(answer)["arguments"] == mended
            person.delete(f"/v1/calls/{answer['callId']}").ok(204)
        assert outcome == contract.outcome(key, name, mended), (key, name, given, contract)
        assert [call.arguments for call in server.calls] == ([mended] if outcome == "ok" else [])

        widest = {"user": key["user"], "role": "admin" if key["user"] in admins else "member"}
        effect = admin.get("/v1/access", user=key["user"], name=name).ok()["effect"]
        assert (effect != "deny") == (contract.outcome(widest, name) == "ok")
    assert outcomes >= {"ok", "TOOL_NOT_ENABLED"}
