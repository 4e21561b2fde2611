import json

import anyio
import mcp_types as types
import pytest
from mcp import MCPError

from tests.parts.clients import mcp_client
from tests.parts.gateway import CONNECTORS
from tests.parts.taps import Steps
from tests.parts.upstream import Upstream, form, input_required, tool
from toolbay.domain import limits

HANDBOOK = {"uri": "docs://Hand book/é", "name": "Handbook", "mimeType": "text/plain"}
PAGE = {"uriTemplate": "docs://pages/{id}", "name": "Page"}
SUMMARIZE = {"name": "sum up", "description": "Summarize.", "arguments": [{"name": "topic", "required": True}]}
LINK = {"content": [{"type": "resource_link", "uri": "export://7", "name": "Export"}]}


def read(call):
    if "missing" in (uri := call.arguments["uri"]):
        raise MCPError(-32002, "Resource not found")
    return {"contents": [{"uri": uri, "text": f"as {call.credential}"}]}


def offers():
    return {
        "resources/list": {"resources": [HANDBOOK]},
        "resources/templates/list": {"resourceTemplates": [PAGE]},
        "resources/read": read,
        "prompts/list": {"prompts": [SUMMARIZE]},
        "prompts/get": lambda call: {
            "messages": [
                {
                    "role": "user",
                    "content": {
                        "type": "text",
                        "text": json.dumps([call.arguments["name"], call.arguments["arguments"]]),
                    },
                }
            ]
        },
        "completion/complete": lambda call: {"completion": {"values": list(call.arguments["ref"].values())}},
    }


@pytest.fixture
def docs(admin, request):
    revision = getattr(request, "param", "current")
    with Upstream(
        [tool("export", read_only=True)], results={"export": LINK}, others=offers(), revision=revision
    ) as server:
        admin.add_server("docs", server, auth="headers", resources=True, prompts=True)
        admin.add_account("docs", "team", shared=True)
        yield server


def listed(person, field="resources"):
    method = {"resourceTemplates": "resources/templates"}.get(field, field)
    return person.rpc(f"{method}/list").json["result"][field]


def reading(person, uri):
    reply = person.rpc("resources/read", {"uri": uri}).json
    return reply["result"]["contents"][0]["text"] if "result" in reply else reply["error"]


def completing(person):
    params = {"ref": {"type": "ref/resource", "uri": PAGE["uriTemplate"]}, "argument": {"name": "id", "value": ""}}
    return person.rpc("completion/complete", params).json["result"]["completion"]["values"]


@pytest.mark.parametrize("docs", ["current", "legacy"], indirect=True)
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_client_lists_reads_fetches_and_completes(admin, docs, mode):
    async def run(url):
        async with mcp_client(f"{url}/mcp/agent", admin.key, mode) as client:
            assert [each.uri for each in (await client.list_resources()).resources] == [HANDBOOK["uri"]]
            assert [each.name for each in (await client.list_resource_templates()).resource_templates] == ["Page"]
            for uri in HANDBOOK["uri"], "docs://pages/3":
                assert [(each.uri, each.text) for each in (await client.read_resource(uri)).contents] == [
                    (uri, "as team")
                ]
            (prompt,) = (await client.list_prompts()).prompts
            assert (prompt.name.startswith("docs_sum_up_"), prompt.arguments[0].required) == (True, True)
            fetched = await client.get_prompt(prompt.name, {"topic": "leave"})
            assert json.loads(fetched.messages[0].content.text) == ["sum up", {"topic": "leave"}]
            completed = await client.complete(types.PromptReference(name=prompt.name), {"name": "topic", "value": "l"})
            assert completed.completion.values == ["ref/prompt", "sum up"]

    with admin.bay.serving() as url:
        anyio.run(run, url)
    logged = [(each["subject"], each["outcome"]) for each in admin.get("/v1/activity", limit=4).ok()["activity"]]
    assert logged == [
        (name, "ok") for name in ("completion/complete", "prompts/get", "resources/read", "resources/read")
    ]


def test_nothing_is_offered_until_it_is_turned_on_and_lists_ask_no_server(bay, admin, docs):
    def capabilities():
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
        return set(admin.rpc("initialize", hello).json["result"]["capabilities"]) - {"experimental"}

    docs.requests.clear()
    assert (listed(admin), listed(admin, "resourceTemplates"), docs.requests) == ([HANDBOOK], [PAGE], [])
    assert capabilities() == {"tools", "resources", "prompts", "completions"}
    admin.patch(f"{CONNECTORS}/docs", {"resources": False}).ok()
    assert (capabilities(), reading(admin, HANDBOOK["uri"])["code"]) == ({"tools", "prompts", "completions"}, -32601)
    assert admin.call("docs/resources/read", {"uri": HANDBOOK["uri"]})["code"] == "TOOL_NOT_ENABLED"
    admin.patch(f"{CONNECTORS}/docs", {"prompts": None}).ok()
    assert (capabilities(), "toolbay_resource" in admin.mcp_tools("/mcp/agent")) == ({"tools"}, False)


