"""What a caller learns when a server refuses a call, and what that does to the account."""

import time
from email.utils import formatdate

import pytest
from mcp import MCPError
from starlette.responses import Response

from tests.parts.gateway import CONNECTORS
from tests.parts.oauth import AuthorizationServer, protected_upstream
from tests.parts.upstream import tool
from tests.services.connectors.test_oauth_connect import Browser
from tests.web.dashboard.visitor import Visitor

LINK = "https://crm.test/connect?state=" + "x" * 900


def test_the_delay_that_a_server_asks_for_reaches_the_caller(crm, server):
    def refuse_with(delay):
        server.fault = lambda _: Response("Slow down. " * 100, 429, {"retry-after": delay})
        return crm.call("crm/a")

    failure = refuse_with("37")
    assert (failure["code"], failure["retryAfterSeconds"]) == ("MCP_ERROR", 37)
    assert "37 seconds" in failure["message"]
    assert "37 seconds" in crm.mcp_call("crm_a")["content"][0]["text"]
    assert 3000 < refuse_with(formatdate(time.time() + 3600, usegmt=True))["retryAfterSeconds"] <= 3600
    assert "retryAfterSeconds" not in refuse_with("soon")


def test_an_errors_data_and_links_reach_the_caller_without_secrets(admin, server):
    asked = {"mode": "url", "url": LINK, "message": "Connect the-secret-token"}

    def needs_link(_call):
        raise MCPError(-32042, "Authorization is required", {"elicitations": [asked]})

    inputs = {"q": {"method": "elicitation/create", "params": asked}}
    server.results = {"a": needs_link, "b": {"resultType": "input_required", "inputRequests": inputs}}
    admin.add_server("crm", server, auth="headers")
    admin.add_account("crm", "work", "the-secret-token")
    old, over_mcp, new = (
        admin.call("crm/a")["message"],
        admin.mcp_call("crm_a")["content"][0]["text"],
        admin.call("crm/b")["message"],
    )
    for message in old, over_mcp, new:
        assert LINK in message
        assert "Connect [redacted]" in message
    assert "may have run" not in old


def test_a_401_marks_only_its_account_until_a_call_or_a_refresh_succeeds(admin, server):
    admin.add_server("crm", server, auth="headers")
    ada, bob = admin.new_key("ada"), admin.new_key("bob")
    ada.add_account("crm", "ada"), bob.add_account("crm", "bob")

    def state(person):
        (account,) = person.get(f"{CONNECTORS}/crm/accounts").ok()["accounts"]
        return person.listed("crm")["status"], account["sync"]["unauthorized"], bool(account["sync"]["error"])

    for heal in lambda: ada.call("crm/a"), lambda: admin.refresh("crm"):
        server.accepts = {"bob"}
        assert [ada.call("crm/a")["code"] for _ in range(2)] == ["NEEDS_SIGN_IN"] * 2
        assert (state(ada), state(bob)) == (("stale", True, True), ("ready", False, False))
        server.accepts = None
        heal()
        assert state(ada) == ("ready", False, False)


@pytest.mark.interop
def test_an_oauth_account_outlives_a_401_to_its_session_and_is_offered_a_sign_in_after_a_real_one(admin):
    with AuthorizationServer() as authority, protected_upstream(authority, [tool("whoami")]) as server:
        server.revision = "legacy"
        admin.add_server("crm", server, auth="oauth")
        ada = Browser(admin.new_key("ada"))
        ada.connect(), ada.token()
        old = server.calls[0].session
        server.fault = lambda request: 401 if request.session == old else None
        assert ada.token()
        assert len({call.session for call in server.calls}) == len(server.calls) == 2

        def offers_sign_in():
            return "small primary" in visitor.get("/dashboard/connectors/crm").html

        visitor = Visitor.of(ada.person)
        assert not offers_sign_in()
        server.fault = lambda request: 401 if request.method == "tools/call" else None
        assert ada.person.call("crm/whoami")["code"] == "NEEDS_SIGN_IN"
        assert offers_sign_in()
        server.fault = None
        assert ada.token()
        assert not offers_sign_in()
