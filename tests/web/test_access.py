"""Every REST route, MCP tool and page, tried by everyone who should not get in, and by those who should."""

import json
import re
from dataclasses import replace
from typing import NamedTuple

import pytest

from tests.parts.gateway import CALL, CONNECTORS, SEARCH, embedded_bay
from tests.parts.upstream import Upstream, text, tool
from tests.services.oauth_server.parties import Client
from tests.web.dashboard.visitor import Visitor
from toolbay.domain import limits
from toolbay.web.dashboard.paths import address
from toolbay.web.mcp import agent_tools, gateway_tools
from toolbay_functions.dashboard.app import handler as dashboard
from tools.openapi import routes

KEY = f"{CONNECTORS}/{{connectionKey}}"
STORED = "/v1/calls/{callId}"
PRIVATE = "private"  # in the name of everything that is the owner's alone


class Expected(NamedTuple):
    """The status for each caller. The accounts, keys and results that a request names are the owner's."""

    owner: int
    other_member: int
    read_only_owner: int
    read_only_admin: int
    admin: int
    body: dict | None = None


def for_anyone():
    return Expected(200, 200, 200, 200, 200)


def for_admins():
    return Expected(403, 403, 403, 200, 200)


def for_managers(status, body=None):
    return Expected(403, 403, 403, 403, status, body)


WITHOUT_A_KEY = {("GET", "/healthz"), ("GET", "/openapi.json"), ("GET", "/icons/{file}")}
ROUTES = {
    ("GET", CONNECTORS): for_anyone(),
    ("GET", f"{CONNECTORS}/tools/search"): for_anyone(),
    ("POST", f"{CONNECTORS}/tools/call"): for_anyone()._replace(body={"connectionKey": "crm", "toolName": "read"}),
    ("GET", "/v1/results/{resultId}"): Expected(200, 404, 200, 404, 404),
    ("GET", "/v1/calls"): for_anyone(),
    ("GET", STORED): Expected(200, 404, 404, 404, 404),
    ("POST", f"{STORED}/decision"): Expected(200, 404, 403, 403, 404, {"approve": False}),
    ("POST", f"{STORED}/answer"): Expected(409, 404, 404, 404, 404, {"action": "decline"}),
    ("DELETE", STORED): Expected(204, 404, 404, 404, 404),
    ("GET", f"{KEY}/resources"): for_anyone(),
    ("GET", f"{KEY}/prompts"): for_anyone(),
    ("GET", KEY): for_admins(),
    ("PUT", KEY): for_managers(409, {}),
    ("PATCH", KEY): for_managers(200, {"displayName": "Renamed"}),
    ("DELETE", KEY): for_managers(204),
    ("GET", f"{KEY}/snapshot"): for_admins(),
    ("PUT", f"{KEY}/snapshot"): for_managers(409, {"tools": []}),
    ("PUT", f"{KEY}/document"): for_managers(409, {"openapi": "3.0.0"}),
    ("GET", f"{KEY}/examples"): for_admins(),
    ("PUT", f"{KEY}/examples"): for_managers(200, {"examples": {"read": ["look it up"]}}),
    ("POST", f"{KEY}/refresh"): for_managers(202),
    ("GET", f"{KEY}/accounts"): for_anyone(),
    ("POST", f"{KEY}/accounts"): Expected(201, 201, 403, 403, 201, {"label": "new", "headers": {"X-Key": "new"}}),
    ("PATCH", f"{KEY}/accounts/{{accountId}}"): Expected(200, 404, 403, 403, 403, {"label": "renamed"}),
    ("DELETE", f"{KEY}/accounts/{{accountId}}"): Expected(204, 404, 403, 403, 204),
    ("GET", f"{KEY}/changes"): for_admins(),
    ("POST", f"{KEY}/changes/approve"): for_managers(409, {"toolName": "read", "hash": "0"}),
    ("GET", "/v1/keys"): for_anyone(),
    ("POST", "/v1/keys"): Expected(201, 403, 403, 403, 201, {"user": f"{PRIVATE}-owner"}),
    ("DELETE", "/v1/keys/{keyId}"): Expected(204, 404, 403, 403, 204),
    ("POST", "/v1/sign-in-links"): for_managers(201, {"user": "someone"}),
    ("GET", "/v1/project"): for_admins(),
    ("PATCH", "/v1/project"): for_managers(200, {"public": True}),
    ("GET", "/v1/project/rules"): for_admins(),
    ("PUT", "/v1/project/rules"): for_managers(200, {"rules": [{"effect": "deny"}]}),
    ("GET", "/v1/access"): for_admins(),
    ("GET", "/v1/access/tools"): for_admins(),
    ("GET", "/v1/users"): for_admins(),
    ("PATCH", "/v1/users"): for_managers(200, {"groups": ["sales", "other"]}),
    ("DELETE", "/v1/users/{user}"): for_managers(204),
    ("DELETE", "/v1/users"): for_managers(204),
    ("GET", "/v1/leftovers"): for_admins(),
    ("GET", "/v1/activity"): for_anyone(),
    ("GET", "/v1/usage"): for_admins(),
    ("POST", "/v1/project/preview"): for_admins()._replace(body={"connectors": {"crm": None}}),
}
ABOUT_A_USER = {
    ("DELETE", "/v1/users"),
    ("PATCH", "/v1/users"),
    *(("GET", path) for path in ("/v1/leftovers", "/v1/access", "/v1/access/tools")),
}
MCP_TOOLS = {
    "mcpgate_list_connectors": {},
    "mcpgate_tool_metadata": {},
    "toolbay_search": {"namespace": "crm"},
    "toolbay_call": {"name": "crm/read", "account": "{accountId}"},
    "toolbay_read": {"name": "crm/read", "account": "*"},
    "toolbay_find": {"queries": ["read", "*", "crm/read"], "namespace": "crm"},
    "toolbay_result": {"id": "{resultId}"},
    "toolbay_resource": {"connectionKey": "crm"},
    "crm_read": {"account": "{accountId}"},
}
ENDPOINTS = {"/mcp": gateway_tools.TOOLS, "/mcp/search": gateway_tools.TOOLS, "/mcp/agent": agent_tools.TOOLS}
OFFERED = [(name, path) for path, tools in ENDPOINTS.items() for name in (*tools.by_name, "crm_read")]


