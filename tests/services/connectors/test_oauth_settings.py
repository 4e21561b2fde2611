"""A connector's newer settings, and programs that have never heard of them."""

import pytest

from tests.parts.gateway import CONNECTORS

CRM = f"{CONNECTORS}/crm"
SERVER = {"url": "https://crm.example.invalid/mcp", "auth": "oauth"}
CLIENT = {"clientId": "app", "clientSecret": "hunter2", "scopes": ["read"]}
SHOWN = {"clientId": "app", "hasClientSecret": True, "scopes": ["read"]}
NO_CLIENT = {"clientId": None, "hasClientSecret": False, "scopes": []}
OPTIONS = {
    "authorizationParams": {"hd": "example.com"},
    "issuer": "https://login.example.invalid",
    "assumePkce": True,
    "sendResource": False,
    "authorizationUrl": None,
    "tokenUrl": None,
    "grant": "authorization_code",
}
DEFAULTS = {
    "authorizationParams": {},
    "issuer": None,
    "assumePkce": False,
    "sendResource": True,
    "authorizationUrl": None,
    "tokenUrl": None,
    "grant": "authorization_code",
}


@pytest.fixture
def crm(admin):
    admin.put(CRM, SERVER | {"oauth": CLIENT | OPTIONS, "checkArguments": False}).ok()


def test_a_released_program_replaces_what_it_knows_and_keeps_the_rest(admin, crm):
    for save in (admin.put, admin.patch):
        assert save(CRM, SERVER | {"oauth": CLIENT}).ok()["oauth"] == SHOWN | OPTIONS
        assert (
            save(CRM, SERVER | {"oauth": {"clientId": "app"}}).ok()["oauth"]
            == NO_CLIENT | {"clientId": "app"} | OPTIONS
        )
    saved = admin.put(CRM, SERVER).ok()
    assert (saved["oauth"], saved["checkArguments"]) == (NO_CLIENT | OPTIONS, False)


def test_null_restores_a_default_and_only_another_issuer_costs_the_secret(admin, crm):
    expected = SHOWN | OPTIONS
    for name in ("authorizationParams", "assumePkce", "sendResource", "issuer"):
        expected |= {name: DEFAULTS[name], "hasClientSecret": name != "issuer"}
        assert admin.put(CRM, SERVER | {"oauth": {name: None}}).ok()["oauth"] == expected
    saved = admin.put(CRM, SERVER | {"checkArguments": None}).ok()
    assert (saved["oauth"], saved["checkArguments"]) == (None, True)


def test_a_secret_stays_only_with_its_client_and_address(admin, crm):
    assert admin.patch(CRM, {"oauth": {"clientId": "app", **OPTIONS}}).ok()["oauth"] == SHOWN | OPTIONS
    for change in (
        {"oauth": {"clientId": "other", "assumePkce": True}},
        {"oauth": {"clientSecret": None, "assumePkce": True}},
        {"oauth": {"assumePkce": True}, "url": "https://other.example.invalid/mcp"},
    ):
        admin.patch(CRM, {"oauth": CLIENT}).ok()
        assert admin.patch(CRM, change).ok()["oauth"].items() >= {"hasClientSecret": False, **OPTIONS}.items()


def test_the_options_go_with_oauth_itself(admin, crm):
    assert admin.patch(CRM, {"oauth": None}).ok()["oauth"] is None
    admin.patch(CRM, {"oauth": OPTIONS}).ok()
    assert admin.patch(CRM, {"auth": "headers"}).ok()["oauth"] is None


def test_options_that_would_undo_the_sign_ins_protection_are_refused(admin, crm):
    names = "state redirect_uri client_id code_challenge code_challenge_method response_type resource scope"
    for name in [*names.split(), "request_uri", "State", "state[]", "x&state", ""]:
        reply = admin.patch(CRM, {"oauth": {"authorizationParams": {name: "x"}}})
        assert "oauth.authorizationParams" in reply.ok(400)["message"], name
    for issuer in ("login.example.invalid", "ftp://login.example.invalid", "https://me:pw@login.example.invalid"):
        assert "oauth.issuer" in admin.patch(CRM, {"oauth": {"issuer": issuer}}).ok(400)["message"], issuer
    assert admin.connector("crm")["oauth"] == SHOWN | OPTIONS
