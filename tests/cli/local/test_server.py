"""`toolbay serve`, as a process."""

import itertools
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest

from tests.parts import upstream_stdio
from tests.parts.gateway import eventually
from tests.parts.serve import Serve
from tests.parts.upstream import Upstream, tool
from toolbay.domain.errors import Unavailable
from toolbay.services.identity.projects import create_project
from toolbay_cli.local.folder import open_folder

TOOLS_LIST = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("serve") / "data", refresh_minutes=0.01) as running:
        yield running


@pytest.fixture
def own(tmp_path):
    """On the folder that the `toolbay` fixture uses, for a test to end."""
    with Serve(tmp_path / "own") as running:
        yield running


def new_project(served):
    with open_folder(served.data, semantic="off") as folder:
        return create_project(folder.gateway.records, "test").text


def names(client, query):
    return [hit["name"] for hit in client.search(query, limit=100)["tools"]]


def is_running(pid):
    found = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False)
    return found.stdout.strip()[:1] not in ("", "Z")


def test_it_prints_a_link_that_signs_in_once_and_no_api_key(served):
    assert served.api_key not in served.output
    with httpx2.Client(follow_redirects=True) as browser:
        assert "Continue as admin" in browser.get(served.sign_in_link).text
        address, token = served.sign_in_link.split("?token=")
        signed_in = browser.post(address, data={"token": token}, headers={"Origin": served.url})
        assert (signed_in.status_code, "Sign out" in signed_in.text) == (200, True)
        assert browser.get(served.sign_in_link).status_code == 401


@pytest.mark.parametrize(("host", "status"), [("localhost:1", 200), ("[::1]", 200), ("evil.example", 403), ("[", 403)])
def test_on_loopback_it_answers_only_to_its_own_names(served, host, status):
    assert httpx2.get(f"{served.url}/healthz", headers={"Host": host}).status_code == status


def test_a_port_in_use_is_named(toolbay, served):
    assert f"port {served.port}: Address already in use" in toolbay("serve", "--port", served.port, code=1).err


def test_a_command_on_its_folder_shows_at_once_and_links_to_it(toolbay, served, crm):
    toolbay("connectors", "add", "crm", crm.url, "--data", served.data)
    assert names(served.client, "find") == ["crm/find_contact"]
    assert toolbay("users", "link", "member", "--data", served.data).out.startswith(f"{served.url}/dashboard/")
    toolbay("connectors", "remove", "crm", "--data", served.data)
    assert names(served.client, "find") == []


def test_the_schedule_finds_a_new_tool_unasked(served, crm):
    client = served.client_for(new_project(served))
    client.put_connector("crm", url=crm.url)
    eventually(lambda: names(client, "find"))
    crm.tools = [tool("merge_contacts")]
    assert eventually(lambda: names(client, "merge")) == ["crm/merge_contacts"]


def test_users_and_projects_stay_apart_under_concurrent_requests(served):
    people = {}
    with Upstream() as server:
        for project in "ab":
            key = new_project(served)
            admin = served.client_for(key)
            admin.put_connector("crm", url=server.url, auth="headers")
            people[f"{project}1"] = served.client_for(admin.create_key("one")["apiKey"])
            people[f"{project}2"] = served.client_for(key, user="two")
        for name, client in people.items():
            server.tools_for[name] = [tool("search", f"Search of {name}."), tool(f"search_{name}")]
            client.add_account("crm", name, {"Authorization": f"Bearer {name}"})
        eventually(lambda: all(names(client, "search") for client in people.values()))

        def seen_by(name):
            client = people[name]
            found = {hit["toolName"]: hit["description"] for hit in client.search("search")["tools"]}
            [account] = next(each["accounts"] for each in client.connectors() if each["id"] == "crm")
            listed = client.send("POST", "/mcp", TOOLS_LIST, {"Accept": "application/json"}).json()["result"]["tools"]
            own_tools = [each["name"] for each in listed if each["name"].startswith("crm_search_")]
            return found, account["label"], own_tools, client.call("crm/search")["structuredContent"]["credential"]

        with ThreadPoolExecutor(16) as pool:
            turns = [*people] * 20
            for name, seen in zip(turns, pool.map(seen_by, turns), strict=True):
                tools = {"search": f"Search of {name}.", f"search_{name}": ""}
                assert seen == (tools, name, [f"crm_search_{name}"], name)


def test_slow_calls_delay_nobody(served, crm):
    client = served.client_for(new_project(served))
    with Upstream([tool("wait")]) as slow, ThreadPoolExecutor(48) as pool:
        client.put_connector("slow", url=slow.url)
        client.put_connector("crm", url=crm.url)
        eventually(lambda: client.search()["total"] == 2)
        slow.hang = True
        calls = [pool.submit(client.call, "slow/wait") for _ in range(48)]
        eventually(lambda: slow.methods.count("tools/call") == 48)
        try:
            assert names(client, "find") == ["crm/find_contact"]
            assert client.call("crm/find_contact")["ok"]
            assert not any(call.done() for call in calls)
        finally:
            slow.hang = False
        assert all(call.result()["ok"] for call in calls)


def test_acknowledged_writes_survive_kill_9_and_queued_work_resumes(own, crm):
    crm.hang = True
    own.client.put_connector("crm", url=crm.url)
    eventually(lambda: crm.requests)
    acknowledged = []

    def write(writer):
        with suppress(Unavailable):
            for key in (f"w{writer}-{number}" for number in itertools.count()):
                own.client.put_connector(key)
                own.client.put_snapshot(key, [tool("written")])
                acknowledged.append(key)

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, writer) for writer in range(4)]
        eventually(lambda: len(acknowledged) >= 20)
        own.kill()
    assert [writer.result() for writer in writers] == [None] * 4
    crm.hang = False
    own.start()
    eventually(lambda: names(own.client, "find") == ["crm/find_contact"], seconds=10)
    assert all(own.client.tool(f"{key}/written") for key in acknowledged)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_a_stdio_server_is_kept_between_calls_and_ends_quietly_with_the_gateway(toolbay, own, file, crm, ending):
    stubborn = {
        "command": sys.executable,
        "args": [upstream_stdio.__file__, *["stubborn"] * (ending == signal.SIGKILL)],
    }
    toolbay("import", file({"mcpServers": {"local": stubborn}}))
    [pid] = {own.client.call("local/whoami")["structuredContent"]["pid"] for _ in range(3)}
    crm.hang = True
    own.client.put_connector("crm", url=crm.url)
    eventually(lambda: crm.requests)
    assert is_running(pid)
    own.process.send_signal(ending)
    own.process.wait(10)
    eventually(lambda: not is_running(pid))
    assert "Traceback" not in own.output
