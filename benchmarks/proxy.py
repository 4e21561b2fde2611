"""Searches and calls over MCP, beside FastMCP's proxy and a bare one; and the size of `tools/list` in each mode."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY

from benchmarks import corpora, proxy_servers
from benchmarks.figures import median_seconds, print_table
from benchmarks.proxy_servers import HITS, HOST, REVISION
from tests.parts.gateway import eventually
from tests.parts.programs import free_port, is_open
from toolbay_cli.local.folder import open_folder

_CALLED = "github", "list_issues", {"owner": "octocat", "repo": "hello-world", "state": "OPEN", "perPage": 20}
_FASTMCP = {
    "live": "FastMCP, listing its servers each time",
    "cached": "FastMCP, with its list cache",
    "copied": "FastMCP, with the tools copied in at start",
}


@dataclass(frozen=True)
class Caller:
    """As thin a client as can be, so that what is timed is the server."""

    connection: HTTPConnection
    path: str = "/mcp"
    headers: Mapping[str, str] = field(default_factory=dict)

    def send(self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None) -> Any:
        sent = {"Content-Type": "application/json", **self.headers, **(headers or {})}
        self.connection.request(method, path, body and json.dumps(body).encode(), sent)
        response = self.connection.getresponse()
        if response.status >= 300:
            sys.exit(f"{method} {path} gave {response.status}: {response.read()!r}")
        return json.load(response)

    def ask(self, method: str, **params: Any) -> dict[str, Any]:
        headers = {"Accept": "application/json", "MCP-Protocol-Version": REVISION, "Mcp-Method": method}
        if "name" in params:
            headers["Mcp-Name"] = params["name"]
        params["_meta"] = {PROTOCOL_VERSION_META_KEY: REVISION, CLIENT_CAPABILITIES_META_KEY: {}}
        reply = self.send("POST", self.path, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers)
        if "error" in reply or reply["result"].get("isError"):
            sys.exit(f"{method} failed: {reply}")
        return reply["result"]

    def call(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return self.ask("tools/call", name=name, arguments=arguments)

    def search(self, tool: str, query: str) -> None:
        self.call(tool, {"query": query})


def run() -> None:
    catalog = corpora.servers("vendors")
    os.environ["TOOLBAY_SEMANTIC"] = "off"  # the peer has only BM25
    with TemporaryDirectory() as data, ExitStack() as stack:

        def start(server: Callable[..., None], *arguments: object) -> HTTPConnection:
            return stack.enter_context(_process(server, *arguments))

        upstreams = start(proxy_servers.upstreams, catalog)
        urls = {each["key"]: f"http://{HOST}:{upstreams.port}/{each['key']}/mcp" for each in catalog}
        with open_folder(Path(data)) as folder:
            key = {"Authorization": f"Bearer {folder.api_key}"}
        direct = Caller(upstreams, f"/{_CALLED[0]}/mcp")
        bare = Caller(start(proxy_servers.bare_proxy, urls[_CALLED[0]]))
        peers = {name: Caller(start(proxy_servers.fastmcp, urls, listing)) for listing, name in _FASTMCP.items()}
        toolbay = Caller(start(proxy_servers.toolbay, Path(data)), headers=key)
        search_mode = Caller(toolbay.connection, "/mcp/search", key)
        tools = _register(toolbay, urls)
        _sizes(toolbay, search_mode)
        _calls(direct, bare, toolbay, search_mode, peers[_FASTMCP["copied"]])
        _searches(search_mode, peers, tools)
        _calls_that_could_wait(toolbay, urls[_CALLED[0]])


def _register(toolbay: Caller, urls: Mapping[str, str]) -> int:
    """Gives the number of tools, once all can be found."""
    for key, url in urls.items():
        toolbay.send("PUT", f"/v1/mcp-connectors/{key}", {"url": url})
    while True:
        listed = [each for each in toolbay.send("GET", "/v1/mcp-connectors")["connectors"] if each["id"] in urls]
        if unready := {each["status"] for each in listed} - {"ready", "syncing"}:
            sys.exit(f"A server could not be added: {unready}")
        if all(each["status"] == "ready" for each in listed):
            return sum(each["toolCount"] for each in listed)
        time.sleep(0.1)


def _sizes(*modes: Caller) -> None:
    rows = []
    for mode in modes:
        tools = mode.ask("tools/list")["tools"]
        rows.append([mode.path, len(tools), f"{len(json.dumps(tools, separators=(',', ':'))):,}"])
    print_table(["tools/list", "Tools", "Bytes"], rows)


def _calls(direct: Caller, bare: Caller, toolbay: Caller, search_mode: Caller, fastmcp: Caller) -> None:
    key, name, arguments = _CALLED
    contenders: dict[str, Callable[[Any], object]] = {
        "Straight to the server": partial(direct.call, name),
        "Bare SDK proxy": partial(bare.call, name),
        "Toolbay, by MCP name": partial(toolbay.call, f"{key}_{name}"),
        "Toolbay, by toolbay_call": lambda given: search_mode.call(
            "toolbay_call", {"name": f"{key}/{name}", "arguments": given}
        ),
        _FASTMCP["copied"]: partial(fastmcp.call, f"{key}_{name}"),
    }
    requests = {title: _upstream_requests(direct, call, [arguments] * 100) for title, call in contenders.items()}
    seconds = median_seconds(contenders, [arguments] * 100, rounds=10)
    rows = [
        [title, 1000 * taken, f"{taken / seconds['Bare SDK proxy']:.2f}", f"{requests[title]:g}"]
        for title, taken in seconds.items()
    ]
    print_table(["Median warm call", "ms", "Times the bare proxy", "Upstream requests"], rows)


def _calls_that_could_wait(toolbay: Caller, url: str) -> None:
    """One server under three keys. Each call ends at once."""
    settings = {"plain": {}, "asking": {"questions": True}, "long": {"timeoutSeconds": 600}}
    for key, given in settings.items():
        toolbay.send("PUT", f"/v1/mcp-connectors/{key}", {"url": url, **given})
    _register(toolbay, dict.fromkeys(settings, url))
    titles = "Cannot wait", "With questions, on a current server", "With timeoutSeconds, through a worker"
    contenders = {
        title: partial(toolbay.call, f"{key}_{_CALLED[1]}") for title, key in zip(titles, settings, strict=True)
    }
    median_seconds(contenders, [_CALLED[2]] * 5, rounds=1)  # to warm up
    seconds = median_seconds(contenders, [_CALLED[2]] * 50, rounds=5)
    rows = [[title, 1000 * taken, 1000 * (taken - seconds[titles[0]])] for title, taken in seconds.items()]
    print_table(["Median warm call that ends at once", "ms", "More, ms"], rows)


def _upstream_requests(direct: Caller, call: Callable[[Any], object], inputs: Sequence[object]) -> float:
    """For each input, after one to warm up."""
    call(inputs[0])
    before = direct.send("GET", "/requests")["count"]
    for each in inputs:
        call(each)
    return (direct.send("GET", "/requests")["count"] - before) / len(inputs)


def _searches(toolbay: Caller, peers: Mapping[str, Caller], tools: int) -> None:
    queries = [query for query, _ in next(each for each in corpora.query_sets() if each.name == "vendors").queries]
    contenders = {"Toolbay": partial(toolbay.search, "toolbay_search")}
    contenders |= {name: partial(peer.search, "search_tools") for name, peer in peers.items()}
    median_seconds(contenders, queries[:2], rounds=1)  # to warm up
    seconds = median_seconds(contenders, queries, rounds=3)
    rows = [[name, 1000 * taken, f"{taken / seconds['Toolbay']:.1f}"] for name, taken in seconds.items()]
    print_table([f"Median search for {HITS} of {tools} tools", "ms", "Times Toolbay"], rows)


@contextmanager
def _process(server: Callable[..., None], *arguments: object) -> Iterator[HTTPConnection]:
    port = free_port()
    process = get_context("spawn").Process(target=server, args=(port, *arguments))
    process.start()
    connection = HTTPConnection(HOST, port)
    try:
        eventually(lambda: not process.is_alive() or is_open(port), 120)
        if not process.is_alive():
            sys.exit(f"{server.__name__} did not start.")
        yield connection
    finally:
        connection.close()
        process.terminate()
        process.join()
