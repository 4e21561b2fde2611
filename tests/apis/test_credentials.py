"""An API's credentials: where each kind goes, and where it never does."""

import json
import re
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from urllib.parse import quote, quote_plus

import pytest

from tests.parts.api import ORDERS, Api, add_api, document, operation, parameter, reply
from tests.parts.gateway import CONNECTORS, SEARCH, Person
from tests.parts.upstream import Upstream, tool

SHOP = f"{CONNECTORS}/shop"
KEY = "key+of/the=account"


def add_account(person, **credential):
    made = person.post(f"{SHOP}/accounts", {"label": "work", **credential}).ok(201)
    person.bay.settle()
    return made["id"]


def test_each_user_calls_with_their_own_account(admin, api):
    add_api(admin, api, auth="headers")
    bo = admin.new_key("bo")
    admin.add_account("shop", "ada")
    assert bo.call("shop/listOrders")["code"] == "NEEDS_ACCOUNT"
    bo.add_account("shop", "bo")
    for person in admin, bo:
        person.call("shop/listOrders")
    assert [each.headers["authorization"] for each in api.seen] == ["Bearer ada", "Bearer bo"]


def test_no_argument_replaces_a_credential(admin, api):
    own = parameter("X-KEY", "header"), parameter("key"), parameter("more", kind="object"), parameter("s", "cookie")
    add_api(admin, api, document({"/a": {"get": operation("op", *own)}}), auth="headers")
    add_account(admin, headers={"X-Key": "own", "Cookie": "s=own"}, query={"key": KEY})
    admin.call("shop/op", {"X-KEY": "x", "key": "x", "more": {"KEY": "x", "key[]": "x", "a": 1}, "s": "x"})
    seen = api.last
    assert (seen.headers.get_all("x-key"), seen.headers["cookie"]) == (["own"], "s=own")
    assert seen.query == [("a", "1"), ("key", KEY)]


def test_a_security_scheme_is_no_argument_and_decides_nothing(admin, api):
    schemes = {"k": {"type": "apiKey", "in": "query", "name": "key"}}
    paths = {"/a": {"get": operation("op", parameter("key", required=True)), "servers": [{"url": "https://x.example"}]}}
    add_api(admin, api, document(paths, components={"securitySchemes": schemes}), auth="headers")
    admin.add_account("shop", "ada")
    assert admin.call("shop/op")["ok"]
    assert (api.last.target, api.last.headers["authorization"]) == ("/v1/a", "Bearer ada")


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize("key", [KEY, "shortkey"])
def test_an_answer_that_repeats_the_credential_does_not_show_it(admin, api, status, key):
    add_api(admin, api, auth="headers")
    add_account(
        admin,
        query={"key": key},
        headers={"Authorization": "Bearer a-token-of-the-account", "Accept": "application/json"},
    )
    api.answers["*"] = lambda seen: reply({"next": seen.target, **dict(seen.headers)}, status, link=f"<{seen.target}>")
    answer = admin.call("shop/listOrders", {"page": 2})
    assert answer["structuredContent"]["headers"]["link"] == "</v1/orders?page=2&key=[redacted]>"
    assert answer["structuredContent"]["body"]["accept"] == "application/json"
    assert not any(each in json.dumps(answer) for each in ("a-token", "key%2Bof", "shortkey"))


@pytest.mark.parametrize("status", [200, 403])
@pytest.mark.parametrize(
    "respell",
    [
        quote,
        quote_plus,
        lambda key: re.sub("%..", lambda found: found[0].lower(), quote(key, safe="")),
        lambda key: key.replace("/", "\\/"),
        lambda key: key.replace("+", "\\u002B"),
    ],
)
def test_nor_does_one_that_escapes_it_in_its_own_way(admin, api, status, respell):
    add_api(admin, api, auth="headers")
    add_account(admin, query={"key": (key := "AbCdEf/GhIjKl+Mn OpQrSt==")})
    api.answers["*"] = reply(f'{{"next": "{respell(key)}"}}'.encode(), status, content_type="application/json")
    answer = admin.call("shop/listOrders")
    assert (answer["structuredContent"]["body"], "GhIjKl" in json.dumps(answer)) == ({"next": "[redacted]"}, False)


