"""A project with something on every page, and a tour of those pages in a browser."""

from contextlib import contextmanager
from dataclasses import replace

from tests.parts.browser import sign_in_with_key
from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import Upstream, form, input_required, tool
from tests.services.oauth_server import parties

QUERY = {"query": {"type": "string", "description": "Words to look for."}, "limit": {"type": "integer"}}
SEARCH = tool("search_deals", "Search deals by name, stage or owner.", read_only=True)
SEARCH["inputSchema"] = {"type": "object", "properties": QUERY, "required": ["query"]}
TOOLS = [SEARCH, tool("create_deal", "Create a deal in a pipeline."), tool("delete_deal", "Delete a deal for good.")]
RULES = [
    {"effect": "deny", "groups": ["contractors"], "risk": ["write", "delete"], "reason": "Contractors only read."},
    {"effect": "allow", "tools": ["billing/refund"], "arguments": {"properties": {"amount": {"maximum": 100}}}},
    {"effect": "deny", "tools": ["billing/refund", "notes/*"], "users": ["ada@example.com"]},
    {"effect": "approve", "users": ["bo"], "approvers": ["finance"], "reason": "A deal needs a second pair of eyes."},
]
FIELDS = {
    "csrf": {"type": "string", "title": "Owner", "description": "Their full name."},
    "seats": {"type": "integer", "maximum": 100},
    "price": {"type": "number"},
    "urgent": {"type": "boolean", "default": True},
    "stage": {
        "type": "string",
        "oneOf": [{"const": "new", "title": "New"}, {"const": "won", "title": "Won"}],
        "default": "won",
    },
    "tags": {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}},
}
OTHERS = {
    "resources/list": {"resources": [{"uri": "crm://pipeline", "name": "Pipeline", "description": "Every open deal."}]},
    "prompts/list": {"prompts": [{"name": "brief", "description": "Brief me on a deal."}]},
}


@contextmanager
def furnished(admin):
    with Upstream(TOOLS, others=OTHERS) as server, Upstream(status=503) as broken:
        admin.add_server(
            "crm",
            server,
            auth="headers",
            displayName="Acme CRM",
            category="sales",
            reviewChanges=True,
            resources=True,
            prompts=True,
            questions=True,
        )
        admin.add_account("crm", "Work")
        admin.add_account("crm", "Team", shared=True)
        admin.new_key("ada@example.com", name="Laptop", expiresIn=86400).add_account("crm", "Ada")
        admin.patch(f"{CONNECTORS}/crm", {"disabledTools": ["delete_deal"]}).ok()
        server.tools = [SEARCH, tool("create_deal", "Create a deal, and mail its owner."), TOOLS[2], {"name": ""}]
        admin.refresh("crm")
        admin.add_server("helpdesk", server, auth="oauth", displayName="Helpdesk", category="sales")
        admin.add_server("billing", broken, displayName="Billing", category="finance")
        admin.add_catalog("notes", [tool("find_note", "Search notes about deals.")], displayName="Notes")
        admin.patch(f"{CONNECTORS}/billing", {"groups": ["finance"]}).ok()
        admin.patch("/v1/users", {"groups": ["contractors", "finance"]}, user="ada@example.com").ok()
        admin.put("/v1/project/rules", {"rules": RULES}).ok()
        admin.call("crm/search_deals", {"query": "renewal"})
        admin.call("crm/delete_deal")
        replace(admin, acting_as="bo").call("crm/search_deals", {"query": "Acme\u200b renewal", "limit": 5})
        server.results["search_deals"] = lambda _: input_required(a=form("Which deal do you mean?", **FIELDS))
        admin.call("crm/search_deals", {"query": "it"})
        server.results.clear()
        yield


def tour(page, url, admin):
    """Yields a name at each page, and at each state of one that looks different."""

    def link(**errand):
        return admin.post("/v1/sign-in-links", {"user": "bo", **errand}).ok(201)["url"].partition("/dashboard")[2]

    def visit(**paths):
        for name, path in paths.items():
            page.goto(f"{url}/dashboard{path}")
            yield name

    def press(name, button):
        with page.expect_navigation():
            page.get_by_role("button", name=button).first.click()
        yield name

    yield from visit(sign_in="/sign-in")
    sign_in_with_key(page, url, admin.bay.new_project("Empty").key)
    yield "empty"
    yield from press("signed_out", "Sign out")
    sign_in_with_key(page, url, admin.key)
    yield from visit(home="", provider="/connectors/linear", failed="/connectors/billing", connector="/connectors/crm")
    page.get_by_role("button", name="Rename Work").click()
    yield "dialog"
    yield from visit(people="/connectors/crm/accounts", changes="/connectors/crm/changes", add="/add")
    yield from visit(add_api="/add?kind=openapi", add_function="/add?kind=lambda")
    yield from visit(settings="/connectors/helpdesk/settings", browse="/search", search="/search?query=search+deals")
    yield from visit(rules="/rules", rule="/rules/edit", access="/users/access?user=ada@example.com")
    calls = {each["status"]: f"/calls/{each['callId']}" for each in admin.get("/v1/calls").ok()["calls"]}
    yield from visit(inbox="/calls", approval=calls["awaiting_approval"], question=calls["needs_input"])
    yield from visit(leftovers="/users/leftovers?user=admin")
    yield from visit(filtered="/activity?connectionKey=crm", usage="/usage")
    yield from visit(activity="/activity", users="/users", project="/project", clients="/clients", keys="/keys")
    yield from press("new_key", "Make key")
    client = parties.Client.registered(admin.bay)
    client.connect(parties.Browser.of(admin))
    page.goto(url + client.request(resource=f"{url}/mcp"))
    yield "consent"
    admin.patch(f"{CONNECTORS}/crm", {"questions": False}).ok()
    page.goto(f"{url}/dashboard/tools/crm_search_deals")
    page.get_by_label("Account").select_option("*")
    yield from press("tool", "Run")
    admin.patch("/v1/project", {"returnOrigins": [url]}).ok()
    errand = link(connectionKey="crm", returnUrl=f"{url}/app")
    yield from visit(missing="/nowhere", not_connected="/oauth/x/callback?state=x", link=errand)
    yield from press("errand", "Continue as bo")
    errand_page = page.url
    page.route("**/app?*", lambda route: route.fulfill(status=204))  # which keeps a browser where it is
    with page.expect_response("**/app?*"):
        page.get_by_role("button", name="Cancel").click()
    yield "leaving"
    page.goto(errand_page)
    page.get_by_label("Label", exact=True).fill("Mine")
    page.get_by_label("Token", exact=True).fill("t")
    with page.expect_response("**/app?*"):
        page.get_by_role("button", name="Connect").click()
    page.goto(errand_page)
    yield "connected"
