"""A user's whole path through the deployed stack. Every function runs under its own role."""

import gzip
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import anyio
import boto3
import httpx2
import pytest
import yaml
from botocore.exceptions import ClientError
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.parts.api import ORDERS, Api, reply
from tests.parts.emulator import REGION
from tests.parts.language_model import LanguageModel
from tests.parts.upstream import Upstream, text, tool
from tests.services.oauth_server.parties import BACK
from tests.services.oauth_server.parties import Client as OAuthClient
from tests.stack.deployment import OIDC_SECRET, STACK, Stack, deploy_example, eventually, run
from toolbay.client import Client as Toolbay
from toolbay.domain import limits
from toolbay_cli.local.router import http_event

pytestmark = [pytest.mark.stack, pytest.mark.timeout(600)]  # the first test's includes the deployment

CONNECTORS = "/v1/mcp-connectors"
SECRET = "the-secret-of-the-work-account"
MAIL = [
    tool("send_email", "Send an email to someone."),
    tool("get_forecast", "Get the weather forecast for a city.", read_only=True),
    tool("export", "Export the whole mailbox.", read_only=True),
]


class User(NamedTuple):
    project_id: str
    http: httpx2.Client

    def ask(self, method, path, body=None, **query):
        response = self.http.request(method, path, json=body, params=query)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def finds(self, query, **options):
        return [hit["name"] for hit in self.ask("GET", f"{CONNECTORS}/tools/search", query=query, **options)["tools"]]

    def call(self, key, name, **fields):
        return self.ask("POST", f"{CONNECTORS}/tools/call", {"connectionKey": key, "toolName": name, **fields})


@pytest.fixture(scope="module")
def model():
    with LanguageModel() as running:
        yield running


@pytest.fixture(scope="module")
def stack(strict_emulator, build, model):
    yield (deployed := Stack.deploy(strict_emulator, build, f"{model.origin}/v1"))
    print(*deployed.logs(), sep="\n")  # pytest shows them with the last test, which fails if any is an error


@pytest.fixture(scope="module")
def user(stack):
    toolbay = Path(sys.executable).with_name("toolbay")
    made = json.loads(run(stack.emulator, toolbay, "projects", "create", "Acme", "--stack", STACK, "--json"))
    headers = {"Host": stack.host, "Authorization": f"Bearer {made['apiKey']}"}
    with httpx2.Client(base_url=stack.emulator.url, headers=headers, timeout=60, trust_env=False) as http:
        yield User(made["projectId"], http)


@pytest.fixture(scope="module", autouse=True)
def unwatched(user):
    """A server that gains a tool and tells nobody. It comes first, so that other tests fill the wait for a tick."""
    with Upstream([tool("read_page")]) as server:
        user.ask("PUT", f"{CONNECTORS}/wiki", {"url": server.url})
        eventually(lambda: user.finds("read_page"))
        server.tools = [*server.tools, tool("archive_page")]
        yield server


@pytest.fixture(scope="module", autouse=True)
def slow_call(user, unwatched):
    """A call of 40 seconds. It starts first too."""
    with Upstream([tool("render")], delay=40) as server, ThreadPoolExecutor(1) as pool:
        user.ask("PUT", f"{CONNECTORS}/video", {"url": server.url, "timeoutSeconds": 120})
        eventually(lambda: user.finds("render"))
        yield server, pool.submit(user.call, "video", "render")


@pytest.fixture(scope="module")
def mail(user):
    with Upstream(MAIL, accepts={SECRET, "home"}, results={"export": text("x" * 7 * limits.MIB)}) as server:
        user.ask("PUT", f"{CONNECTORS}/mail", {"url": server.url, "auth": "headers"})
        for label, secret in [("work", SECRET), ("home", "home")]:
            account = {"label": label, "headers": {"Authorization": f"Bearer {secret}"}}
            user.ask("POST", f"{CONNECTORS}/mail/accounts", account)
        eventually(lambda: user.finds("send email") and len({each.credential for each in server.requests}) == 2)
        eventually(lambda: user.call("mail", "get_forecast", account="home")["ok"])
        yield server


