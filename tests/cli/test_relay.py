"""`toolbay stdio`, driven by the official SDK's client."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters

from tests.parts import upstream_stdio
from tests.parts.serve import TOOLBAY, clean_environment
from tests.parts.upstream import tool


def talk(work, *words, mode="auto", elicit=None, **variables):
    async def run():
        command, *arguments = [*TOOLBAY, "stdio", *map(str, words)]
        server = StdioServerParameters(command=command, args=arguments, env=clean_environment(**variables))
        async with Client(server, mode=mode, elicitation_callback=elicit) as client:
            return await work(client)

    with ThreadPoolExecutor(1) as pool:  # an event loop that ends in this thread would break later Mangum calls
        return pool.submit(anyio.run, run).result()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_lists_and_calls_tools_with_no_server_running(toolbay, file, crm, tmp_path, mode):
    crm.tools = [tool("find", properties={"region": {"type": "string", "x-mcp-header": "Region"}})]
    local = {"command": sys.executable, "args": [upstream_stdio.__file__]}
    toolbay("import", file({"mcpServers": {"crm": {"url": crm.url}, "local": local}}))

    async def work(client):
        listed = [each.name for each in (await client.list_tools()).tools]
        found = await client.call_tool("crm_find", {"region": "Zürich"})
        pids = {(await client.call_tool("local_whoami")).structured_content["pid"] for _ in range(2)}
        return client.protocol_version, listed[-2:], found.structured_content["arguments"], len(pids)

    version = {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
    seen = talk(work, "--data", tmp_path / "own", mode=mode)
    assert seen == (version, ["crm_find", "local_whoami"], {"region": "Zürich"}, 1)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_of_either_age_confirms_a_call_in_its_own_window(toolbay, crm, tmp_path, mode):
    crm.tools = [tool("find", properties={"region": {"type": "string", "x-mcp-header": "Region"}})]
    toolbay("connectors", "add", "crm", crm.url)
    toolbay("rules", "add", "confirm")
    actions = ["decline", "accept"]

    async def elicit(_, params):
        assert "Zürich" in params.message
        return types.ElicitResult(action=actions.pop())

    async def work(client):
        await client.list_tools()
        return [await client.call_tool("crm_find", {"region": "Zürich"}) for _ in range(2)]

    ran, denied = talk(work, "--data", tmp_path / "own", mode=mode, elicit=elicit)
    assert (ran.structured_content["tool"], denied.content[0].text[:6], len(crm.calls)) == ("find", "DENIED", 1)


def test_an_older_clients_window_is_withdrawn_when_it_cancels_its_call(toolbay, crm, tmp_path):
    toolbay("connectors", "add", "crm", crm.url)
    toolbay("rules", "add", "confirm")
    events = {}

    async def elicit(*_):
        events["call"].cancel()
        try:
            await anyio.sleep_forever()
        finally:
            events["withdrawn"].set()

    async def work(client):
        events["withdrawn"] = anyio.Event()
        with anyio.CancelScope() as events["call"]:
            await client.call_tool("crm_find_contact", {})
        with anyio.move_on_after(10):
            await events["withdrawn"].wait()
        return events["withdrawn"].is_set()

    assert talk(work, "--data", tmp_path / "own", mode="legacy", elicit=elicit)


def test_search_mode_reaches_a_gateway_at_a_url(at_url, admin, crm):
    admin.add_server("crm", crm)

    async def work(client):
        assert all(each.name.startswith(("toolbay_", "mcpgate_")) for each in (await client.list_tools()).tools)
        found = await client.call_tool("toolbay_search", {"query": "find a contact"})
        name = found.structured_content["tools"][0]["name"]
        return await client.call_tool("toolbay_read", {"name": name, "arguments": {"name": "x"}})

    result = talk(work, "--search", TOOLBAY_URL=at_url, TOOLBAY_API_KEY=admin.key)
    assert result.structured_content == {"tool": "find_contact", "arguments": {"name": "x"}, "credential": None}


def test_agent_mode_is_the_agent_endpoint(at_url, admin, crm):
    admin.add_server("crm", crm)

    async def work(client):
        return await client.call_tool("toolbay_find", {"queries": ["find a contact"]})

    result = talk(work, "--agent", TOOLBAY_URL=at_url, TOOLBAY_API_KEY=admin.key)
    assert result.content[0].text.startswith("crm/find_contact (reads)")


def exchange(lines, program=TOOLBAY, **variables):
    text = "".join(f"{line if isinstance(line, str) else json.dumps({'jsonrpc': '2.0', **line})}\n" for line in lines)
    environment = clean_environment(**variables)
    done = subprocess.run([*program, "stdio"], input=text, capture_output=True, text=True, env=environment, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_slow_call_holds_up_no_other_and_a_cancelled_one_gets_no_answer(at_url, admin, crm):
    admin.add_server("crm", crm)
    crm.delay = 1
    call = {"method": "tools/call", "params": {"name": "crm_find_contact"}}
    cancel = {"method": "notifications/cancelled", "params": {"requestId": "gone"}}
    lines = ["not json", {"id": "slow", **call}, {"id": "gone", **call}, cancel, {"id": 7, "method": "ping"}]
    answers = exchange(lines, TOOLBAY_URL=at_url, TOOLBAY_API_KEY=admin.key)
    assert [(each["id"], "result" in each) for each in answers] == [(None, False), (7, True), ("slow", True)]


def test_a_wrong_key_is_an_error_that_the_client_can_show(at_url):
    [answer] = exchange([{"id": 1, "method": "tools/list"}], TOOLBAY_URL=at_url, TOOLBAY_API_KEY="wrong")
    assert answer["id"] == 1
    assert "key" in answer["error"]["message"]


def test_a_fault_of_the_relays_own_is_still_an_answer():
    request = {"id": 1, "method": "ping"}
    broken = "from toolbay.client import Client; Client.send = None; from toolbay_cli.main import main; main()"
    (answer,) = exchange([request], program=[sys.executable, "-c", broken], TOOLBAY_URL="http://127.0.0.1:1")
    assert (answer["id"], answer["error"]["code"]) == (1, -32603)


def test_an_older_client_that_can_be_asked_keeps_its_trace(toolbay, crm, tmp_path):
    toolbay("connectors", "add", "crm", crm.url)
    meta = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01"}

    async def elicit(*_):
        raise AssertionError("nothing asks")

    async def work(client):
        await client.call_tool("crm_find_contact", {}, meta=meta)

    talk(work, "--data", tmp_path / "own", mode="legacy", elicit=elicit)
    assert toolbay("activity", "--json").json["activity"][0]["traceId"] == "a" * 32
