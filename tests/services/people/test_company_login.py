"""Company sign-in, at a provider whose every answer a test can spoil. `test_whole_flow` uses a real one."""

import hashlib
import json
import re
import time
import uuid
from base64 import b64encode, urlsafe_b64encode
from dataclasses import replace
from urllib.parse import urlencode

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from starlette.responses import HTMLResponse, JSONResponse

from tests.parts.gateway import SITE
from tests.parts.upstream import Upstream, tool
from tests.services.oauth_server.parties import Browser, Client, fields_of, link, words
from toolbay.domain.errors import ToolbayError
from toolbay.services.identity import authentication
from toolbay.settings import Settings
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.oauth import oidc_client

KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
PUBLIC = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "one"}
DISCOVERY = "/.well-known/openid-configuration"
SECRET = "the-client-secret"


@pytest.fixture(scope="module")
def running_provider():
    with Upstream() as server:
        yield server


@pytest.fixture
def provider(running_provider):
    server = running_provider
    paths = {"authorization_endpoint": "/auth", "token_endpoint": "/token", "userinfo_endpoint": "/me"}
    discovery = {name: server.origin + path for name, path in (paths | {"jwks_uri": "/keys", "issuer": ""}).items()}
    discovery["id_token_signing_alg_values_supported"] = ["RS256", "HS256", "none"]
    server.documents = {DISCOVERY: discovery, "/keys": {"keys": [PUBLIC]}, "/me": {"sub": "u1"}}
    server.fault, server.requests = None, []
    return server


@pytest.fixture
def visit(bay, admin, provider):
    """Gives a new browser, at a gateway with these settings."""
    usual = {"oidc_issuer": provider.origin, "oidc_client_id": "toolbay", "oidc_client_secret": SECRET}
    return lambda **settings: Browser(bay.another_process(**usual | {"oidc_project": admin.project_id} | settings))


def leave(browser, onward="/dashboard/keys"):
    return fields_of(browser.get(f"/oidc/sign-in?{urlencode({'next': onward})}").headers["location"])


def callback(provider, asked, key=KEY, algorithm="RS256", answer=None, **claims):
    """Gives the address that the provider sends the browser back to, and readies its ID token."""
    now = int(time.time())
    usual = {"iss": provider.origin, "aud": "toolbay", "sub": "u1", "iat": now, "exp": now + 300}
    given = {name: value for name, value in (usual | {"nonce": asked["nonce"]} | claims).items() if value is not None}
    id_token = jwt.encode(given, key, algorithm, {"kid": "one"})
    provider.documents["/token"] = {"access_token": "opaque", "token_type": "Bearer", "id_token": id_token}
    return f"/oidc/callback?{urlencode({'code': 'a-code', 'state': asked['state']} | (answer or {}))}"


def sign_in(browser, provider, **options):
    return browser.get(callback(provider, leave(browser), **options))


def who(browser):
    caller = authentication.identify(browser.bay.gateway, browser.cookies["toolbay_session_8740"], kinds=["session"])
    return caller.user, caller.role


def refusal(browser, admin, page, status):
    assert page.status == status, words(page)
    assert not browser.is_signed_in
    assert [each["user"] for each in admin.get("/v1/users").ok()["users"]] == ["admin"]
    assert SECRET not in words(page)
    return words(page)


def test_a_person_signs_in_as_a_member_and_goes_on_to_where_they_were_going(visit, provider):
    browser = visit()
    button = link(browser.get("/dashboard/sign-in?next=/dashboard/keys"), "Continue with your company account")
    asked = fields_of(browser.get(button).headers["location"])
    assert (asked["redirect_uri"], asked["scope"]) == (f"{SITE}/oidc/callback", "openid email profile")
    assert asked["code_challenge_method"] == "S256"
    for public in asked["state"], asked["nonce"]:
        assert asked["code_challenge"] not in urlsafe_b64encode(hashlib.sha256(public.encode()).digest()).decode()
    assert browser.get(callback(provider, asked)).headers["location"] == "/dashboard/keys"
    assert who(browser) == ("u1", "member")
    assert "/me" not in [request.path for request in provider.requests]


def test_without_a_provider_there_is_no_button_and_no_route(bay):
    assert "company account" not in words(Browser(bay).get("/dashboard/sign-in"))
    assert Browser(bay).get("/oidc/sign-in").status == Browser(bay).get("/oidc/callback?state=a").status == 404


