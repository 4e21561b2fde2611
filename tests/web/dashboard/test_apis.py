"""Adding an API or a function in the dashboard, and connecting to one."""

import json
from base64 import b64encode

import pytest

from tests.parts.api import ORDERS, Api, add_api, reply
from tests.parts.aws_targets import FUNCTION, ROLE, standing_in
from tests.parts.upstream import tool
from tests.web.dashboard.visitor import Visitor

ADD, SHOP = "/dashboard/add?kind=openapi", "/dashboard/connectors/shop"


@pytest.fixture
def api():
    with Api() as running:
        yield running


def as_file(value):
    return json.dumps(value).encode()


def with_scheme(**scheme):
    return ORDERS | {"components": {"securitySchemes": {"it": scheme}}}


def test_an_api_is_added_from_a_file_that_a_url_then_replaces(boss, admin, api):
    typed = {"connectionKey": "shop", "url": api.url, "auth": "none"}
    assert "either" in boss.on(ADD).press("Add connector", **typed).text
    for file, words in (b"<html>", "web page"), (as_file({"tools": []}), "list of MCP tools"):
        assert words in boss.press("Add connector", file=file).text
    assert "has been added" in boss.press("Add connector", file=b"\xef\xbb\xbf" + as_file(ORDERS)).text
    admin.bay.settle()
    assert admin.call("shop/listOrders")["ok"]
    api.answers["/spec"] = reply(ORDERS | {"paths": {"/a": {"get": {}}}})
    boss.on(f"{SHOP}/settings").press("Save the tools", documentUrl=f"{api.origin}/spec")
    admin.bay.settle()
    assert admin.listed("shop")["toolCount"] == 1
    assert "no OpenAPI" in boss.on(f"{SHOP}/settings").press("Save the tools", file=b"{}").text
    assert admin.connector("shop")["documentUrl"]
    assert "2 MiB" in boss.press("Save the tools", file=b" " * 2_100_000).text
    boss.on(f"{SHOP}/settings").press("Save the tools", file=as_file(ORDERS))
    boss.on(f"{SHOP}/settings").press("Change and remove accounts", url=f"{api.origin}/v2")
    admin.bay.settle()
    admin.call("shop/listOrders")
    assert api.last.path == "/v2/orders"


def test_an_api_with_no_document_says_what_it_waits_for(boss, admin, api):
    admin.add_server("shop", api, kind="openapi")
    assert "uploaded its OpenAPI document" in boss.get(SHOP).text
    add_api(admin, api)
    assert "listOrders" in boss.get(SHOP).text


@pytest.mark.parametrize(
    ("scheme", "typed", "header", "query"),
    [
        ({"type": "apiKey", "in": "header", "name": "X-Key"}, {}, ("x-key", "t"), []),
        ({"type": "apiKey", "in": "query", "name": "key"}, {}, ("authorization", None), [("key", "t")]),
        ({"type": "http", "scheme": "bearer"}, {}, ("authorization", "Bearer t"), []),
        (
            {"type": "http", "scheme": "basic"},
            {"username": "é"},
            ("authorization", f"Basic {b64encode('é:t'.encode()).decode()}"),
            [],
        ),
    ],
)
def test_the_documents_scheme_fills_in_the_connect_form(admin, ada, api, scheme, typed, header, query):
    api.answers["/spec"] = reply(with_scheme(**scheme))
    admin.add_server("shop", api, kind="openapi", auth="headers", documentUrl=f"{api.origin}/spec")
    Visitor.of(ada).on(SHOP).press("Connect", label="Work", token="t", **typed)
    admin.bay.settle()
    assert ada.call("shop/listOrders")["ok"]
    assert (api.last.headers[header[0]], api.last.query) == (header[1], query)


def test_client_credentials_are_set_up_in_the_settings(boss, admin, api):
    add_api(admin, api, auth="oauth")
    api.answers["/token"] = reply({"access_token": "issued"})
    typed = {"clientId": "a", "clientSecret": "b", "grant": "client_credentials", "tokenUrl": f"{api.origin}/token"}
    boss.on(f"{SHOP}/settings").press("Save the client", **typed)
    admin.bay.settle()
    assert "credential of its own" in boss.get(SHOP).text
    assert admin.call("shop/listOrders")["ok"]
    assert "resource" not in dict(api.at("/token")[0].form)


def test_a_function_is_added_with_its_tools(bay, monkeypatch):
    with standing_in(monkeypatch) as aws:
        aws.function = lambda event, custom: event
        admin = bay.another_process(target_role_arns=(ROLE,)).new_project()
        boss = Visitor.of(admin).on("/dashboard/add?kind=lambda")
        assert admin.project_id in boss.shown.text
        typed = {"connectionKey": "shop", "functionArn": FUNCTION, "convention": "agentcore", "roleArn": f"{ROLE}2"}
        assert "not listed" in boss.press("Add connector", **typed).text
        boss.press("Add connector", roleArn=ROLE, file=as_file([tool("echo")]))
        admin.bay.settle()
        assert admin.call("shop/echo", {"a": 1})["structuredContent"] == {"a": 1}
        assert ROLE in boss.get(f"{SHOP}/settings").text