class World:
    def __init__(self, bay, server):
        self.server = server
        self.admin, self.other_project = bay.new_project(), bay.new_project()
        self.owner = self.admin.new_key(f"{PRIVATE}-owner", name=PRIVATE)
        self.read_only_owner = self.admin.new_key(f"{PRIVATE}-owner", readOnly=True)
        self.other_member = self.admin.new_key("other")
        self.read_only_admin = self.admin.new_key("auditor", role="admin", readOnly=True)
        self.nobody = replace(self.admin, key=None)
        self.admin.add_server("crm", server, auth="headers", resources=True, prompts=True)
        self.admin.put("/v1/project/rules", {"rules": [{"effect": "confirm", "tools": ["crm/write"]}]}).ok()
        self.other_member.add_account("crm", "other")
        account = self.owner.add_account("crm", f"{PRIVATE}-label", "token-of-the-owner")
        result = self.owner.call("crm/large")["resultUrl"].rpartition("/")[2]
        self.names = {"connectionKey": "crm", "accountId": account, "keyId": self.owner.key_id, "resultId": result}
        self.names |= {"user": f"{PRIVATE}-owner", "file": "crm.svg"}
        self.names["callId"] = self.owner.call("crm/write", {"note": PRIVATE})["callId"]
        server.calls.clear()

    def send(self, person, route, **query):
        method, path = route
        query |= {"user": self.names["user"], "name": "crm/read"} if route in ABOUT_A_USER else {}
        return person.send(method, path.format(**self.names), (route in ROUTES and ROUTES[route].body) or None, **query)

    def tool_call(self, name):
        text = re.sub(r"\{(\w+)\}", lambda found: self.names[found[1]], json.dumps(MCP_TOOLS[name]))
        return {"name": name, "arguments": json.loads(text)}

    def state(self):
        """All that the project's admin can read, but what comes from the activity log, and the owner's calls."""
        paths = [path for method, path in ROUTES if method == "GET" and path not in ("/v1/activity", "/v1/usage")]
        bodies = (self.send(self.admin, ("GET", path)).body for path in paths)
        return [self.owner.get("/v1/calls").body, *(re.sub(rb'"lastUsedAt":[^,}]*', b"", each) for each in bodies)]

    def assert_nothing_reached(self, reply):
        assert PRIVATE.encode() not in reply.body
        assert "token-of-the-owner" not in {call.credential for call in self.server.calls}


