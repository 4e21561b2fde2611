"""A fresh server's peak memory for one large answer, of each shape. It fails if any passes 600 MB or gets no reply."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from benchmarks.figures import print_table
from benchmarks.served import fresh_serve, megabytes, wait_for_index
from tests.parts.gateway import eventually
from tests.parts.raw_upstream import COMMAND, RawUpstream, result, rows, words
from tests.parts.serve import TOOLBAY, Serve, clean_environment
from toolbay.domain.limits import MIB

_MOST_MEGABYTES = 600
_SIZE = 30 * MIB
_SECRET = "secret-of-the-account"
_EMOJI = "😀".encode().decode("latin-1")


def _many(item: str, size: int = _SIZE) -> list[Any]:
    return [item, size // len(item.replace("$N", "1234567"))]


def _rows(row: str, size: int = _SIZE) -> dict[str, Any]:
    return rows(row, _many(f"{row},", size)[1])


_SMALL_ROWS = _rows('{"id":$N,"name":"row","ok":1}')
_ERROR = '{"jsonrpc":"2.0","id":$ID,"error":{"code":1,"message":"No","data":['
_BLOCK = '{"type":"text","text":"$N"}'
_PING = '{"jsonrpc":"2.0","id":$N,"method":"ping"}\n'

# A title, a transport, the tool's arguments and the number of accounts
CASES: list[tuple[str, str, dict[str, Any], int]] = [
    *((f"30 MiB of small rows, {each}", each, _SMALL_ROWS, 1) for each in ("json", "events", "sse", "stdio")),
    *((f"30 MiB of `{row}`", "json", _rows(row), 1) for row in ('{"a":1}', "{}", "[]", "0", '"ab"', '"$N"', "1e15")),
    ('13 MiB of `{"a":1}`', "json", _rows('{"a":1}', 13 * MIB), 1),
    ("30 MiB of integers of 4,000 digits", "json", _rows("9" * 4000), 1),
    ("30 MiB of text", "events", words("x", _SIZE), 1),
    ("30 MiB of text with an emoji", "events", words("x" * MIB + _EMOJI, 30), 1),
    ("30 MiB of JSON in a text", "stdio", words(*_many('{\\"a\\":[$N]},')), 1),
    ("30 MiB of content blocks", "json", result('{"content":[', _many(f"{_BLOCK},"), f"{_BLOCK}]}}"), 1),
    ("30 MiB of fields in `_meta`", "json", result('{"content":[],"_meta":{', _many('"k$N":0,'), '"":0}}'), 1),
    (
        "An error that repeats a secret",
        "json",
        result('{"isError":true,"content":[],"a":[', _many(f'"{_SECRET}",'), "0]}"),
        1,
    ),
    ("30 MiB of an error's data", "json", {"parts": [_ERROR, _many('{"id":$N,"name":"row"},'), "0]}}"]}, 1),
    ("The same with status 500", "json", {"parts": [_ERROR, _many("{},"), "0]}}"], "status": 500}, 1),
    ("Empty lines without end", "events", {"parts": [["\n", 2**40]], "framed": False}, 1),
    ("Pings without end", "stdio", {"parts": [[_PING, 2**40]], "framed": False}, 1),
    ("Small rows from 20 accounts", "json", _SMALL_ROWS, 20),
    ("30 MiB of text from 2 accounts", "json", words("x", _SIZE), 2),
    ("30 MiB of text from 20 accounts", "sse", words("x", _SIZE), 20),
]


_TOOL = '{"name":"t$N","inputSchema":{"type":"object","examples":[%s0]}},'
PAGES = {
    "A list of 30 MiB of `{}`": _many("{},"),
    "A list of 8 MiB of small objects, in 4,000 tools": [_TOOL % ('{"a":1},' * 255), 4_000],
}


def run() -> None:
    figures = [[title, *measure(*case)] for title, *case in CASES]  # type: ignore[arg-type]
    figures += [[title, *measure_listing(tools)] for title, tools in PAGES.items()]
    print_table(["A server answers with", "The caller gets", "In, ms", "Server's peak, MB"], figures)
    if over := [row[0] for row in figures if row[1] == "a timeout" or row[3] > _MOST_MEGABYTES]:
        sys.exit(f"Over budget: {over}")


def measure(transport: str, arguments: dict[str, Any], accounts: int) -> list[Any]:
    """The peak includes fetching the stored result."""
    with fresh_serve() as served, _connected(served, transport, accounts):
        began = time.monotonic()
        answer: Any = served.client.call("raw/say", arguments, account="*" if accounts > 1 else None)
        taken = round(1000 * (time.monotonic() - began))
        if "resultUrl" in answer:
            headers = {"Authorization": f"Bearer {served.api_key}"}
            httpx2.get(answer["resultUrl"], headers=headers, trust_env=False, timeout=60).raise_for_status()
        failure = "a timeout" if answer.get("code") == "TIMEOUT" else "an error"
        outcome = "a link" if "resultUrl" in answer else "the result" if "content" in answer else failure
        return [outcome, taken, megabytes(served, "VmHWM")]


def measure_listing(tools: list[Any]) -> list[Any]:
    """The peak includes building the index."""
    with fresh_serve() as served, RawUpstream("json", ['{"tools":[', tools, "{}]}"]) as server:
        began = time.monotonic()
        served.client.put_connector("raw", url=server.url)
        eventually(lambda: served.client.connector("raw")["status"] in ("ready", "error"), 120, pause=0.2)
        taken = round(1000 * (time.monotonic() - began))
        wait_for_index(served)
        return [
            "an error" if served.client.connector("raw")["sync"]["error"] else "the tools",
            taken,
            megabytes(served, "VmHWM"),
        ]


@contextmanager
def _connected(served: Serve, transport: str, accounts: int) -> Iterator[None]:
    with RawUpstream(transport) as server:
        if transport == "stdio":
            config = served.data.with_name("mcp.json")
            config.write_text(json.dumps({"mcpServers": {"raw": {"command": COMMAND[0], "args": COMMAND[1:]}}}))
            command = [*TOOLBAY, "import", str(config), "--data", str(served.data)]
            subprocess.run(command, env=clean_environment(), check=True, capture_output=True)
        else:
            served.client.put_connector("raw", url=server.url, auth="headers")
            for number in range(accounts):
                served.client.add_account("raw", str(number), {"X-Key": _SECRET})
        eventually(lambda: all(each["sync"]["at"] for each in served.client.accounts("raw")), 60)
        wait_for_index(served)
        yield
