"""A gateway under test: the real handlers on either back end, with queues that move when the test says so.

def test_something(bay):                  # embedded; `any_bay` runs the test on the AWS emulator too
    admin = bay.new_project()
    admin.add_catalog("crm", [tool("search")])        # or add_server(key, upstream, auth="headers")
    admin.search("search")["tools"]                   # helpers return JSON and assert success
    admin.get("/v1/project").status                   # get, put, post, patch and delete return a Reply
    with bay.serving() as url: ...                    # real HTTP, with the queues moving by themselves
"""

import json
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import urlencode

import pytest

from tests.parts.taps import tapped
from toolbay.services.identity.projects import create_project
from toolbay.settings import Settings
from toolbay.wiring import embedded_backend, make_gateway, open_database
from toolbay_cli.local import server
from toolbay_cli.local.call_threads import running_calls
from toolbay_cli.local.router import Router, deliver, invoke

CONNECTORS = "/v1/mcp-connectors"
SEARCH = f"{CONNECTORS}/tools/search"
CALL = f"{CONNECTORS}/tools/call"
SITE = "http://127.0.0.1:8740"
QUEUES = "refresh", "build", "examples", "calls"


@pytest.fixture
def bay(tmp_path):
    with embedded_bay(tmp_path / "data") as made:
        yield made


@pytest.fixture
def aws_bay(emulator):
    resources = emulator.provision()
    with closing(Bay(resources.backend, resources.take, table=resources.name)) as made:
        made.resources = resources
        yield made


@pytest.fixture(params=["bay", "aws_bay"], ids=["embedded", "aws"])
def any_bay(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def admin(bay):
    return bay.new_project()


@pytest.fixture
def call_threads(bay):
    """Stored calls start by themselves, as under `toolbay serve`."""
    with running_calls(bay.gateway):
        yield
        bay.gateway.stopping.set()


@pytest.fixture
def wait(monkeypatch):
    """`wait(seconds)` moves the wall clock on."""

    def move_on(seconds):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + seconds)

    return move_on


@contextmanager
def embedded_bay(folder, **settings):
    with closing(open_database(folder)) as database:

        def take(queue):
            with database.transaction(durable=False) as connection:
                rows = connection.execute("DELETE FROM messages WHERE queue = ? RETURNING id, body", (queue,))
                return [body for _, body in sorted(rows.fetchall())]

        with closing(Bay(embedded_backend(folder, database), take, **settings)) as made:
            yield made


class Bay:
    """`take(queue)` empties a queue and gives its messages."""

    def __init__(self, backend, take, **settings):
        self.take = take
        self.settings = Settings(**{"upstream_reach": "loopback", "semantic": "off", **settings})
        self.gateway = make_gateway(self.settings, backend)
        self._others = []

    def another_process(self, tap=None, **settings):
        """A gateway on the same store that shares no memory with this one, like another Lambda."""
        backend = self.gateway.backend if tap is None else tapped(self.gateway.backend, tap)
        other = Bay(backend, self.take, **self.settings.model_dump() | settings)
        self._others.append(other)
        return other

    def new_project(self, name="test"):
        token = create_project(self.gateway.records, name)
        return Person(self, token.project_id, token.text)

    def deliver(self, queue, body):
        """Says whether the job failed."""
        return deliver(self.gateway, queue, "message", body)

    def settle(self, queues=QUEUES):
        """Runs jobs until there are none."""
        while jobs := [(queue, body) for queue in queues for body in self.take(queue)]:
            for queue, body in jobs:
                assert not self.deliver(queue, body), f"{body} failed"

    def tick(self):
        invoke("schedule_refresh", {"detail-type": "Scheduled Event", "detail": {}}, self.gateway)
        self.settle()

    @contextmanager
    def serving(self, wrap=lambda application: application, queues=QUEUES):
        stopped = threading.Event()

        def work():
            while not stopped.wait(0.02):
                self.settle(queues)

        with server.listen("127.0.0.1", 0) as listener, server.http_server(self.gateway, "127.0.0.1") as http:
            http.config.app = wrap(http.config.app)
            threads = [threading.Thread(target=work), threading.Thread(target=http.run, args=([listener],))]
            for thread in threads:
                thread.start()
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                stopped.set()
                http.should_exit = True
                for thread in threads:
                    thread.join()

    def close(self):
        for each in [self.gateway, *self._others]:
            each.close()


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict
    body: bytes

    @cached_property
    def json(self):
        return json.loads(self.body)

    def ok(self, status=200):
        assert self.status == status, self.body
        return self.json if self.body else None

    def error(self, status):
        """The message of the contract's error."""
        assert self.ok(status).keys() == {"code", "message", "operationId"}
        return self.json["message"]