@pytest.fixture(scope="module")
def new_world(tmp_path_factory):
    everyones = [tool("read", read_only=True), tool("write")]
    owners = {"token-of-the-owner": [*everyones, tool("large", read_only=True), tool(f"{PRIVATE}_tool")]}

    def name(call):
        return PRIVATE if call.credential == "token-of-the-owner" else "other"

    others = {
        "resources/list": lambda call: {"resources": [{"uri": f"crm://{name(call)}", "name": "note"}]},
        "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "crm://deals/{id}", "name": "deal"}]},
        "prompts/list": lambda call: {"prompts": [{"name": name(call)}]},
    }
    with (
        pytest.MonkeyPatch.context() as patch,
        embedded_bay(tmp_path_factory.mktemp("data")) as bay,
        Upstream(everyones, owners, results={"large": text(PRIVATE * 1000)}, others=others) as server,
    ):
        patch.setattr(limits, "INLINE_RESULT_BYTES", 2000)
        yield lambda: World(bay, server)


def test_every_route_and_tool_is_covered():
    assert {(route.method, route.path) for route in routes()} == ROUTES.keys() | WITHOUT_A_KEY
    assert {name for name, _ in OFFERED} == MCP_TOOLS.keys()


@pytest.mark.parametrize("route", ROUTES, ids=" ".join)
def test_a_route_gives_nothing_to_nobody_or_to_another_project(new_world, route):
    world = new_world()
    before, project = world.state(), world.admin.project_id
    world.send(world.nobody, route, projectId=project).error(401)
    world.send(world.other_project, route, projectId=project).error(403)
    within_its_own = world.send(world.other_project, route)
    if "{" in route[1] and route != ("PUT", KEY):
        within_its_own.error(404)
    if route not in {("POST", "/v1/keys"), ("PATCH", "/v1/users")}:  # these repeat the name that they were sent
        world.assert_nothing_reached(within_its_own)
    assert world.state() == before


@pytest.mark.parametrize("route", ROUTES, ids=" ".join)
def test_a_route_answers_each_role_as_the_contract_says(new_world, route):
    world = new_world()
    for role in ("other_member", "read_only_owner", "read_only_admin", "owner", "admin"):
        before, expected = world.state(), getattr(ROUTES[route], role)
        reply = world.send(getattr(world, role), route)
        assert reply.status == expected, (role, reply.body)
        if role == "other_member":
            world.assert_nothing_reached(reply)
        if expected >= 400 or role.startswith("read_only"):
            assert world.state() == before, role
        elif expected == 204:
            world = new_world()


@pytest.mark.parametrize("route", sorted(WITHOUT_A_KEY), ids=" ".join)
def test_a_route_that_needs_no_key_holds_nothing_of_a_project(new_world, route):
    world = new_world()
    reply = world.send(world.nobody, route)
    assert reply.status == 200
    assert world.admin.project_id.encode() not in reply.body


