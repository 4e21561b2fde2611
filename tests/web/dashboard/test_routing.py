"""What holds for every route."""

import re

import pytest
from starlette.responses import JSONResponse

from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import text, tool
from tests.web.dashboard.visitor import Visitor
from toolbay.services.calls import defer
from toolbay.web.dashboard.paths import address
from toolbay_functions.dashboard.app import handler

MARKUP = '"><b id="planted">&amp;</b></textarea>{{7*7}}'
ROUTES = [route for route in handler.routes if route.needs_key]
OPEN_TO_MEMBERS = re.compile(
    r"/dashboard(/(search|clients|activity|sign-out|keys.*|tools/.*|calls.*|connect/.*))?"
    r"|/dashboard/connectors/crm(/(add|oauth|token|accounts/.+))?"
)


CALL_ID = "call_held"


def paths(method):
    names = {"key": "crm", "name": "crm_create_deal", "callId": CALL_ID, "linkId": "none"}
    return [each.path.format(**names) for each in ROUTES if each.method == method]


def hold_a_call(admin, arguments=None):
    """Of the admin, under CALL_ID."""
    rules = admin.get("/v1/project/rules").ok()["rules"]
    admin.put("/v1/project/rules", {"rules": [{"effect": "confirm", "reason": MARKUP}]}).ok()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(defer, "new_id", lambda _: CALL_ID)
        assert admin.call("crm/create_deal", arguments)["callId"] == CALL_ID
    admin.put("/v1/project/rules", {"rules": rules}).ok()


def token_of(visitor):
    return visitor.get("/dashboard").form("Sign out").fields["csrf"]


def log(admin):
    return admin.get("/v1/activity").ok()["activity"]


@pytest.fixture
def connected(admin, crm):
    admin.put("/v1/project/rules", {"rules": [{"effect": "allow"}] * 2}).ok()
    account_id = admin.add_account("crm", "work", "secret-token")
    hold_a_call(admin)
    return account_id


def test_nothing_answers_without_a_session(bay, connected):
    for method in "GET", "POST":
        for path in paths(method):
            assert Visitor(bay).send(method, path).onward.startswith("/dashboard/sign-in?next="), path


def test_every_form_needs_the_token_of_its_own_session(admin, boss, connected):
    another = token_of(Visitor.of(admin))
    before = log(admin)
    for path in paths("POST"):
        for fields in {}, {"csrf": another}, {"csrf": "é"}:
            shown = boss.send("POST", path, fields)
            assert (shown.status, "another session" in shown.text) == (403, True), path
    assert log(admin) == before


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "", "Origin": "https://elsewhere.test"},
        {"Sec-Fetch-Site": "", "Origin": "null"},
    ],
)
def test_a_form_from_another_site_is_refused_even_for_signing_in(admin, boss, headers):
    fields = {"csrf": token_of(boss), "key": admin.key}
    for path in *paths("POST"), "/dashboard/sign-in", "/dashboard/link":
        shown = boss.send("POST", path, fields, headers)
        assert (shown.status, "another site" in shown.text) == (403, True), path


def test_every_page_names_its_user_has_a_strict_policy_and_holds_no_secret(admin, boss, connected):
    for path in *paths("GET"), "/dashboard/nowhere":
        shown = boss.get(path)
        assert shown.status == (404 if "nowhere" in path else 200), path
        assert "Signed in as admin" in shown.text
        policy = dict(each.split(maxsplit=1) for each in shown.headers["content-security-policy"].split(";"))
        assert {policy[name] for name in ("default-src", "frame-ancestors", "base-uri")} == {"'none'"}
        assert {policy[name] for name in ("script-src", "style-src", "form-action")} == {"'self'"}
        assert shown.headers["cache-control"] == "no-store"
        assert not any(secret in shown.html for secret in (admin.key, "secret-token", *boss.cookies.values()))


def test_a_page_loads_only_files_that_the_gateway_serves(admin, boss):
    shown = boss.get("/dashboard")
    sources = {each.get("src") or each["href"] for tag in ("script", "link", "img") for each in shown.all(tag)}
    assert len(sources) > 20
    assert {admin.get(source).status for source in sources} == {200}


def test_a_member_is_refused_every_admins_route_and_is_offered_none(ada, connected):
    ada.add_account("crm", "hers")
    visitor = Visitor.of(ada)
    fields = {"csrf": token_of(visitor)}
    for method in "GET", "POST":
        for path in paths(method):
            if not OPEN_TO_MEMBERS.fullmatch(path):
                assert visitor.send(method, path, fields).status == 403, path
            elif method == "GET":
                shown = visitor.get(path)
                offered = [each.action for each in shown.forms] + [f"/dashboard{x}" for x in shown.links("/dashboard")]
                offered = [re.sub(r"connectors/[^/]+", "connectors/crm", each).partition("?")[0] for each in offered]
                assert [each for each in offered if not OPEN_TO_MEMBERS.fullmatch(each)] == []


