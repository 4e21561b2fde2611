"""Signed requests and Lambda functions, against a stand-in for AWS."""

import json

import pytest

from examples.stdio_on_lambda.function import app
from tests.parts.api import add_api, document, operation, parameter, reply
from tests.parts.aws_targets import AWS, DENIED, FUNCTION, ROLE, TOKEN, signed_for
from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import tool

SHOP = f"{CONNECTORS}/shop"
LAMBDA = {"kind": "lambda", "functionArn": FUNCTION, "auth": "aws", "aws": AWS}


def older_server(message, _=None):
    """As AWS's own wrapper of stdio servers answers."""
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
        "tools/list": {"tools": [tool("echo", "Say it again.")]},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(message.get("params", {}).get("arguments"))}]},
    }
    if "id" not in message:
        return {}
    if message.get("params", {}).get("arguments") == {"crash": True}:
        raise KeyError("boom")
    found = results.get(message["method"])
    return {
        "jsonrpc": "2.0",
        "id": message["id"],
        **({"result": found} if found else {"error": {"code": 500, "message": "No"}}),
    }


def add_function(admin, **settings):
    admin.put(SHOP, LAMBDA | settings).ok()
    admin.bay.settle()


def test_an_api_is_signed_with_the_role_for_its_project(trusted, aws, api, wait):
    own = parameter("id", "path"), parameter("ids", kind="array", explode=False), parameter("X-Amz-Date", "header")
    add_api(trusted, api, document({"/a/{id}": {"put": operation("op", *own, body={})}}), auth="aws", aws=AWS)
    api.answers["*"] = lambda seen: reply({"token": seen.headers["x-amz-security-token"]})
    for _ in range(2):
        answer = trusted.call("shop/op", {"id": "a b/é", "ids": ["x y", 2], "X-Amz-Date": "1", "body": {"a": 1}})
        assert signed_for(api.last) == ("eu-west-1", "execute-api")
        assert (answer["ok"], TOKEN in json.dumps(answer)) == (True, False)
    assert [(each["RoleArn"], each["ExternalId"]) for each in aws.assumed] == [(ROLE, trusted.project_id)]
    wait(3500)
    trusted.call("shop/op", {"id": "a"})
    other = trusted.bay.new_project()
    add_api(other, api, auth="aws", aws=AWS | {"service": "es"})
    other.call("shop/listOrders")
    assert signed_for(api.last) == ("eu-west-1", "es")
    assert [each["ExternalId"] for each in aws.assumed] == [trusted.project_id] * 2 + [other.project_id]


def test_an_mcp_server_is_signed(trusted, api):
    api.answers["*"] = lambda seen: reply(older_server(json.loads(seen.body)))
    trusted.add_server("shop", api, auth="aws", aws=AWS | {"service": "bedrock-agentcore"})
    assert trusted.call("shop/echo")["ok"]
    assert {signed_for(each) for each in api.seen} == {("eu-west-1", "bedrock-agentcore")}


def test_a_role_that_is_not_listed_is_refused_when_saved_and_when_used(trusted, aws, bay):
    aws.function = older_server
    assert "TargetRoleArns" in trusted.put(SHOP, LAMBDA | {"aws": AWS | {"roleArn": f"{ROLE}2"}}).error(400)
    add_function(trusted)
    aws.seen.clear()
    message = trusted.on(bay).call("shop/echo")["message"]
    assert ("TargetRoleArns" in message, "may have run" in message, aws.seen) == (True, False, [])


def test_a_role_that_does_not_trust_the_project_says_how_to_mend_that(trusted, aws):
    aws.answers["/"] = DENIED
    add_function(trusted)
    assert f"external id {trusted.project_id}" in trusted.connector("shop")["sync"]["error"]
    assert aws.seen == aws.at("/")


def test_a_function_that_takes_mcp(trusted, aws):
    aws.function = older_server
    add_function(trusted)
    assert trusted.names("say again") == ["shop/echo"]
    assert trusted.new_key("bo").call("shop/echo", {"a": 1})["content"][0]["text"] == '{"a": 1}'
    before = len(aws.seen)
    message = trusted.call("shop/echo", {"crash": True})["message"]
    assert ("KeyError: 'boom'" in message, "may have run" in message, "/var/task" in message) == (True, True, False)
    assert len(aws.seen) == before + 1
    aws.answers["*"] = reply({"Message": "Rate Exceeded."}, 429)
    assert "HTTP 429" in trusted.call("shop/echo")["message"]


def test_a_function_written_for_agentcore(trusted, aws):
    def function(event, custom):
        name = custom["bedrockAgentCoreToolName"]
        return {"weather": lambda: {"city": event["city"]}, "words": lambda: "Sunny"}[name[name.index("___") + 3 :]]()

    aws.function = function
    add_function(trusted, convention="agentcore")
    trusted.upload("shop", [tool("weather"), tool("words"), tool("missing")])
    assert not aws.seen
    assert trusted.call("shop/weather", {"city": "Oslo"})["structuredContent"] == {"city": "Oslo"}
    assert trusted.call("shop/words")["content"] == [{"type": "text", "text": "Sunny"}]
    assert trusted.call("shop/missing")["message"] == "The function failed: KeyError: 'missing'."
    aws.answers["*"] = reply({"Message": "not authorized to perform: lambda:InvokeFunction"}, 403)
    assert "lambda:InvokeFunction" in trusted.call("shop/words")["message"]


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"functionArn": f"{FUNCTION}:live"}, 409, "dropAccounts"),
        ({"aws": AWS | {"service": "lambda"}}, 409, "dropAccounts"),
        ({"functionArn": "tools"}, 400, "functionArn"),
        ({"functionArn": FUNCTION.replace("eu-west-1", "x.example/")}, 400, "functionArn"),
        ({"aws": AWS | {"region": "us-east-1"}}, 400, "eu-west-1"),
        ({"auth": "none"}, 400, "auth 'aws'"),
        ({"url": "https://a.example"}, 400, "functionArn"),
    ],
)
def test_changes_that_are_refused(trusted, change, status, words):
    trusted.put(SHOP, LAMBDA).ok()
    assert words in trusted.patch(SHOP, change).error(status)


def test_the_example_wraps_a_stdio_server_and_starts_it_again(trusted, aws, monkeypatch):
    script = (
        "import json, os, sys\n"
        "for line in sys.stdin:\n"
        "    m = json.loads(line)\n"
        "    if m.get('params', {}).get('arguments'): sys.exit()\n"
        "    text = str([name for name in os.environ if name.startswith('AWS_')])\n"
        "    r = {'protocolVersion': '2025-11-25', 'tools': [{'name': 'env'}]}\n"
        "    r['content'] = [{'type': 'text', 'text': text}]\n"
        "    if 'id' in m: print('log\\n' + json.dumps({'jsonrpc': '2.0', 'id': m['id'], 'result': r}), flush=True)\n"
    )
    monkeypatch.setattr(app, "COMMAND", [app.COMMAND[0], "-c", script])
    aws.function = app.handler
    add_function(trusted)
    with app._server.process:
        assert "has exited" in trusted.call("shop/env", {"exit": True})["message"]
    assert trusted.call("shop/env")["content"][0]["text"] == "[]"
    with app._server.process:
        app._server = None