@pytest.mark.parametrize(("name", "path"), OFFERED)
def test_an_mcp_tool_reaches_only_what_is_the_callers(new_world, name, path):
    world = new_world()
    call = world.tool_call(name)
    assert world.nobody.rpc("tools/call", call, path).status == 401
    assert world.other_project.rpc("tools/call", call, f"{path}?projectId={world.admin.project_id}").status == 403
    for outsider in world.other_project, world.other_member, world.admin, world.read_only_admin:
        world.assert_nothing_reached(outsider.rpc("tools/call", call, path))
        world.assert_nothing_reached(outsider.rpc("tools/list", path=path))
    reply = world.owner.rpc("tools/call", call, path)
    assert PRIVATE.encode() in reply.body or world.server.calls[-1].credential == "token-of-the-owner"


@pytest.mark.parametrize("name", ["crm_write", "toolbay_call", "toolbay_read"])
@pytest.mark.parametrize("path", ["/mcp", "/mcp/agent"])
def test_a_read_only_key_runs_no_write_through_any_mcp_tool(new_world, name, path):
    world = new_world()
    result = world.read_only_owner.mcp_call(name, {"name": "crm/write"}, path)
    assert result["content"][0]["text"].startswith("READ_ONLY")
    assert world.server.calls == []


def shut_out(world, who):
    """The owner, with their account, result and activity on crm, once crm is hidden from them. They keep `wiki`."""
    admin = world.admin
    admin.add_catalog("wiki", [tool("reed", "Reed a page."), tool("write_page")])
    admin.patch(f"{CONNECTORS}/crm", {"displayName": "Zanzibar", "providerId": "zanzibar", "category": "zanzibar"}).ok()
    admin.put(f"{CONNECTORS}/crm/examples", {"examples": {"read": ["quokka census"]}}).ok()
    admin.patch("/v1/project", {"public": True}).ok()
    admin.bay.settle()
    assert world.owner.names("quokka") == ["crm/read"]
    if who == "a narrowed key":
        return admin.new_key(world.names["user"], tools=["wiki/*"])
    admin.patch(f"{CONNECTORS}/crm", {"groups": ["sales"]}).ok()
    admin.patch("/v1/users", {"groups": ["Sales", "support"]}, user=world.names["user"]).ok()
    return world.owner if who == "outside the group" else replace(admin, acting_as=world.names["user"])


PROBES = ["", "read", "raed", "rea", "large", "zanzibar", "zanzibra read", "quokka", "crm/read", "crm"]
NEAR_NAMES = ["crm/read", "crm/raed", "crn/read", "wiki/read", "wiki/large", "zanzibar/read"]
OTHER_REQUESTS = [
    *((f"{kind}/list", {}) for kind in ("resources", "resources/templates", "prompts")),
    ("resources/read", {"uri": "crm://deals/1"}),
    ("prompts/get", {"name": f"crm_{PRIVATE}"}),
    (
        "completion/complete",
        {"ref": {"type": "ref/resource", "uri": "crm://deals/{id}"}, "argument": {"name": "id", "value": ""}},
    ),
]
MAKES_SOMETHING = {("POST", "/v1/keys"), ("DELETE", "/v1/keys/{keyId}")}


def all_that_is_told(world, person):
    """By request. Scores are left out, as they depend on how common a word is in the whole project."""
    told = {route: world.send(person, route) for route in ROUTES.keys() - MAKES_SOMETHING - {("GET", "/v1/activity")}}
    for query in PROBES:
        for more in {}, {"suggest": 1}, {"namespace": "crm", "suggest": 1}, {"namespace": "zanzibar"}:
            told[query, *more.values()] = person.get(SEARCH, query=query, **more)
        told[query, "schema"] = person.get(SEARCH, query=query, namespace="crm", includeInputSchema=1)
        told[query, "find"] = person.rpc(
            "tools/call", {"name": "toolbay_find", "arguments": {"queries": [query]}}, "/mcp/agent"
        )
    for name in *NEAR_NAMES, "read", "large", "crm_large":
        told[name, "call"] = person.rpc("tools/call", {"name": "toolbay_call", "arguments": {"name": name}})
    for name, path in OFFERED:
        told[name, path] = person.rpc("tools/call", world.tool_call(name), path)
    for path in ENDPOINTS:
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
        told[path], told[path, "hello"] = person.rpc("tools/list", path=path), person.rpc("initialize", hello, path)
        for method, params in OTHER_REQUESTS:
            told[path, method] = person.rpc(method, params, path)
    told["stored"] = person.rpc("tools/call", {"name": "toolbay_result", "arguments": {"id": world.names["callId"]}})
    return {
        asked: (each.status, re.sub(r'score\\?": ?[\d.]+|lastUsedAt":[^,}]*', "", each.body.decode()))
        for asked, each in told.items()
    }