def test_a_read_only_admin_changes_nothing_and_is_offered_no_change(admin, connected):
    visitor = Visitor.of(admin.new_key("admin", role="admin", readOnly=True))
    fields = {"csrf": token_of(visitor), "accountId": connected, "label": "x", "token": "x"}
    for path in paths("POST"):
        if not path.endswith(("sign-out", "cancel", "create_deal")):
            assert visitor.send("POST", path, fields).status == (404 if path.endswith("answer") else 403), path
    assert {each.button for path in paths("GET") for each in visitor.get(path).forms if each.button} == {"Sign out"}


def test_another_projects_connector_does_not_exist(bay, connected):
    stranger = Visitor.of(bay.new_project())
    assert {stranger.get(path).status for path in paths("GET") if "crm" in path or CALL_ID in path} == {404}


API_WORDS = re.compile(
    r"/v1/|\b[a-z]+[A-Z]\w*|\w\[\d+\]|Input should|Field required|oauth\.|Toolbay-User|=true|\bnull\b"
)


def assert_in_plain_words(shown, path, name):
    assert shown.status < 500, (path, name)
    told = re.findall(r'role="alert">([^<]*)|<main class="card stack">.*?<p>([^<]*)', shown.html, re.DOTALL)
    assert shown.status < 400 or told, (path, name)
    assert not API_WORDS.search(" ".join(map("".join, told))), (path, name, told)


@pytest.mark.parametrize("nonsense", ["", "\x00\n%é" * 400, "-1", "9" * 30], ids=["blank", "long", "minus", "huge"])
def test_nonsense_in_any_field_is_never_a_fault_of_the_gateways_and_is_told_in_plain_words(
    admin, boss, connected, nonsense
):
    admin.put(f"{CONNECTORS}/mail", {"url": "http://127.0.0.1:1/mcp", "auth": "oauth"}).ok()
    pages = [*paths("GET"), "/dashboard/connectors/mail/settings"]
    forms = {each.action: each for path in pages for each in boss.get(path).forms if each.button != "Sign out"}
    for path in paths("GET"):
        for name in "query", "offset", "cursor", "namespace", "days", "since", "ran", "made", "show", "held", "done":
            assert_in_plain_words(boss.send("GET", address(path, **{name: nonsense})), path, name)
    for path, form in forms.items():
        for name in form.names - {None, "csrf"}:
            assert_in_plain_words(boss.send("POST", path, form.fields | {name: nonsense}), path, name)


def test_markup_from_anyone_shows_as_text(admin, boss, crm):
    schema = {MARKUP: {"type": MARKUP, "description": MARKUP}}
    admin.patch("/v1/project", {"name": MARKUP}).ok()
    admin.patch(f"{CONNECTORS}/crm", dict.fromkeys(["displayName", "description", "category"], MARKUP)).ok()
    admin.add_account("crm", MARKUP, "token")
    admin.new_key(MARKUP, name=MARKUP, tools=[MARKUP])
    admin.patch(f"{CONNECTORS}/crm", {"groups": [MARKUP]}).ok()
    admin.patch("/v1/users", {"groups": [MARKUP]}, user="admin").ok()
    rule = {"effect": "allow", "groups": [MARKUP], "reason": MARKUP, "arguments": {"title": MARKUP}}
    admin.put("/v1/project/rules", {"rules": [rule, {"effect": "deny", "tools": [MARKUP], "users": [MARKUP]}]}).ok()
    crm.tools = [tool("create_deal", MARKUP, title=MARKUP, properties=schema), tool(MARKUP), tool(MARKUP)]
    crm.results = {"create_deal": text(MARKUP, isError=True)}
    admin.refresh("crm")
    admin.call(f"crm/{MARKUP}")
    hold_a_call(admin, {MARKUP: MARKUP})
    crm.fault = lambda request: refusal(request) if request.method == "tools/list" else None
    admin.refresh("crm")
    crm.fault = None
    pages = [boss.get(address(path, query=query, everyone=1)) for path in paths("GET") for query in ("", MARKUP)]
    pages += [boss.on("/dashboard/tools/crm_create_deal").press("Run", arguments=each) for each in ("{}", MARKUP)]
    assert re.search(f"The last sync failed.*refused {re.escape(MARKUP)}", boss.get("/dashboard/connectors/crm").text)
    for shown in pages:
        assert MARKUP in shown.text
        assert not shown.all("b")


def refusal(request):
    error = {"code": -32000, "message": f"refused {MARKUP}"}
    return JSONResponse({"jsonrpc": "2.0", "id": request.body["id"], "error": error})