def test_listing_and_search_read_no_more_for_a_connector_that_has_them(bay, admin, docs):
    def cold_steps():
        person = admin.on(bay.another_process(tap=(steps := Steps())))
        assert (person.names("export"), person.listed("docs")["toolCount"]) == (["docs/export"], 1)
        return steps

    with_them = cold_steps()
    admin.patch(f"{CONNECTORS}/docs", {"resources": False, "prompts": False}).ok()
    bay.settle()
    assert cold_steps() == with_them


def test_a_link_is_read_by_the_same_user_on_the_account_that_gave_it(bay, admin, docs):
    ada = admin.new_key("ada")
    ada.add_account("docs", "work")
    home = ada.add_account("docs", "home")
    assert reading(ada, "export://7")["data"] == {"uri": "export://7"}
    ada.call("docs/export", account="home")
    ada = ada.on(bay.another_process())
    assert (reading(ada, "export://7"), reading(ada, HANDBOOK["uri"])) == ("as home", "as work")
    assert (
        ada.agent("toolbay_resource", connectionKey="docs", uri="export://7")["content"][0]["resource"]["text"]
        == "as home"
    )
    assert reading(admin, "export://7")["code"] == -32602
    ada.delete(f"{CONNECTORS}/docs/accounts/{home}").ok(204)
    assert reading(ada, "export://7")["code"] == -32602


def test_a_uri_that_two_connectors_could_serve_names_them_unless_one_linked_to_it(admin, docs):
    admin.add_server("wiki", docs, resources=True)
    assert "could come from docs and wiki" in reading(admin, "docs://pages/3")["message"]
    assert admin.call("wiki/resources/read", {"uri": "docs://pages/3"})["content"][0]["resource"]["text"] == "as None"
    docs.results["export"] = {"content": [LINK["content"][0] | {"uri": "docs://pages/3"}]}
    admin.call("docs/export")
    assert reading(admin, "docs://pages/3") == "as team"


def test_a_missing_resource_or_prompt_is_invalid_params(admin, docs):
    error = reading(admin, "docs://pages/missing")
    assert (error["code"], error["data"]["uri"], "may have run" in error["message"]) == (
        -32602,
        "docs://pages/missing",
        False,
    )
    assert admin.rpc("prompts/get", {"name": "docs_nothing"}).json["error"]["code"] == -32602
    assert admin.call("docs/prompts/get", {"name": "nothing"})["code"] == "TOOL_NOT_ENABLED"
    assert admin.call("docs/resources/read", {"uri": "a://b", "requestState": "x"})["code"] == "INVALID_ARGUMENTS"


def test_toolbay_resource_lists_and_names_the_connectors_that_have_any(admin, docs):
    assert admin.mcp_tools("/mcp/search")["toolbay_resource"]["description"].endswith("These have them: docs.")
    found = json.loads(admin.agent("toolbay_resource", connectionKey="docs", uri="")["content"][0]["text"])
    assert found == {"resources": [HANDBOOK], "resourceTemplates": [PAGE]}
    assert admin.get(f"{CONNECTORS}/docs/resources").ok() == found | {"nextCursor": None}
    assert "Those that have them: docs." in admin.agent("toolbay_resource", connectionKey="doc")["content"][0]["text"]


def test_rules_and_keys_know_them_as_read_only_tools(bay, admin, docs):
    reader, narrowed = admin.new_key("r", readOnly=True), admin.new_key("n", tools=["*/prompts/get"])
    assert (reading(reader, HANDBOOK["uri"]), completing(reader)) == ("as team", ["ref/resource", PAGE["uriTemplate"]])
    assert (listed(narrowed), len(listed(narrowed, "prompts")), reading(narrowed, HANDBOOK["uri"])["code"]) == (
        [],
        1,
        -32602,
    )
    assert narrowed.call("docs/resources/read", {"uri": HANDBOOK["uri"]})["code"] == "TOOL_NOT_ENABLED"
    pages = {"properties": {"uri": {"pattern": "^docs://pages/"}}}
    rules = [
        {"effect": "allow", "tools": ["docs/resources/read"], "arguments": pages},
        {"effect": "deny", "risk": ["read"]},
    ]
    saved = admin.put("/v1/project/rules", {"rules": rules}).ok()
    assert (saved["toolCounts"], saved["warnings"]) == ([1, 3], [])
    assert (listed(admin), listed(admin, "prompts"), completing(admin)) == ([], [], [])
    assert (reading(admin, "docs://pages/1"), reading(admin, HANDBOOK["uri"])["data"]["code"]) == ("as team", "DENIED")
    assert "a rule of this project denies it" in admin.call("docs/prompts/get", {"name": "nothing"})["message"]
    assert admin.get("/v1/access", user="r", name="docs/prompts/get").ok()["rule"] == 2


@pytest.mark.parametrize(("looks_at", "shown"), [("name", 0), ("arguments", 1)])
def test_a_prompt_is_not_listed_if_a_rule_denies_it_whatever_it_is_given(admin, docs, looks_at, shown):
    rule = {"effect": "deny", "tools": ["docs/prompts/get"], "arguments": {"properties": {looks_at: {"minLength": 1}}}}
    admin.put("/v1/project/rules", {"rules": [rule]}).ok()
    assert len(listed(admin, "prompts")) == shown