@pytest.mark.parametrize(
    ("spoiled", "named"),
    [
        ({"iss": "https://other.test"}, "iss"),
        ({"aud": "another-client"}, "aud"),
        ({"aud": ["toolbay", "another-client"], "azp": "another-client"}, "azp"),
        ({"aud": ["toolbay", "another-client"], "azp": "toolbay"}, "another audience"),
        ({"nonce": "another"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"exp": 1_700_000_000}, "expired"),
        ({"sub": None}, "sub"),
        ({"key": OTHER_KEY}, "signature"),
        ({"algorithm": "none", "key": None}, "algorithm"),
        ({"algorithm": "RS512"}, "algorithm"),
        ({"algorithm": "HS256", "key": PUBLIC["n"]}, "key"),
        ({"answer": {"iss": "https://other.test"}}, "another identity provider"),
        ({"answer": {"error": "access_denied", "error_description": "<b>Not assigned</b>"}}, "<b>Not assigned</b>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_answer_that_is_wrong_in_any_way_signs_nobody_in(visit, admin, provider, spoiled, named):
    browser = visit()
    assert named in refusal(browser, admin, sign_in(browser, provider, **spoiled), 401)


def test_an_audience_may_be_a_list_of_one(visit, provider):
    sign_in(visit(), provider, aud=["toolbay"]).ok(303)


@pytest.mark.parametrize("answer", [{}, {"error": "access_denied", "error_description": "Call this number"}])
def test_a_provider_that_promises_to_name_itself_must_do_so(visit, admin, provider, answer):
    provider.documents[DISCOVERY]["authorization_response_iss_parameter_supported"] = True
    browser = visit()
    shown = refusal(browser, admin, sign_in(browser, provider, answer=answer), 401)
    assert "does not name" in shown
    assert "Call this number" not in shown
    assert "/token" not in [request.path for request in provider.requests]
    sign_in(browser, provider, answer={"iss": provider.origin}).ok(303)


@pytest.mark.parametrize(
    "name", ["issuer", "authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri"]
)
def test_plain_http_reaches_a_provider_only_on_loopback(visit, admin, provider, name):
    plain = provider.documents[DISCOVERY][name] = f"http://provider.test:{provider.port}"
    browser = visit(**{"oidc_issuer": plain} if name == "issuer" else {})
    browser.bay.gateway.upstreams.network.guard = Guard("loopback", lambda _: ["127.0.0.1"])
    assert f"Its {name} must be an https address" in refusal(browser, admin, browser.get("/oidc/sign-in"), 503)


def test_an_answer_works_once_in_time_and_only_in_the_browser_that_asked(visit, admin, provider, wait):
    browser, other = visit(), visit()
    late = leave(browser)
    wait(15 * 60 + 2)
    assert "Start again" in refusal(browser, admin, browser.get(callback(provider, late)), 401)
    back = callback(provider, leave(browser))
    assert "Start again" in refusal(other, admin, other.get(back), 401)
    leave(other)
    assert "Start again" in refusal(other, admin, other.get(back), 401)
    assert "/token" not in [request.path for request in provider.requests]
    assert (browser.get(back).status, browser.get(back).status) == (303, 401)


def test_two_tabs_each_go_on_to_their_own_page_and_never_to_another_site(visit, provider):
    browser, long = visit(), "/oauth/authorize?state=" + "x" * 5000
    for asked, onward in (leave(browser, long), long), (leave(browser, "//other.test"), "/dashboard"):
        assert browser.get(callback(provider, asked)).headers["location"] == onward


def test_a_link_from_elsewhere_does_not_swap_a_session(visit, admin):
    ada = admin.new_key("ada")
    browser = Browser.of(ada.on(visit().bay))
    assert browser.get("/oidc/sign-in").headers["location"] == "/dashboard"


@pytest.mark.parametrize(
    ("claims", "role"),
    [
        ({"roles": ["staff", "platform"]}, "admin"),
        ({"roles": "platform"}, "admin"),
        ({"roles": "platform-interns"}, "member"),
        ({"roles": {"platform": False}}, "member"),
        ({"groups": ["platform"]}, "member"),
    ],
)
def test_only_the_set_value_of_the_set_claim_makes_an_admin(visit, provider, claims, role):
    browser = visit(oidc_admin_claim="roles", oidc_admin_value="platform")
    sign_in(browser, provider, **claims)
    assert who(browser) == ("u1", role)


@pytest.mark.parametrize("flag", [True, "true"])
def test_claims_that_the_id_token_lacks_come_from_userinfo(visit, provider, flag):
    provider.documents["/me"] |= {"email": "ada@work.test", "email_verified": flag, "groups": ["platform"]}
    browser = visit(oidc_user_claim="email", oidc_admin_value="platform")
    sign_in(browser, provider, email="ada@work.test")
    assert who(browser) == ("ada@work.test", "admin")


def test_userinfo_about_someone_else_is_refused(visit, admin, provider):
    provider.documents["/me"] = {"sub": "u2", "groups": ["platform"]}
    browser = visit(oidc_admin_value="platform")
    assert "does not match" in refusal(browser, admin, sign_in(browser, provider), 401)


@pytest.mark.parametrize("flag", [False, "false", None])
def test_an_address_names_a_user_only_when_that_address_is_verified(visit, admin, provider, flag):
    provider.documents["/me"] |= {"email": "own@home.test", "email_verified": True}
    browser = visit(oidc_user_claim="email")
    page = sign_in(browser, provider, email="ada@work.test", email_verified=flag)
    assert "not verified" in refusal(browser, admin, page, 403)


@pytest.mark.parametrize("name", [None, "", 7, ["ada"], "a\nb", "x" * 257, "admin"], ids=lambda name: repr(name)[:9])
def test_a_claim_that_cannot_name_a_user_or_names_the_operator_is_refused(visit, admin, provider, name):
    browser = visit(oidc_user_claim="login")
    assert "name" in refusal(browser, admin, sign_in(browser, provider, login=name), 403)


def test_deleting_the_user_ends_their_session_and_their_clients(visit, admin, provider):
    browser = visit()
    sign_in(browser, provider)
    client = Client.registered(browser.bay)
    tokens = client.connect(browser)
    assert client.status_with(tokens) == 200
    admin.delete("/v1/users/u1").ok(204)
    assert (browser.is_signed_in, client.status_with(tokens), client.refresh(tokens).status) == (False, 401, 400)


def test_a_deleted_user_whom_the_provider_still_lets_in_starts_with_nothing(visit, admin, provider):
    browser, client = visit(), Client.registered(admin.bay)
    sign_in(browser, provider)
    tokens, key = client.connect(browser), key_from(make_key(browser), admin)
    with Upstream() as server:
        admin.put("/v1/mcp-connectors/crm", {"url": server.url, "auth": "headers"})
        key.post("/v1/mcp-connectors/crm/accounts", {"label": "Work", "headers": {"X-Key": "a"}}).ok(201)
    admin.delete("/v1/users/u1").ok(204)
    sign_in(browser, provider).ok(303)
    assert (client.status_with(tokens), client.refresh(tokens).status, key.get("/v1/keys").status) == (401, 400, 401)
    assert key_from(make_key(browser), admin).get("/v1/mcp-connectors/crm/accounts").ok()["accounts"] == []


def make_key(browser, page="/dashboard/keys", **form):
    reply = browser.post(page, csrf=browser.hidden_fields("/dashboard/keys")["csrf"], **form)
    return browser.get(reply.headers["location"]) if reply.status == 303 else reply


def key_from(page, admin):
    return replace(admin, key=re.search(r"tb_[0-9a-f]{32}_\w+", page.body.decode())[0])


@pytest.mark.parametrize(
    ("form", "days"), [({}, 5), ({"days": 365}, 5), ({"days": 2}, 2), ({"page": "/dashboard/clients"}, 5)]
)
def test_a_key_lasts_no_longer_than_a_grant_and_cannot_renew_itself(visit, admin, provider, wait, form, days):
    browser, client = visit(grant_days=5), Client.registered(admin.bay)
    sign_in(browser, provider)
    key = key_from(make_key(browser, **form), admin)
    wait(days * 24 * 3600 - 60)
    assert key.post("/v1/keys", {}).status == 403
    if "page" in form:  # a config's key signs in nowhere
        assert key.rpc("ping").status == 200
        wait(61)
        assert key.rpc("ping").status == 401
        return
    assert make_key(Browser.of(key)).status == 403
    tokens = client.connect(Browser.of(key))
    wait(61)
    assert (key.get("/v1/keys").status, client.refresh(tokens).status) == (401, 400)


def test_the_keys_page_offers_only_what_a_company_session_may_make(visit, provider):
    browser = visit(oidc_admin_value="platform", grant_days=14)
    sign_in(browser, provider, groups=["platform"])
    page = browser.get("/dashboard/keys")
    assert re.findall("<option[^>]*>([^<]*)", page.body.decode()) == ["In 14 days", "In 7 days"]
    assert b'name="user"' not in page.body


def test_a_company_admin_is_told_why_they_can_give_nobody_a_key_and_where_to_disable_a_leaver(visit, provider):
    browser = visit(oidc_admin_value="platform")
    sign_in(browser, provider, groups=["platform"])
    users = browser.get("/dashboard/users")
    assert "Disable them at your identity provider first" in words(users)
    page = words(browser.get(link(users, "Give someone a key").partition("#")[0]))
    assert ("makes keys only for yourself" in page, "Make key" in page) == (True, False)


def test_an_admin_by_claim_keeps_nothing_of_that_role_past_their_session(visit, admin, provider, wait):
    browser = visit(oidc_admin_value="platform")
    sign_in(browser, provider, groups=["platform"])
    for form in {"role": "admin"}, {"user": "robot"}:
        assert make_key(browser, **form).status == 403
    assert key_from(make_key(browser), admin).get("/v1/users").status == 403
    wait(12 * 3600 + 1)
    assert not browser.is_signed_in
    sign_in(browser, provider, groups=[])
    assert who(browser) == ("u1", "member")


@pytest.mark.parametrize(
    ("path", "fault", "status", "reason"),
    [
        ("/token", JSONResponse({"error": "invalid_client"}, 401), 401, "invalid_client"),
        ("/token", JSONResponse({"access_token": "opaque"}), 401, "no ID token"),
        ("/token", JSONResponse({"access_token": "opaque", "id_token": "a.b"}), 401, "failed"),
        ("/token", HTMLResponse("<p>Maintenance"), 503, "not what OpenID Connect describes"),
        ("/token", 502, 503, "HTTP 502"),
        ("/token", "hang", 503, "in time"),
        ("/keys", JSONResponse([]), 503, "not what OpenID Connect describes"),
        ("/keys", JSONResponse({"keys": "x" * 2**20}), 503, "larger than"),
        (DISCOVERY, JSONResponse({"issuer": "https://other.test"}), 401, "does not match"),
        (DISCOVERY, 404, 503, "HTTP 404"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_provider_at_fault_gives_a_plain_reason(visit, admin, provider, monkeypatch, path, fault, status, reason):
    browser = visit()
    back = callback(provider, leave(browser))
    monkeypatch.setattr(oidc_client, "_SECONDS", 0.3 if fault == "hang" else 15)
    provider.fault = lambda request: fault if request.path == path else None
    assert reason in refusal(browser, admin, browser.get(back), status)


def test_the_provider_is_reached_through_the_guard(visit, admin, provider):
    browser = visit(oidc_issuer=f"https://provider.test:{provider.port}")
    browser.bay.gateway.upstreams.network.guard = Guard("public", lambda _: ["127.0.0.1"])
    assert "is a loopback address" in refusal(browser, admin, browser.get("/oidc/sign-in"), 503)
    assert not provider.requests


def test_a_project_that_does_not_exist_is_named_as_the_cause(visit, admin):
    browser = visit(oidc_project=uuid.uuid4())
    assert "project that does not exist" in refusal(browser, admin, browser.get("/oidc/sign-in"), 500)


def test_the_secret_is_read_from_parameter_store_at_each_sign_in(visit, admin, provider, emulator, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", emulator.url)
    name = f"/toolbay/{uuid.uuid4()}"
    browser = visit(oidc_client_secret=None, oidc_secret_parameter=name)
    assert f"Parameter Store has no {name}" in refusal(browser, admin, sign_in(browser, provider), 500)
    emulator.clients["ssm"].put_parameter(Name=name, Value="rotated", Type="SecureString")
    sign_in(browser, provider).ok(303)
    (sent,) = [request.headers["authorization"] for request in provider.requests if request.path == "/token"]
    assert sent == f"Basic {b64encode(b'toolbay:rotated').decode()}"


def test_the_log_holds_no_secret_of_a_sign_in(visit, provider, caplog):
    caplog.set_level("DEBUG")
    browser = visit()
    sign_in(browser, provider, aud="another-client")
    assert "A company sign-in was refused" in caplog.text
    for secret in (
        SECRET,
        "a-code",
        "code_verifier",
        provider.documents["/token"]["id_token"],
        *browser.cookies.values(),
    ):
        assert secret not in caplog.text
    assert SECRET not in json.dumps(browser.bay.settings.model_dump(mode="json"))


@pytest.mark.parametrize(
    ("environment", "reason"),
    [
        ({"TOOLBAY_OIDC_ISSUER": "example.okta.com"}, "TOOLBAY_OIDC_ISSUER is not valid"),
        ({"TOOLBAY_OIDC_ISSUER": "https://provider.test"}, "needs TOOLBAY_OIDC_CLIENT_ID and TOOLBAY_OIDC_PROJECT"),
        ({"TOOLBAY_OIDC_PROJECT": "default"}, "TOOLBAY_OIDC_PROJECT is not valid"),
        ({"TOOLBAY_OIDC_SCOPES": "openid,email"}, "must include openid"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(environment, reason):
    with pytest.raises(ToolbayError, match=reason):
        Settings.from_environment(environment)


def groups_of(admin, user="u1"):
    (found,) = admin.get("/v1/users", query=user).ok()["users"]
    return found["groups"], found["claimGroups"]


def test_each_sign_in_replaces_the_claimed_groups_and_keeps_an_admins(visit, admin, provider):
    admin.add_catalog("billing", [tool("refund")], groups=["finance"])
    admin.patch("/v1/users", {"groups": ["pilots"]}, user="u1").ok()
    key = admin.new_key("u1")
    for claimed, kept in (["finance", "Ops – Köln"], ["finance", "Ops – Köln"]), ("ops", ["ops"]), (None, []):
        sign_in(visit(oidc_groups_claim="cognito:groups"), provider, **{"cognito:groups": claimed}).ok(303)
        assert groups_of(admin) == (["pilots"], kept)
        assert key.names("refund") == (["billing/refund"] if "finance" in kept else [])
    provider.documents["/me"] = {"sub": "u1", "groups": ["finance"]}
    sign_in(visit(oidc_groups_claim="groups"), provider).ok(303)
    admin.patch("/v1/users", {"groups": []}, user="u1").ok()
    assert groups_of(admin) == ([], ["finance"])
    sign_in(visit(), provider, groups=["finance"]).ok(303)
    assert groups_of(admin) == ([], [])


def test_a_lapsed_claim_gives_no_right_and_still_restricts(visit, admin, provider, wait):
    admin.add_catalog("billing", [tool("refund")], groups=["finance"])
    admin.add_catalog("wiki", [tool("edit"), tool("read"), tool("ledger")])
    rules = [
        {"effect": "deny", "groups": ["finance"], "tools": ["wiki/edit"]},
        {"effect": "allow", "groups": ["finance"], "tools": ["wiki/ledger"]},
        {"effect": "deny", "tools": ["wiki/ledger"]},
    ]
    admin.put("/v1/project/rules", {"rules": rules}).ok()
    key = admin.new_key("u1")
    sign_in(visit(oidc_groups_claim="groups", grant_days=2), provider, groups=["finance"]).ok(303)
    wait(2 * 24 * 3600 - 60)
    assert (key.names(namespace="billing"), key.names(namespace="wiki")) == (
        ["billing/refund"],
        ["wiki/ledger", "wiki/read"],
    )
    wait(61)
    assert (key.names(namespace="billing"), key.names(namespace="wiki")) == ([], ["wiki/read"])
    assert "lapsed" in admin.get("/v1/access", user="u1", name="billing/refund").ok()["reason"]


@pytest.mark.parametrize(
    ("claims", "named"),
    [
        (
            {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "https://x.test"}}},
            "incomplete",
        ),
        ({"hasgroups": True}, "incomplete"),
        ({"groups": ["finance", 7]}, "not a list"),
        ({"groups": {"finance": True}}, "not a list"),
        ({"groups": ["two\nlines"]}, "not a list"),
        ({"groups": [str(number) for number in range(501)]}, "at most 500"),
    ],
)
def test_a_claim_of_groups_that_is_not_whole_fails_the_sign_in(visit, admin, provider, claims, named):
    browser = visit(oidc_groups_claim="groups")
    assert named in refusal(browser, admin, sign_in(browser, provider, **claims), 403)
    assert sign_in(visit(), provider, **claims).status == 303