@pytest.mark.parametrize("who", ["outside the group", "acted as", "a narrowed key"])
def test_every_route_and_tool_answers_as_if_a_hidden_connector_did_not_exist(new_world, who):
    world = new_world()
    person = shut_out(world, who)
    before, while_hidden = world.state(), all_that_is_told(world, person)
    assert (world.state(), world.server.calls) == (before, [])
    assert "wiki/reed" in while_hidden["wiki/read", "call"][1]
    log = person.get("/v1/activity").ok()["activity"]
    of_crm = {(each["outcome"], each["accountId"]) for each in log if each["connectionKey"] == "crm"}
    assert of_crm == {("TOOL_NOT_ENABLED", None)}  # their own guesses, as for a name that nothing has
    world.admin.delete(f"{CONNECTORS}/crm").ok(204)
    world.admin.bay.settle()
    assert all_that_is_told(world, person) == while_hidden


def test_every_page_answers_as_if_a_hidden_connector_did_not_exist(new_world):
    world = new_world()
    visitor = Visitor.of(shut_out(world, "outside the group"))
    fields = {"csrf": visitor.get("/dashboard").form("Sign out").fields["csrf"], "accountId": world.names["accountId"]}
    fields |= {"label": "new", "token": "new", "arguments": "{}", "approve": "yes", "action": "decline"}
    consent = Client.registered(world.admin.bay).request()

    def pages():
        shown = {"consent": visitor.get(consent)}
        for route in dashboard.routes:
            path = (
                route.path.format(key="crm", name="crm_read", callId=world.names["callId"], linkId="x")
                if route.needs_key
                else ""
            )
            if route.method == "POST" and ("crm" in path or "call_" in path):
                shown["POST", path] = visitor.send("POST", path, fields)
            elif route.method == "GET" and path not in ("", "/dashboard/activity"):
                shown |= {(path, query): visitor.get(address(path, query=query)) for query in ("", "zanzibar", "raed")}
        return {
            asked: (each.status, re.sub(r"<time.*?</time>|\d+\.\d\d", "", each.html)) for asked, each in shown.items()
        }

    while_hidden = pages()
    assert "crm" not in visitor.get("/dashboard/activity").links("/dashboard/connectors/")
    assert ("connector-wiki" in while_hidden["consent"][1], world.server.calls) == (True, [])
    world.admin.delete(f"{CONNECTORS}/crm").ok(204)
    world.admin.bay.settle()
    assert pages() == while_hidden


@pytest.mark.parametrize("tools", [["*"], ["crm/*"]], ids=str)
def test_a_narrowed_key_manages_nothing_and_signs_in_nowhere(new_world, tools):
    world = new_world()
    key = world.admin.new_key(world.names["user"], tools=tools)
    before = world.state()
    statuses = {route: world.send(key, route).status for route in ROUTES if route != ("DELETE", STORED)}
    assert {route[1] for route, status in statuses.items() if status != 403} == {
        *(CONNECTORS, SEARCH, CALL, f"{KEY}/resources", f"{KEY}/prompts"),
        *("/v1/results/{resultId}", f"{KEY}/accounts", "/v1/activity", "/v1/calls", STORED, f"{STORED}/answer"),
    }
    assert (set(statuses.values()), statuses["POST", f"{KEY}/accounts"]) == ({200, 403, 409}, 403)
    visitor = Visitor(key.bay).on("/dashboard")
    assert "cannot sign in" in visitor.press("Sign in", key=key.key).text
    assert (world.state(), visitor.cookies.get("toolbay_session_8740")) == (before, None)