def test_a_success_keeps_the_users_name_and_the_bases_path(admin, api):
    add_api(admin, api, auth="headers", url=f"{api.origin}/projects/my-production-project")
    add_account(admin, headers={"Authorization": f"Basic {b64encode(b'alice.smith@example.com:a-password').decode()}"})
    api.answers["*"] = reply(data := {"name": "projects/my-production-project", "by": "alice.smith@example.com"})
    assert admin.call("shop/listOrders")["structuredContent"]["body"] == data


def test_a_401_marks_the_account_until_a_call_works(admin, api):
    add_api(admin, api, auth="headers")
    account = add_account(admin, query={"key": "old"})
    api.answers["*"] = lambda seen: reply({}, 200 if seen.query == [("key", "new")] else 401)
    refused = admin.call("shop/listOrders")
    assert refused["structuredContent"]["status"] == 401
    assert admin.listed("shop")["connectUrl"] in refused["content"][-1]["text"]
    assert admin.connector("shop")["sync"]["unauthorized"]
    admin.patch(f"{SHOP}/accounts/{account}", {"query": {"key": " new\n"}}).ok()
    assert admin.call("shop/listOrders")["ok"]
    assert not admin.connector("shop")["sync"]["unauthorized"]


@pytest.mark.parametrize(
    "credential", [{}, {"query": {"key": ""}}, {"query": {"key": "a\nb"}}, {"headers": {"?key": "a"}}]
)
def test_a_bad_credential_is_refused(admin, api, credential):
    add_api(admin, api, auth="headers")
    assert admin.post(f"{SHOP}/accounts", {"label": "work", **credential}).error(400)


def test_an_mcp_server_takes_a_key_in_the_query(admin, api):
    def server(seen):
        message = json.loads(seen.body)
        results = {
            "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}},
            "tools/list": {"tools": [tool("ping")]},
            "tools/call": {"content": []},
        }
        return reply({"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]})

    api.answers["*"] = server
    admin.add_server("shop", api, auth="headers")
    add_account(admin, query={"key": KEY})
    assert admin.call("shop/ping")["ok"]
    assert {tuple(each.query) for each in api.seen} == {(("key", KEY),)}


def test_the_document_gets_a_credential_only_on_the_apis_origin(admin, api):
    with Api() as other:
        api.answers["/spec"] = lambda seen: reply(status=302 if seen.query else 401, location=f"{other.origin}/spec")
        other.answers["/spec"] = reply(ORDERS)
        admin.add_server("shop", api, kind="openapi", auth="headers", documentUrl=f"{api.origin}/spec")
        add_account(admin, headers={"X-Key": "own"}, query={"key": KEY})
        assert api.last.headers["x-key"] == "own"
        admin.patch(SHOP, {"documentUrl": f"{other.origin}/spec"}).ok()
        admin.bay.settle()
        assert [(each.target, each.headers["x-key"]) for each in other.seen] == [("/spec", None)] * 2
    assert len(admin.names("orders")) == 3


class Tokens:
    """A slow token endpoint, and an API that takes only its latest token."""

    def __init__(self, api):
        self.secret, self.latest, self._numbers = "client-secret", None, count(1)
        api.answers |= {"/token": self._issue, "*": self._check}
        self.oauth = {"grant": "client_credentials", "tokenUrl": f"{api.origin}/token", "scopes": ["read"]}
        self.oauth |= {"clientId": "toolbay", "clientSecret": self.secret}

    def _issue(self, seen):
        time.sleep(0.1)
        if seen.headers["authorization"] != f"Basic {b64encode(f'toolbay:{self.secret}'.encode()).decode()}":
            return reply({"error": "invalid_client"}, 401)
        self.latest = f"access-token-number-{next(self._numbers)}"
        return reply({"access_token": self.latest, "token_type": "Bearer", "expires_in": 3600})

    def _check(self, seen):
        sent = seen.headers["authorization"]
        return reply({"sent": sent}, 200 if sent == f"Bearer {self.latest}" else 401)


def test_client_credentials_fetch_one_token_under_any_race(any_bay, api, wait):
    admin, tokens = any_bay.new_project(), Tokens(api)
    add_api(admin, api, auth="oauth", oauth=tokens.oauth)
    (account,) = admin.get(f"{SHOP}/accounts").ok()["accounts"]
    assert account["shared"]
    member = admin.new_key("bo")
    callers = [member.on(any_bay.another_process()) for _ in range(4)] * 2

    def race():
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda each: each.call("shop/createOrder", {"body": {}}), callers))
        assert [each["structuredContent"]["body"] if each["ok"] else each for each in answers] == [
            {"sent": "[redacted]"}
        ] * 8
        return len(api.at("/token"))

    assert race() == 1
    assert dict(api.at("/token")[0].form) == {"grant_type": "client_credentials", "scope": "read"}
    tokens.latest = "revoked"
    assert race() == 2
    if not any_bay.settings.table:  # the emulator checks the time of each request
        wait(3600)
        assert race() == 3


