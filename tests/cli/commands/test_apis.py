"""APIs and functions, from the command line."""

import pytest
import yaml

from tests.parts.api import ORDERS, Api, reply
from tests.parts.aws_targets import FUNCTION, ROLE, standing_in
from tests.parts.upstream import tool

WITH_A_KEY = ORDERS | {"components": {"securitySchemes": {"k": {"type": "apiKey", "in": "query", "name": "api_key"}}}}


@pytest.fixture
def api():
    with Api() as running:
        yield running


def test_a_document_is_imported_and_imported_again(toolbay, anywhere, file, api):
    path = file(yaml.safe_dump(ORDERS), "openapi.yaml")
    assert "3 operations" in toolbay("import", path, "--url", api.url, "--dry-run").out
    assert toolbay("import", path, "--url", api.url).rows["shop"] == "added ready 3"
    toolbay("call", "shop/listOrders", "page=2")
    assert api.last.target == "/v1/orders?page=2"
    toolbay("connectors", "set", "shop", "--disabled-tool", "createOrder")
    fewer = file(ORDERS | {"paths": {"/orders": ORDERS["paths"]["/orders"]}}, "shop.json")
    assert toolbay("import", fewer, "--url", api.url).rows["shop"] == "updated ready 1"


def test_a_document_with_a_security_scheme_says_how_to_connect(toolbay, file, api):
    (outcome,) = toolbay("import", file(WITH_A_KEY, "shop.json"), "--url", api.url, "--json").json["servers"]
    assert "toolbay accounts add shop LABEL --query api_key" in outcome["notes"][0]
    toolbay("accounts", "add", "shop", "work", "--query", "api_key=KEY", KEY="made-up")
    toolbay("call", "shop/listOrders")
    assert (api.last.query, api.last.headers["authorization"]) == ([("api_key", "made-up")], None)
    assert (
        toolbay("import", file(WITH_A_KEY, "open.json"), "--url", api.url, "--auth", "none").rows["open"]
        == "added ready 3"
    )


def test_mistakes_are_named_and_leave_no_connector(toolbay, file, api):
    assert "--url" in toolbay("import", file(ORDERS, "shop.json"), code=2).err
    assert "web page" in toolbay("import", file("<html>", "shop.json"), "--url", api.url, code=2).err
    assert "https://" in toolbay("import", file(ORDERS, "shop.json"), "--url", "api.example.com", code=1).out
    assert "no connectors" in toolbay("connectors").err


def test_a_file_of_servers_neither_replaces_an_api_nor_makes_one(toolbay, file, api, crm):
    toolbay("import", file(ORDERS, "shop.json"), "--url", api.url)
    servers = {"shop": {"url": crm.url}, "crm": {"url": crm.url, "kind": "openapi", "aws": {}}}
    shop, other = toolbay("import", file({"mcpServers": servers}), "--json", code=1).json["servers"]
    assert "An openapi connector has this key" in shop["error"]
    assert (other["toolCount"], other["notes"]) == (2, ["Not applied: kind, aws."])


def test_an_api_is_added_by_its_documents_url_with_client_credentials(toolbay, api):
    api.answers |= {"/spec": reply(ORDERS), "/token": reply({"access_token": "issued"})}
    oauth = "--grant", "client_credentials", "--token-url", f"{api.origin}/token", "--client-id", "a"
    added = toolbay(
        "connectors",
        "add",
        "shop",
        api.url,
        "--document-url",
        f"{api.origin}/spec",
        *oauth,
        "--client-secret-env",
        "S",
        S="b",
    )
    assert (added.rows["kind"], added.rows["status"]) == ("openapi", "ready")
    toolbay("call", "shop/listOrders")
    assert api.last.headers["authorization"] == "Bearer issued"


def test_a_function_is_added_and_given_its_tools(toolbay, file, monkeypatch):
    with standing_in(monkeypatch) as aws:
        aws.function = lambda event, custom: custom["bedrockAgentCoreToolName"]
        words = "connectors", "add", "my-fn", "--function-arn", FUNCTION, "--convention", "agentcore"
        assert "--role-arn" in toolbay(*words, code=2).err
        assert "TOOLBAY_TARGET_ROLE_ARNS" in toolbay(*words, "--role-arn", ROLE, code=2).err
        monkeypatch.setenv("TOOLBAY_TARGET_ROLE_ARNS", f"{ROLE}, {ROLE}2")
        toolbay(*words, "--role-arn", ROLE)
        assert toolbay("import", file([tool("weather")]), "--key", "my-fn").rows["my-fn"] == "updated ready 1"
        toolbay("connectors", "set", "my-fn", "--role-arn", f"{ROLE}2", "--drop-accounts")
        assert "my-fn___weather" in toolbay("call", "my-fn/weather").out
        assert aws.assumed[-1]["RoleArn"] == f"{ROLE}2"
