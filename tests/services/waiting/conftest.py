import pytest

from tests.parts.upstream import Upstream, tool
from toolbay.domain import limits

REFUND = tool("refund", properties={"amount": {"type": "number"}, "note": {"type": "string"}})
RULES = [
    {
        "effect": "allow",
        "tools": ["billing/refund"],
        "arguments": {"required": ["amount"], "properties": {"amount": {"maximum": 100}}},
    },
    {
        "effect": "approve",
        "tools": ["billing/refund"],
        "approvers": ["finance"],
        "reason": "Large refunds need Finance.",
    },
    {"effect": "confirm", "risk": ["delete"]},
]
TOOLS = [REFUND, tool("void", annotations={"destructiveHint": True}), tool("balance", read_only=True)]


@pytest.fixture
def billing(admin):
    """A server behind the contract's rules, with one shared account."""
    with Upstream(TOOLS) as server:
        admin.add_server("billing", server, auth="headers")
        server.account_id = admin.add_account("billing", "team", shared=True)
        admin.put("/v1/project/rules", {"rules": RULES}).ok()
        yield server


@pytest.fixture
def ada(admin):
    return admin.new_key("ada")


@pytest.fixture
def fay(admin):
    admin.patch("/v1/users", {"groups": ["finance"]}, user="fay").ok()
    return admin.new_key("fay")


@pytest.fixture
def short_wait(monkeypatch):
    monkeypatch.setattr(limits, "WAIT_SECONDS", 0.1)