def test_a_wrong_client_secret_is_named_and_a_mended_one_works_at_once(admin, api):
    tokens = Tokens(api)
    add_api(admin, api, auth="oauth", oauth=tokens.oauth | {"clientSecret": "wrong-secret"})
    message = admin.call("shop/listOrders")["message"]
    assert ("oauth.clientSecret" in message, "wrong-secret" in message, "may have run" in message) == (
        True,
        False,
        False,
    )
    admin.patch(SHOP, {"oauth": tokens.oauth}).ok()
    assert admin.call("shop/listOrders")["ok"]
    assert "of its own" in admin.post(f"{SHOP}/accounts", {"label": "a", "headers": {"a": "b"}}).error(409)


def test_client_credentials_for_an_mcp_server(admin, api):
    tokens = Tokens(api)
    with Upstream([tool("ping")]) as server:
        admin.add_server("shop", server, auth="oauth", oauth=tokens.oauth)
        assert admin.call("shop/ping")["ok"]
    (asked,) = api.at("/token")
    assert dict(asked.form)["resource"] == server.url


@pytest.mark.parametrize(
    "change",
    [
        {"kind": "remote"},
        {"oauth": {"tokenUrl": "http://127.0.0.1:9/other"}},
        {"oauth": {"issuer": "http://127.0.0.1:9"}},
        {"oauth": {"grant": "authorization_code", "authorizationUrl": "http://127.0.0.1:9/authorize"}},
    ],
)
def test_a_new_destination_needs_drop_accounts_and_loses_the_secret(admin, api, change):
    add_api(admin, api, auth="oauth", oauth=Tokens(api).oauth)
    assert "dropAccounts" in admin.patch(SHOP, change).error(409)
    assert admin.connector("shop")["oauth"]["hasClientSecret"]
    assert not admin.patch(SHOP, change, dropAccounts="true").ok()["oauth"]["hasClientSecret"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kind": "openapi", "url": None}, "needs a url"),
        ({"documentUrl": "https://a.example/spec"}, "kind 'openapi'"),
        ({"kind": "openapi", "resources": True}, "MCP server"),
        ({"kind": "stdio"}, "kind"),
        ({"auth": "aws"}, "needs aws"),
        ({"auth": "oauth", "oauth": {"grant": "client_credentials", "clientId": "a"}}, "tokenUrl"),
        ({"auth": "oauth", "oauth": {"tokenUrl": "https://a.example/t", "clientId": "a"}}, "together"),
        ({"auth": "oauth", "oauth": {"tokenUrl": "ftp://a.example"}}, "oauth.tokenUrl"),
    ],
)
def test_settings_that_do_not_go_together(admin, api, settings, words):
    assert words in admin.put(SHOP, {"url": api.url} | settings).error(400)


def test_a_put_that_knows_nothing_of_apis_keeps_one(admin, api):
    add_api(admin, api)
    assert admin.put(SHOP, {"url": api.url, "displayName": "Shop"}).ok()["kind"] == "openapi"
    admin.put(SHOP, {"url": f"{api.origin}/v2"}).ok()
    admin.bay.settle()
    admin.call("shop/listOrders")
    assert api.last.path == "/v2/orders"


def test_a_public_project_shows_strangers_no_api(admin, api):
    add_api(admin, api)
    admin.add_catalog("open", [tool("orders")])
    admin.patch("/v1/project", {"public": True}).ok()
    found = Person(admin.bay, admin.project_id, None).get(SEARCH, projectId=admin.project_id, query="orders").ok()
    assert [each["name"] for each in found["tools"]] == ["open/orders"]
