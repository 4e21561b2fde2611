"""A hung server holds only its own share of `serve` and `toolbay stdio`, and cancelled calls hold nothing."""

import json
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import pytest

from tests.cli.local.test_server import is_running, names, new_project
from tests.parts import hanging_stdio
from tests.parts.gateway import CALL, eventually
from tests.parts.hanging import Hanging
from tests.parts.serve import TOOLBAY, Serve, clean_environment
from toolbay.upstream.bulkhead import CALLS_PER_CONNECTOR

WAIT = {"method": "tools/call", "params": {"name": "slow_wait"}}
ROUTES = {
    "rest": (CALL, {"connectionKey": "slow", "toolName": "wait"}),
    "mcp": ("/mcp", {"jsonrpc": "2.0", "id": 1, **WAIT}),
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("serve") / "data") as running:
        yield running


class Project:
    def __init__(self, served, stack):
        self.served, self.key, self._stack = served, new_project(served), stack
        self.client = served.client_for(self.key)

    def add(self, key, **options):
        server = self._stack.enter_context(Hanging(**options))
        self.client.put_connector(key, url=server.url)
        eventually(lambda: f"{key}/wait" in names(self.client, "wait"))
        return server

    def begin(self, path, body, key=None):
        """Sends a request, and gives its connection without waiting for the answer."""
        connection = self._stack.enter_context(closing(HTTPConnection("127.0.0.1", self.served.port, timeout=30)))
        headers = {"Authorization": f"Bearer {key or self.key}", "Content-Type": "application/json"}
        connection.request("POST", path, json.dumps(body).encode(), headers | {"Accept": "application/json"})
        return connection

    def ask(self, method, **params):
        message = {"jsonrpc": "2.0", "id": "asked", "method": method, "params": params}
        return json.load(self.begin("/mcp", message).getresponse())["result"]

    def cancel(self, request_id, key=None):
        assert self.begin("/mcp", cancelling(request_id), key).getresponse().status == 202

    def outcomes(self):
        return [each["outcome"] for each in self.client.activity() if each.get("subject") == "wait"]


@pytest.fixture
def project(served):
    with ExitStack() as stack:
        yield Project(served, stack)


def cancelling(request_id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request_id}}