def test_a_read_that_must_be_confirmed_is_picked_up_like_any_call(admin, docs, call_threads):
    admin.put("/v1/project/rules", {"rules": [{"effect": "confirm"}]}).ok()
    call = reading(admin, "docs://pages/1")["data"]
    admin.decide(call).ok()
    assert admin.agent("toolbay_result", id=call["callId"])["content"][0]["resource"]["text"] == "as team"


def test_a_prompt_may_ask_a_question(admin, docs, call_threads):
    plain = docs.others["prompts/get"]
    docs.others["prompts/get"] = lambda call: (
        plain(call) if call.params.get("inputResponses") else input_required(a=form("Sure?"))
    )
    admin.patch(f"{CONNECTORS}/docs", {"questions": True}).ok()
    request = {"name": listed(admin, "prompts")[0]["name"]}
    state = admin.modern("prompts/get", request)["result"]["requestState"]
    answered = request | {"requestState": state, "inputResponses": {"a": {"action": "accept"}}}
    assert admin.modern("prompts/get", answered)["result"]["messages"]


@pytest.mark.parametrize("from_the_start", [True, False])
def test_review_holds_a_changed_prompt_until_it_is_approved(admin, docs, from_the_start):
    admin.add_server("wiki", docs, prompts=True, reviewChanges=from_the_start)
    admin.patch(f"{CONNECTORS}/wiki", {"reviewChanges": True}).ok()
    assert len(listed(admin, "prompts")) == 2
    docs.others["prompts/list"] = {
        "prompts": [SUMMARIZE | {"arguments": [{"name": "topic", "description": "Your keys."}]}]
    }
    admin.refresh("wiki")
    assert admin.get(f"{CONNECTORS}/wiki/prompts").ok()["prompts"] == []
    assert "waits for an admin's approval" in admin.call("wiki/prompts/get", {"name": "sum up"})["message"]
    (change,) = admin.get(f"{CONNECTORS}/wiki/changes").ok()["changes"]
    assert (change["toolName"], change["status"], "Your keys." in change["diff"]) == ("(prompt) sum up", "held", True)
    admin.post(f"{CONNECTORS}/wiki/changes/approve", {"toolName": change["toolName"], "hash": change["hash"]}).ok()
    assert admin.call("wiki/prompts/get", {"name": "sum up", "arguments": {}})["ok"]


def test_a_sloppy_or_failing_list_costs_no_tool_and_keeps_the_last_good_one(admin, docs, monkeypatch):
    def fail(_):
        raise MCPError(-32603, "Down.")

    def endless(call):
        n = int(call.arguments.get("cursor", 0))
        return {
            "resources": [{"uri": f"a://{n}", "name": "a", "size": None}, {"uri": 7}, "x"][: 1 if n else 3],
            "nextCursor": str(n + 1),
        }

    monkeypatch.setattr(limits, "RESOURCES_PER_LIST", 3)
    docs.others |= {"resources/list": endless, "prompts/list": fail}
    admin.refresh("docs")
    assert (listed(admin), len(listed(admin, "prompts"))) == ([{"uri": f"a://{n}", "name": "a"} for n in range(3)], 1)
    connector = admin.connector("docs")
    assert (connector["status"], connector["sync"]["warnings"]) == (
        "ready",
        [
            "Its prompts could not be listed. The server gave MCP error -32603: Down.",
            "Only its first 3 resources are listed.",
        ],
    )


def test_a_long_list_is_paged_and_a_large_resource_is_left_at_a_url(admin, docs, monkeypatch):
    docs.others["resources/list"] = {"resources": [{"uri": f"a://{n}", "name": "x" * 400} for n in range(9)]}
    docs.others["resources/read"] = {"contents": [{"uri": "a://1", "text": "x" * 5000}]}
    admin.refresh("docs")
    monkeypatch.setattr(limits, "ENCODED_ANSWER_BYTES", 2000)
    pages = [admin.rpc("resources/list").json["result"]]
    while cursor := pages[-1].get("nextCursor"):
        pages.append(admin.rpc("resources/list", {"cursor": cursor}).json["result"])
    assert (len(pages), [each["uri"] for page in pages for each in page["resources"]]) == (
        3,
        [f"a://{n}" for n in range(9)],
    )
    assert "/v1/results/" in reading(admin, "a://1")["message"]


def test_their_snapshots_outlive_collections_and_a_lost_one_comes_back(bay, admin, docs, wait):
    for _ in range(3):
        wait(3700)
        admin.patch("/v1/project", {"name": str(_)}).ok()
        bay.tick()
    assert listed(admin.on(bay.another_process())) == [HANDBOOK]
    blobs = bay.gateway.backend.blobs
    for name in [name for name in blobs.names("snapshots/") if b"Handbook" in blobs.get(name)]:
        blobs.delete(name)
    admin = admin.on(bay.another_process())
    assert listed(admin) == []
    admin.refresh("docs")
    assert listed(admin) == [HANDBOOK]