@dataclass(frozen=True)
class Person:
    bay: Bay
    project_id: str
    key: str | None
    acting_as: str | None = None
    key_id: str | None = None

    @property
    def headers(self):
        given = {"Authorization": self.key and f"Bearer {self.key}", "Toolbay-User": self.acting_as}
        return {name: value for name, value in given.items() if value}

    def send(self, method, path, body=None, headers=None, **query):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        all_headers = {"Host": SITE.removeprefix("http://"), **self.headers, **(headers or {})}
        target = f"{path}?{urlencode(query)}" if query else path
        status, reply_headers, reply = Router(self.bay.gateway).handle(method, target, all_headers.items(), data)
        return Reply(status, {name.lower(): value for name, value in reply_headers}, reply)

    def get(self, path, **query):
        return self.send("GET", path, **query)

    def put(self, path, body=None, **query):
        return self.send("PUT", path, body, **query)

    def post(self, path, body=None, **query):
        return self.send("POST", path, body, **query)

    def patch(self, path, body=None, **query):
        return self.send("PATCH", path, body, **query)

    def delete(self, path, **query):
        return self.send("DELETE", path, **query)

    def new_key(self, user, **fields):
        made = self.post("/v1/keys", {"user": user, **fields}).ok(201)
        return Person(self.bay, self.project_id, made["apiKey"], key_id=made["id"])

    def on(self, bay):
        return replace(self, bay=bay)

    def add_catalog(self, key, tools, **settings):
        self.put(f"{CONNECTORS}/{key}", settings).ok()
        self.upload(key, tools)

    def upload(self, key, tools):
        self.put(f"{CONNECTORS}/{key}/snapshot", {"tools": tools}).ok()
        self.bay.settle()

    def add_server(self, key, upstream, **settings):
        self.put(f"{CONNECTORS}/{key}", {"url": upstream.url, **settings}).ok()
        self.bay.settle()

    def add_account(self, key, label, token=None, **fields):
        """Gives its id. Its bearer token is its label, unless one is given."""
        body = {"label": label, "headers": {"Authorization": f"Bearer {token or label}"}, **fields}
        made = self.post(f"{CONNECTORS}/{key}/accounts", body).ok(201)
        self.bay.settle()
        return made["id"]

    def refresh(self, key):
        self.post(f"{CONNECTORS}/{key}/refresh").ok(202)
        self.bay.settle()

    def connector(self, key):
        return self.get(f"{CONNECTORS}/{key}").ok()

    def listed(self, key):
        return next(each for each in self.get(CONNECTORS).ok()["connectors"] if each["id"] == key)

    def search(self, query="", **parameters):
        return self.get(SEARCH, query=query, **parameters).ok()

    def names(self, query="", **parameters):
        return [hit["name"] for hit in self.search(query, **{"limit": 100, **parameters})["tools"]]

    def call(self, name, arguments=None, **fields):
        key, tool_name = name.split("/", 1)
        return self.post(CALL, {"connectionKey": key, "toolName": tool_name, "arguments": arguments, **fields}).ok()

    def rpc(self, method, params=None, path="/mcp", headers=None):
        """One JSON-RPC request, as a client of revision 2025-11-25 sends it."""
        sent = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        sent |= {"MCP-Protocol-Version": "2025-11-25", **(headers or {})}
        return self.send("POST", path, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}, sent)

    def modern(self, method, params, path="/mcp", capabilities=None):
        """One JSON-RPC request, as a client of revision 2026-07-28 sends it. It has elicitation, unless told."""
        meta = {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}} if capabilities is None else capabilities,
        }
        headers = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": method}
        headers |= {"Mcp-Name": name} if (name := params.get("name") or params.get("uri")) else {}
        return self.rpc(method, params | {"_meta": meta}, path, headers).json

    def stored(self, call, wait=0):
        """Of an answer with a callId."""
        return self.get(f"/v1/calls/{call['callId']}", wait=wait).ok()

    def decide(self, call, approve=True):
        return self.post(f"/v1/calls/{call['callId']}/decision", {"approve": approve})

    def answer(self, call, action="accept", **content):
        return self.post(f"/v1/calls/{call['callId']}/answer", {"action": action, "content": content})

    def mcp_tools(self, path="/mcp"):
        return {each["name"]: each for each in self.rpc("tools/list", path=path).ok()["result"]["tools"]}

    def mcp_call(self, name, arguments=None, path="/mcp"):
        return self.rpc("tools/call", {"name": name, "arguments": arguments or {}}, path).ok()["result"]

    def agent(self, tool_name, /, **arguments):
        return self.mcp_call(tool_name, arguments, "/mcp/agent")

    def find(self, *queries, **arguments):
        """The text of toolbay_find."""
        return self.agent("toolbay_find", queries=queries, **arguments)["content"][0]["text"]


def eventually(check, seconds=20, pause=0.02):
    """Gives the first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(pause)
    return value