@contextmanager
def stdio(*words, **variables):
    """Gives functions that write a message to `toolbay stdio`, and read one from it."""
    command, pipe = [*TOOLBAY, "stdio", *map(str, words)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=clean_environment(**variables)) as process:

        def send(message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        try:
            yield send, lambda: json.loads(process.stdout.readline())
        finally:
            process.terminate()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("revision", ["current", "legacy", "sse"])
def test_a_call_whose_client_leaves_is_cancelled_at_its_server_and_logged(project, route, revision):
    slow = project.add("slow", revision=revision)
    connection = project.begin(*ROUTES[route])
    eventually(lambda: slow.waiting)
    connection.close()
    eventually(lambda: slow.cancelled)
    assert eventually(project.outcomes) == ["CANCELLED"]
    assert project.client.call("slow/find")["ok"]


def test_hung_servers_at_their_limit_refuse_more_and_delay_nobody(project):
    hung = {key: project.add(key) for key in ("slow", "slower")}
    project.add("crm")
    connections = [
        project.begin("/mcp", {"jsonrpc": "2.0", "id": number, **WAIT, "params": {"name": f"{key}_wait"}})
        for key in hung
        for number in range(CALLS_PER_CONNECTOR)
    ]
    eventually(lambda: all(server.waiting == CALLS_PER_CONNECTOR for server in hung.values()), 40)

    refused = project.client.call("slow/wait")
    assert (refused["code"], "was not sent" in refused["message"]) == ("MCP_ERROR", True)
    assert hung["slow"].methods.count("tools/call") == CALLS_PER_CONNECTOR
    assert project.ask("ping") == {}
    assert project.ask("tools/call", name="toolbay_search", arguments={"query": "find"})["structuredContent"]["tools"]
    assert project.ask("tools/call", name="crm_find")["structuredContent"]["tool"] == "find"
    assert project.client.call("crm/find")["ok"]

    for connection in connections:
        connection.close()
    eventually(lambda: not any(server.waiting or server.connections for server in hung.values()))
    assert project.client.call("slow/find")["ok"]


def test_a_notification_cancels_only_a_call_of_its_own_key(project):
    slow = project.add("slow")
    others_key = project.client.create_key("admin")["apiKey"]
    connection = project.begin(*ROUTES["mcp"])
    eventually(lambda: slow.waiting)
    project.cancel(1, others_key)
    project.cancel("1")
    assert project.client.call("slow/find")["ok"]
    assert (slow.cancelled, project.outcomes()) == (0, [])
    project.cancel(1)
    assert "cancelled. The call may have run" in json.load(connection.getresponse())["result"]["content"][0]["text"]
    eventually(lambda: slow.cancelled)


def test_a_notification_cancels_nothing_when_two_clients_of_a_key_used_its_id(project):
    slow = project.add("slow")
    first, _second = project.begin(*ROUTES["mcp"]), project.begin(*ROUTES["mcp"])
    eventually(lambda: slow.waiting == 2)
    first.close()
    eventually(lambda: slow.cancelled and project.outcomes())
    project.cancel(1)
    assert project.client.call("slow/find")["ok"]
    assert (slow.waiting, project.outcomes()) == (1, ["CANCELLED"])


@pytest.mark.parametrize("place", ["folder", "url"])
def test_stdio_answers_beside_hung_calls_and_cancels_them_at_their_server(project, served, place):
    slow, count = project.add("slow"), 110  # more than anyio has threads, and httpx connections
    where = {"TOOLBAY_URL": served.url} if place == "url" else {"TOOLBAY_DATA": str(served.data)}
    with stdio(TOOLBAY_API_KEY=project.key, **where) as (send, receive):
        for number in range(count):
            send({"id": number, **WAIT})
        eventually(lambda: slow.waiting == count, 40)
        send({"id": "beside", **WAIT, "params": {"name": "slow_find"}})
        assert receive()["result"]["structuredContent"]["tool"] == "find"
        for number in range(count):
            send(cancelling(number))
        eventually(lambda: project.outcomes() == ["CANCELLED"] * count and not slow.waiting, pause=0.2)
        send({"id": "after", "method": "ping"})
        assert receive()["id"] == "after"


class Command:
    """A stdio connector `slow`, which the command line imports."""

    def __init__(self, toolbay, file, tmp_path):
        self._toolbay, self._file, self._log = toolbay, file, tmp_path / "messages"
        self._log.touch()

    def save(self, *, hangs_on, **environment):
        arguments = ["-I", hanging_stdio.__file__, str(self._log), hangs_on]
        entry = {"command": sys.executable, "args": arguments, "env": environment}
        self._toolbay("import", self._file({"mcpServers": {"slow": entry}}))

    def got(self, method):
        messages = map(json.loads, self._log.read_text().splitlines())
        return [message for message in messages if message["method"] == method]


@pytest.fixture
def command(toolbay, file, tmp_path):
    return Command(toolbay, file, tmp_path)


def test_a_process_is_told_of_a_cancelled_call_and_is_ended_with_its_connector(toolbay, command):
    command.save(hangs_on="tools/call")
    with stdio("--data", "own") as (send, receive):
        send({"id": 1, **WAIT})
        [call] = eventually(lambda: command.got("tools/call"))
        send(cancelling(1))
        [notice] = eventually(lambda: command.got("notifications/cancelled"))
        assert notice["params"]["requestId"] == call["id"]

        send({"id": 2, **WAIT})
        eventually(lambda: len(command.got("tools/call")) == 2)
        assert is_running(call["pid"])
        toolbay("connectors", "remove", "slow")
        assert "may have run" in receive()["result"]["content"][0]["text"]
        eventually(lambda: not is_running(call["pid"]))


def test_serve_ends_a_process_when_a_command_replaces_or_deletes_its_connector(toolbay, command, tmp_path):
    def process():
        assert served.client.call("slow/wait")["ok"]
        return command.got("tools/call")[-1]["pid"]

    with Serve(tmp_path / "own") as served:
        command.save(hangs_on="nothing", TOKEN="old")
        first = process()
        command.save(hangs_on="nothing", TOKEN="new")
        eventually(lambda: not is_running(first))
        second = process()
        toolbay("connectors", "remove", "slow")
        eventually(lambda: not is_running(second))
