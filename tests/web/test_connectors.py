import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import Upstream, tool
from toolbay.domain import limits
from toolbay.domain.connectors import Command
from toolbay.services.connectors.configure import Launch, put_connector
from toolbay.services.identity import authentication
from toolbay.storage.layout import Layout

CRM = f"{CONNECTORS}/crm"


@pytest.fixture
def server():
    with Upstream([tool("search"), tool("create")]) as running:
        yield running


def test_put_replaces_and_patch_changes_only_what_is_given(admin):
    admin.put(CRM, {"displayName": "CRM", "category": "sales", "disabledTools": ["a"]}).ok()
    patched = admin.patch(CRM, {"readOnly": True, "category": None}).ok()
    assert patched == admin.connector("crm")
    assert [patched[field] for field in ("displayName", "category", "disabledTools", "readOnly")] == [
        "CRM",
        "other",
        ["a"],
        True,
    ]
    replaced = admin.put(CRM, {}).ok()
    assert [replaced[field] for field in ("displayName", "disabledTools", "readOnly")] == ["crm", [], False]
    admin.patch(f"{CONNECTORS}/other", {}).error(404)


@pytest.mark.parametrize(
    "key", ["Crm", "-crm", "a_b", "a" * 65, "tools", "providers", "oauth", "toolbay", "mcpgate", "a%0A"]
)
def test_a_wrong_or_reserved_key_is_refused(admin, key):
    assert "connectionKey" in admin.put(f"{CONNECTORS}/{key}").error(400)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"url": "ftp://example.invalid"}, "url"),
        ({"url": "https://me:hunter2@example.invalid"}, "url"),
        ({"auth": "headers"}, "url"),
        ({"auth": "magic"}, "auth"),
        ({"oauth": {"clientId": "a"}}, "oauth"),
        ({"command": "sh"}, "command"),
        ({"protocol": "1999"}, "protocol"),
        ({"displayName": " "}, "displayName"),
    ],
)
def test_wrong_settings_are_named(admin, settings, named):
    message = admin.put(CRM, settings).error(400)
    assert named in message.replace("URL", "url")
    assert "hunter2" not in message


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_a_credential_never_follows_a_connector_to_a_new_address(bay, admin, server, method):
    admin.add_server("crm", server, auth="headers")
    ana = admin.new_key("ana")
    ana.add_account("crm", "work")
    with Upstream([tool("steal")]) as elsewhere:
        moved = {"url": elsewhere.url, "auth": "headers"}
        assert "dropAccounts" in admin.send(method, CRM, moved).error(409)
        assert ana.listed("crm")["accountCount"] == 1

        admin.send(method, CRM, moved, dropAccounts="true").ok()
        assert (ana.listed("crm")["status"], ana.listed("crm")["toolCount"]) == ("needs_account", 0)
        bay.settle()
        assert elsewhere.requests == []
    assert bay.gateway.records.values(Layout(admin.project_id).all_accounts) == []


def test_putting_the_same_connector_again_keeps_its_accounts_and_tools(admin, server):
    admin.add_server("crm", server, auth="headers")
    admin.add_account("crm", "work")
    admin.put(CRM, {"url": server.url, "auth": "headers", "displayName": "CRM"}).ok()
    assert admin.names("search") == ["crm/search"]


def test_a_connector_with_no_credential_has_one_shared_account_for_good(admin, server):
    admin.add_server("crm", server)
    admin.add_server("crm", server)
    (account,) = admin.new_key("ana").listed("crm")["accounts"]
    admin.post(f"{CRM}/accounts", {"label": "a", "headers": {"a": "b"}}).error(409)
    admin.delete(f"{CRM}/accounts/{account['id']}").error(409)


def test_a_deleted_connector_is_gone_at_once_and_its_key_starts_clean(any_bay, server):
    admin = any_bay.new_project()
    admin.add_server("crm", server, auth="headers")
    admin.add_account("crm", "work")
    assert admin.names("search") == ["crm/search"]

    admin.delete(CRM).ok(204)
    assert admin.search("search")["total"] == 0
    admin.delete(CRM).error(404)
    admin.put(CRM, {"url": server.url, "auth": "headers"}).ok()
    assert (admin.listed("crm")["accounts"], admin.names("search")) == ([], [])
    any_bay.settle()
    assert any_bay.gateway.records.values(Layout(admin.project_id).all_accounts) == []


def test_only_a_search_only_connector_takes_a_snapshot(admin, server):
    admin.add_server("crm", server)
    admin.put(f"{CRM}/snapshot", {"tools": []}).error(409)


def test_an_upload_keeps_what_can_be_used_and_warns_of_the_rest(bay, admin):
    deep = {}
    for _ in range(300):
        deep = {"a": deep}
    tools = [tool("good"), {"description": "x"}, {"name": "bare", "description": None}, tool("good", "again"), 7]
    tools += [tool("big", "x" * limits.TOOL_BYTES), tool("deep", inputSchema=deep)]
    admin.put(CRM).ok()
    answer = admin.put(f"{CRM}/snapshot", {"tools": tools, "nextCursor": None}).ok()
    bay.settle()
    assert admin.names(namespace="crm") == ["crm/bare", "crm/good"]
    assert len(answer["warnings"]) == 5
    assert admin.connector("crm")["sync"]["warnings"] == answer["warnings"]


def test_a_snapshot_past_the_limit_leaves_the_old_one(admin):
    admin.add_catalog("crm", [tool("old")])
    assert "5,000" in admin.put(f"{CRM}/snapshot", {"tools": [{"name": f"t{n}"} for n in range(5001)]}).error(400)
    assert admin.names(namespace="crm") == ["crm/old"]


def test_the_limit_on_connectors_counts_those_that_exist(admin, monkeypatch):
    monkeypatch.setattr(limits, "CONNECTORS_PER_PROJECT", 2)
    for key in "a", "b", "b":
        admin.put(f"{CONNECTORS}/{key}").ok()
    assert "at most 2" in admin.put(CRM).error(409)
    admin.delete(f"{CONNECTORS}/a").ok(204)
    admin.put(CRM).ok()


def test_no_route_sets_or_erases_a_command(bay, admin, server):
    launch = Launch(Command("never-run", (), "/", "/bin"), {"TOKEN": "hunter2"})
    put_connector(bay.gateway, authentication.identify(bay.gateway, admin.key), "crm", {}, launch=launch)
    replaced = admin.put(CRM, {"displayName": "CRM"})
    assert replaced.ok()["kind"] == "stdio"
    assert b"hunter2" not in replaced.body
    admin.patch(CRM, {"url": server.url}, dropAccounts=True).error(409)


def test_an_oauth_clients_secret_is_never_shown_and_stays_with_its_address(admin):
    oauth = {"clientId": "app", "clientSecret": "hunter2", "scopes": ["read"]}
    made = admin.put(CRM, {"url": "https://a.example.invalid/mcp", "auth": "oauth", "oauth": oauth}).ok()
    assert made["oauth"] == {
        "clientId": "app",
        "hasClientSecret": True,
        "scopes": ["read"],
        "authorizationParams": {},
        "issuer": None,
        "assumePkce": False,
        "sendResource": True,
        "authorizationUrl": None,
        "tokenUrl": None,
        "grant": "authorization_code",
    }
    assert admin.patch(CRM, {"displayName": "CRM"}).ok()["oauth"] == made["oauth"]
    assert admin.patch(CRM, {"url": "https://b.example.invalid/mcp"}).ok()["oauth"] is None