def test_a_registered_server_is_listed_found_and_called_with_the_chosen_account(user, mail):
    listed = {each["id"]: each for each in user.ask("GET", CONNECTORS)["connectors"]}["mail"]
    assert (listed["toolCount"], [account["label"] for account in listed["accounts"]]) == (3, ["work", "home"])
    assert user.finds("send an email")[0] == "mail/send_email"
    assert user.call("mail", "send_email")["structuredContent"]["credential"] == SECRET
    assert user.call("mail", "send_email", account="home")["structuredContent"]["credential"] == "home"
    assert "send_email" in json.dumps(user.ask("GET", "/v1/activity"))


def test_an_mcp_client_searches_and_calls(stack, user, mail):
    async def converse():
        async with (
            httpx2.AsyncClient(headers=user.http.headers, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(f"{stack.emulator.url}/mcp", http_client=http)) as client,
        ):
            assert "mail_send_email" in [each.name for each in (await client.list_tools()).tools]
            found = await client.call_tool("toolbay_search", {"query": "send an email"})
            assert found.structured_content["tools"][0]["name"] == "mail/send_email"
            called = await client.call_tool("mail_send_email", {"account": "home"})
            assert called.structured_content["credential"] == "home"

    anyio.run(converse)


def test_a_result_too_large_for_lambda_is_fetched_from_the_bucket(user, mail):
    path = httpx2.URL(user.call("mail", "export")["resultUrl"]).path
    link = user.http.get(path).headers["Location"]
    assert len(httpx2.get(link, trust_env=False).json()["content"][0]["text"]) == 7 * limits.MIB
    call = {"name": "toolbay_result", "arguments": {"id": path, "offset": 7 * limits.MIB - 5}}
    read = user.http.post("/mcp/agent", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    assert len(read.json()["result"]["content"][0]["text"]) == 5


@pytest.fixture
def client(stack, user):
    class ToTheEmulator(httpx2.HTTPTransport):
        def handle_request(self, request):
            request.headers["Host"] = stack.host
            return super().handle_request(request)

    key = user.http.headers["Authorization"].removeprefix("Bearer ")
    with Toolbay(stack.emulator.url, key, transport=ToTheEmulator()) as made:
        yield made


def test_a_compressed_body_passes_api_gateway_unless_it_is_labelled_as_text(user, client):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode() + b" " * 3 * limits.MIB
    accept = {"Accept": "application/json, text/event-stream"}
    assert client.send("POST", "/mcp/search", body, accept).json()["result"]["tools"]
    as_text = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    assert "application/gzip" in user.http.post("/v1/keys", content=gzip.compress(b"{}"), headers=as_text).text


@pytest.mark.parametrize("path", ["/mcp/", "/mcp/agent", "/mcp/agent/"])
def test_each_spelling_of_an_mcp_endpoint_is_routed(client, path):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
    assert client.send("POST", path, body, {}).json()["result"]["tools"]


def test_a_user_whose_name_no_path_can_carry_is_deleted_and_no_other(user, client):
    names = ["bo", "bo?x", "https://id.example/bo#1", "bo%2F"]
    for name in names:
        user.ask("POST", "/v1/keys", {"user": name})
    for name in names[1:]:
        client.delete_user(name)
    assert {each["user"] for each in client.users()} & set(names) == {"bo"}


def test_hybrid_search_finds_a_tool_by_its_meaning(user, mail):
    query = "temperature and precipitation outlook"
    assert user.finds(query) == []
    assert eventually(lambda: user.finds(query, ranking="hybrid"))[0] == "mail/get_forecast"


def test_an_uploaded_change_is_announced_and_waits_for_approval(stack, user):
    announcements = stack.emulator.listen_to_events(stack.outputs["EventBusName"])
    user.ask("PUT", f"{CONNECTORS}/crm", {"reviewChanges": True})
    user.ask("PUT", f"{CONNECTORS}/crm/snapshot", {"tools": [tool("find_lead")]})
    user.ask("PUT", f"{CONNECTORS}/crm/snapshot", {"tools": [tool("find_lead"), tool("merge_leads")]})
    events = (
        json.loads(body)["detail"]
        for _ in iter(int, 1)
        for body in eventually(lambda: stack.emulator.take(announcements))
    )
    assert next(event for event in events if event["connectionKey"] == "crm")["added"] == ["merge_leads"]


def test_an_event_from_the_users_pipeline_refreshes_a_server(stack, user):
    with Upstream([tool("deploy")], status=503) as server:
        user.ask("PUT", f"{CONNECTORS}/ci", {"url": server.url})
        eventually(lambda: user.ask("GET", f"{CONNECTORS}/ci")["status"] == "error")
        server.status = None
        detail = json.dumps({"projectId": user.project_id, "connectionKey": "ci"})
        event = {"Source": "example", "DetailType": "Refresh Requested", "Detail": detail}
        stack.emulator.clients["events"].put_events(Entries=[{"EventBusName": stack.outputs["EventBusName"], **event}])
        assert eventually(lambda: user.finds("deploy"), seconds=15) == ["ci/deploy"]


def test_the_public_routes_need_no_key_and_the_others_do(stack):
    with httpx2.Client(base_url=stack.emulator.url, headers={"Host": stack.host}, timeout=60, trust_env=False) as http:
        for path in ("/healthz", "/openapi.json", "/icons/linear.svg"):
            assert http.get(path).status_code == 200
        for path in (CONNECTORS, f"{CONNECTORS}/tools/search", "/v1/keys"):
            assert http.get(path).json()["code"] == "UNAUTHORIZED"


def session_of(stack, function):
    aws = stack.emulator.clients
    role = aws["lambda"].get_function_configuration(FunctionName=stack.ids[function])["Role"]
    given = aws["sts"].assume_role(RoleArn=role, RoleSessionName="test")["Credentials"]
    return boto3.Session(given["AccessKeyId"], given["SecretAccessKey"], given["SessionToken"])


@pytest.mark.parametrize("function", ["ListConnectors", "SearchTools"])
def test_listing_and_search_can_neither_decrypt_nor_write(stack, function):
    aws, table, bucket = stack.emulator.clients, stack.outputs["TableName"], stack.outputs["BucketName"]
    wrapped = aws["kms"].generate_data_key(KeyId=stack.ids["CredentialsKey"], KeySpec="AES_256")["CiphertextBlob"]
    session = session_of(stack, function)
    key = {"pk": {"S": "a"}, "sk": {"S": "b"}}
    session.client("dynamodb", endpoint_url=stack.emulator.url).batch_get_item(RequestItems={table: {"Keys": [key]}})
    for service, operation, request in [
        ("kms", "decrypt", {"KeyId": stack.ids["CredentialsKey"], "CiphertextBlob": wrapped}),
        ("dynamodb", "put_item", {"TableName": table, "Item": key}),
        ("s3", "put_object", {"Bucket": bucket, "Key": "indexes/a"}),
        ("s3", "get_object", {"Bucket": bucket, "Key": "results/a"}),
    ]:
        with pytest.raises(ClientError, match="AccessDenied"):
            getattr(session.client(service, endpoint_url=stack.emulator.url), operation)(**request)


def test_a_client_signs_in_refreshes_and_revokes_under_the_least_permissions(stack, user):
    def browse(function, target, cookie="", **form):
        """Past the emulator's API, which leaves `cookies` out of its events."""
        headers = {"Host": stack.host, "Cookie": cookie.partition(";")[0]}
        event = json.dumps(http_event("POST" if form else "GET", target, headers.items(), urlencode(form).encode()))
        return json.load(patient.invoke(FunctionName=stack.ids[function], Payload=event)["Payload"])

    # The gateway's own clients wait five seconds, which a cold start on a busy machine can pass.
    patient = boto3.Session("test", "test", region_name=REGION).client("lambda", endpoint_url=stack.emulator.url)
    key = user.ask("POST", "/v1/keys", {"user": "ada"})["apiKey"]
    with httpx2.Client(base_url=stack.emulator.url, headers={"Host": stack.host}, timeout=60, trust_env=False) as http:
        metadata = {"redirect_uris": [BACK], "token_endpoint_auth_method": "none"}
        client = OAuthClient(None, http.post("/oauth/register", json=metadata).json()["client_id"])
        request, (cookie,) = (
            client.request(resource=None),
            browse("Dashboard", "/dashboard/sign-in", key=key)["cookies"],
        )
        csrf = re.search(r'name="csrf" value="(\w+)"', browse("Authorize", request, cookie)["body"])[1]
        code = re.search(
            r"code=(\w+)", browse("Authorize", request, cookie, csrf=csrf, shown=BACK, answer="allow")["body"]
        )

        def post(step, **form):
            return http.post(f"/oauth/{step}", data={"client_id": client.id, **form}).raise_for_status().json()

        tokens = post("token", grant_type="authorization_code", code=code[1], code_verifier=client.verifier)
        tokens = post("token", grant_type="refresh_token", refresh_token=tokens["refresh_token"])
        bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
        assert http.get(CONNECTORS, headers=bearer).status_code == 200
        post("revoke", token=tokens["refresh_token"])
        assert http.get(CONNECTORS, headers=bearer).status_code == 401


def test_signing_in_reads_its_own_secret_and_no_other(stack):
    aws = stack.emulator.clients
    for name in OIDC_SECRET, "/toolbay/other":
        aws["ssm"].put_parameter(Name=name, Value="hidden", Type="SecureString")
    ssm = session_of(stack, "Authorize").client("ssm", endpoint_url=stack.emulator.url)
    assert ssm.get_parameter(Name=OIDC_SECRET, WithDecryption=True)["Parameter"]["Value"] == "hidden"
    with pytest.raises(ClientError, match="AccessDenied"):
        ssm.get_parameter(Name="/toolbay/other", WithDecryption=True)


def test_the_operators_model_writes_examples_that_reach_the_index(user, mail, model):
    model.script += ['["surprise my aunt"]'] * 20
    assert user.finds("aunt") == []
    user.ask("PATCH", "/v1/project", {"generateExamples": True})
    eventually(lambda: "mail/send_email" in user.finds("aunt"))


def test_an_approved_call_is_announced_and_gives_its_result(stack, user, client):
    announcements = stack.emulator.listen_to_events(stack.outputs["EventBusName"])
    client.put_rules([{"effect": "approve", "users": ["bo"]}])
    body, bo = {"connectionKey": "wiki", "toolName": "read_page"}, {"Toolbay-User": "bo"}
    call_id = user.http.post(f"{CONNECTORS}/tools/call", json=body, headers=bo).json()["callId"]
    eventually(
        lambda: any(json.loads(each)["detail"].get("callId") == call_id for each in stack.emulator.take(announcements))
    )
    assert call_id in [each["callId"] for each in client.calls()]
    client.decide_call(call_id, approve=True)
    done = user.http.get(f"/v1/calls/{call_id}", params={"wait": 20}, headers=bo).json()
    assert done["structuredContent"]["tool"] == "read_page"


def test_a_stdio_server_in_a_function_is_listed_found_and_called_with_a_listed_role(stack, user, tmp_path):
    made = deploy_example(stack.emulator, tmp_path / "build", user.project_id)
    role = {"roleArn": made["RoleArn"], "region": REGION}
    settings = {"kind": "lambda", "functionArn": made["FunctionArn"], "auth": "aws", "aws": role}
    refused = user.http.put(f"{CONNECTORS}/time", json=settings | {"aws": role | {"roleArn": f"{made['RoleArn']}2"}})
    assert (refused.status_code, "TargetRoleArns" in refused.text) == (400, True)
    user.ask("PUT", f"{CONNECTORS}/time", settings)
    assert eventually(lambda: (sync := user.ask("GET", f"{CONNECTORS}/time")["sync"])["at"] and sync)["error"] is None
    eventually(lambda: "time/convert_time" in user.finds("convert a time to another timezone"))
    arguments = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    assert "T21:00:00+09:00" in user.call("time", "convert_time", arguments=arguments)["content"][0]["text"]


def test_an_api_is_called_by_its_uploaded_document_and_by_one_in_yaml(user):
    with Api() as api:
        api.answers["/spec"] = reply(yaml.safe_dump(ORDERS).encode())
        user.ask("PUT", f"{CONNECTORS}/shop", {"kind": "openapi", "url": api.url})
        user.ask("PUT", f"{CONNECTORS}/shop/document", ORDERS)
        user.ask("PUT", f"{CONNECTORS}/live", {"kind": "openapi", "url": api.url, "documentUrl": f"{api.origin}/spec"})
        eventually(lambda: {"shop/listOrders", "live/listOrders"} <= set(user.finds("list orders")))
        assert user.call("shop", "listOrders", arguments={"page": 2})["structuredContent"]["body"] == {"ok": True}
        user.ask("DELETE", f"{CONNECTORS}/live")


def test_a_project_moves_from_a_data_folder_and_its_calls_are_audited(stack, tmp_path):
    def toolbay(*words, **variables):
        return run(stack.emulator, Path(sys.executable).with_name("toolbay"), *words, **variables)

    made = json.loads(toolbay("projects", "create", "Moved", "--stack", STACK, "--json"))
    (tmp_path / "shop.json").write_text(json.dumps(ORDERS))
    with Api() as api, Upstream(MAIL) as server, stack.at_a_url() as url:
        project = {
            "connectors": {
                "shop": {"kind": "openapi", "url": api.url, "document": "shop.json", "forwardIdentity": True},
                "mail": {"url": server.url, "groups": ["sales"]},
            },
            "rules": [{"effect": "deny", "groups": ["sales"], "risk": ["delete"]}],
            "users": {"ada": {"groups": ["sales"]}},
        }
        (tmp_path / "first.yaml").write_text(yaml.safe_dump(project))
        laptop, aws = {"TOOLBAY_DATA": str(tmp_path / "data")}, {"TOOLBAY_URL": url, "TOOLBAY_API_KEY": made["apiKey"]}
        toolbay("apply", tmp_path / "first.yaml", **laptop)
        toolbay("export", "--config", tmp_path / "toolbay.yaml", **laptop)
        toolbay("apply", tmp_path / "toolbay.yaml", **aws)
        assert toolbay("apply", tmp_path / "toolbay.yaml", "--dry-run", "--prune", **aws) == ""
        for words in ("search", "order", "email", "--as", "ada"), ("call", "shop/listOrders", "--as", "ada"):
            assert toolbay(*words, **aws) == toolbay(*words, **laptop) != ""
        (call,) = json.loads(toolbay("activity", "--tool", "shop/listOrders", "--json", **aws))["activity"]
        assert (call["user"], api.last.headers["toolbay-caller-groups"]) == ("ada", "sales")
        assert '"shop/listOrders",1,0,' in toolbay("usage", "--by", "tool", "--csv", **aws)
    lines = [json.loads(line) for line in stack.logs() if call["id"] in line]
    assert lines == [{"message": "activity", "projectId": made["projectId"], **call}]


def test_a_call_of_forty_seconds_gives_its_result(client, slow_call):
    server, first = slow_call
    assert (first.result()["code"], first.result()["status"]) == ("PENDING", "running")
    assert client.stored_call(first.result()["callId"], wait=60)["structuredContent"]["tool"] == "render"
    assert len(server.calls) == 1


def test_the_schedule_finds_a_new_tool(user):
    eventually(lambda: "wiki/archive_page" in user.finds("archive_page"))


def test_calls_to_aws_are_traced_without_their_data(user, traces):
    segments = [json.loads(trace.partition("\n")[2]) for trace in traces]
    assert "TransactWriteItems" in {segment["aws"]["operation"] for segment in segments}
    assert not any(
        "sealed" in trace or "127.0.0.1:" in trace.replace(user.http.base_url.netloc.decode(), "") for trace in traces
    )


def test_the_logs_hold_the_alarms_metric_and_no_error_or_secret(stack, user, mail):
    user.ask("DELETE", f"{CONNECTORS}/mail")
    lines = stack.logs()
    secrets = (SECRET, user.http.headers["Authorization"].removeprefix("Bearer "))
    assert [line for line in lines if any(word in line for word in (*secrets, "AccessDenied", '"ERROR"'))] == []
    (alarm,) = stack.emulator.clients["cloudwatch"].describe_alarms(AlarmNames=[stack.ids["IndexLagAlarm"]])[
        "MetricAlarms"
    ]
    emitted = next(json.loads(line) for line in lines if alarm["MetricName"] in line)
    (metrics,) = emitted["_aws"]["CloudWatchMetrics"]
    assert metrics["Namespace"] == alarm["Namespace"]
    assert [{"Name": name, "Value": emitted[name]} for name in metrics["Dimensions"][0]] == alarm["Dimensions"]
    assert stack.emulator.take(stack.outputs["DeadLettersUrl"]) == []
