"""Servers that nobody here wrote."""

import os

import pytest

from tests.parts.programs import EVERYTHING, OLD_PYTHON, free_port, serving
from tests.upstream.targets import Sessions, call, target
from toolbay.domain.accounts import Dialect
from toolbay.domain.connectors import Command

pytestmark = pytest.mark.interop

OLD_SERVER = """
import sys
from mcp.server.fastmcp import FastMCP

server = FastMCP("old", host="127.0.0.1", port=int(sys.argv[2]), stateless_http="stateless" in sys.argv)

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

server.run(sys.argv[1])
"""


@pytest.fixture
def port():
    return free_port()


def names(listing):
    return {tool["name"] for tool in listing.tools}


def test_a_typescript_servers_session_is_resumed_and_replaced_after_a_restart(new_upstreams, port):
    command, sessions = (*EVERYTHING, "streamableHttp"), Sessions()
    with serving(port, *command) as origin:
        listing = new_upstreams().list_tools(target(f"{origin}/mcp"), 20)
        account = target(f"{origin}/mcp", dialect=listing.dialect, session=sessions)
        toggles = [call(new_upstreams(), account, "toggle-simulated-logging").text for _ in range(2)]
    assert "prompts and resources" in listing.warnings[0]
    assert [text.split()[0] for text in toggles] == ["Started", "Stopped"]
    with serving(port, *command):
        assert call(new_upstreams(), account, "echo", {"message": "hi"}).text == "Echo: hi"


def test_a_typescript_server_on_legacy_sse(upstreams, port):
    with serving(port, *EVERYTHING, "sse") as origin:
        assert upstreams.list_tools(target(f"{origin}/sse"), 20).dialect.transport == "sse"
        assert "image" in {
            block["type"] for block in call(upstreams, target(f"{origin}/sse"), "get-tiny-image").content
        }


def test_a_server_on_an_early_sdk_over_stdio(upstreams):
    server = target(command=Command(OLD_PYTHON, ("-c", OLD_SERVER, "stdio", "0"), "/", os.defpath), secrets={})
    assert upstreams.list_tools(server, 30).dialect == Dialect("stdio", "2025-03-26")
    assert call(upstreams, server, "add", {"a": 1, "b": 2}).text == "3"


@pytest.mark.parametrize("mode", ["stateful", "stateless"])
def test_a_server_on_an_early_sdk_over_http(upstreams, port, mode):
    with serving(port, OLD_PYTHON, "-c", OLD_SERVER, "streamable-http", str(port), mode) as origin:
        listing = upstreams.list_tools(target(f"{origin}/mcp"), 20)
        assert (names(listing), listing.warnings) == ({"add"}, [])
        assert call(upstreams, target(f"{origin}/mcp", dialect=listing.dialect), "add", {"a": 1, "b": 2}).text == "3"
