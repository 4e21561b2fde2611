"""What a server's answer can cost, and that it concerns nobody but its own caller."""

import gc
import gzip
import json
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from starlette.responses import JSONResponse, Response

from tests.parts.gateway import eventually
from tests.parts.raw_upstream import COMMAND, RawUpstream, result, rows, words
from tests.parts.upstream import Upstream, text, tool
from tests.upstream.targets import call, known, target
from toolbay.domain import limits
from toolbay.domain.budgets import answer_budget
from toolbay.domain.connectors import Command
from toolbay.domain.limits import KIB, MIB
from toolbay.upstream.errors import TimedOut, UpstreamError
from toolbay.upstream.mcp import framing

TRANSPORTS = "json", "events", "sse", "stdio"
every_transport = pytest.mark.parametrize("transport", TRANSPORTS)


@contextmanager
def raw_server(transport):
    if transport == "stdio":
        yield target(command=Command(COMMAND[0], COMMAND[1:], "/", os.defpath))
    else:
        with RawUpstream(transport) as server:
            yield target(server.url, protocol="legacy")


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(answer_budget, "ANSWER_MEMORY_BYTES", 2 * MIB)
    monkeypatch.setattr(limits, "UPSTREAM_ANSWER_BYTES", 400 * KIB)


@every_transport
@pytest.mark.parametrize(
    "start", ['"result":{"content":[],"a":[', '"result":{"a":[', '"error":{"code":1,"message":"","data":[']
)
def test_an_answer_is_freed_when_its_call_ends_without_waiting_for_the_collector(upstreams, transport, start):
    def is_freed():
        return tracemalloc.get_traced_memory()[0] < 2 * MIB  # of the 6 MiB that it took

    with raw_server(transport) as server:
        call(upstreams, server, "say", words("warm"))
        gc.disable()
        tracemalloc.start()
        try:
            with suppress(UpstreamError):
                call(
                    upstreams,
                    server,
                    "say",
                    {"parts": ['{"jsonrpc":"2.0","id":$ID,', start, ['{"a":1},', 30_000], "0]}}"]},
                )
            assert tracemalloc.get_traced_memory()[1] > 5 * MIB
            eventually(is_freed, 5)
        finally:
            tracemalloc.stop()
            gc.enable()


BAD_ANSWERS = {
    "many rows": (rows("{}", 50_000), r"too large.*The tool ran"),
    "many rows, id last": (rows("[]", 50_000, id_last=True), r"too large.*The tool ran"),
    "long": (words("x", MIB), r"larger than.*The tool ran"),
    "long, id last": (words("x", MIB, id_last=True), r"larger than.*The tool ran"),
    "error data": (
        {"parts": ['{"jsonrpc":"2.0","id":$ID,"error":{"code":1,"message":"","data":[', ["{},", 50_000], "0]}}"]},
        "too large",
    ),
    "deep": (result('{"content":[],"a":', ["[", 5_000], ["]", 5_000], "}", id_last=True), "not valid MCP"),
    "huge integer": (rows("9" * 5_000, 1), "not valid MCP"),
    "cut short": (result('{"content":'), "not valid MCP"),
    "no object": (result("7"), "not valid MCP"),
}


@every_transport
def test_a_bad_answer_fails_its_own_call_at_once_and_no_other(upstreams, small_limits, transport):
    with raw_server(transport) as server, ThreadPoolExecutor(1) as threads:
        for arguments, cause in BAD_ANSWERS.values():
            other = threads.submit(call, upstreams, server, "say", words("mine", hold=True))
            eventually(lambda: call(upstreams, server, "held").text)
            with pytest.raises(UpstreamError, match=cause):
                call(upstreams, server, "say", arguments)
            assert other.result().text == "mine"


@every_transport
def test_rows_inside_a_text_cost_no_more_than_any_text(upstreams, small_limits, transport):
    with raw_server(transport) as server:
        assert call(upstreams, server, "say", words(r"{\"\\\":[0]},", 25_000)).text == r'{"\":[0]},' * 25_000


@every_transport
def test_an_answer_without_end_is_refused_before_its_end(upstreams, small_limits, transport):
    with raw_server(transport) as server, pytest.raises(UpstreamError, match="larger than 409,600 bytes"):
        call(upstreams, server, "say", words("x", 2**40))


@pytest.mark.parametrize("transport", ["events", "sse", "stdio"])
@pytest.mark.parametrize(
    "line", ["", '{"jsonrpc":"2.0","method":"notifications/message"}', '{"jsonrpc":"2.0","id":$N,"method":"log"}']
)
def test_a_flood_fails_the_call_and_a_trickle_does_not(upstreams, monkeypatch, transport, line):
    monkeypatch.setattr(framing, "MOST_LINES", 10_000)
    monkeypatch.setattr(framing, "MOST_MESSAGES", 100)
    monkeypatch.setattr("toolbay.upstream.mcp.inbox._MOST_SERVER_REQUESTS", 3)
    monkeypatch.setattr("toolbay.upstream.mcp.stdio._GRACE_SECONDS", 0.1)
    before, after = ("", "\n") if transport == "stdio" else ("data: ", "\n\n")

    def after_lines(count):
        return {"parts": [[before + line + after, count], before, *words("done")["parts"], after], "framed": False}

    with raw_server(transport) as server:
        assert [call(upstreams, server, "say", after_lines(60)).text for _ in range(3)] == ["done"] * 3
        with pytest.raises(UpstreamError, match=r"larger than (100 messages|10,000 lines)"):
            call(upstreams, server, "say", after_lines(2**40))


@pytest.mark.parametrize("transport", ["json", "events"])
def test_an_answer_to_another_request_reaches_neither_caller(upstreams, transport):
    crossed = {"parts": ['{"jsonrpc":"2.0","id":$HELD,"result":{"content":[]}}']}
    with raw_server(transport) as server, ThreadPoolExecutor(1) as threads:
        other = threads.submit(call, upstreams, server, "say", words("mine", hold=True))
        eventually(lambda: call(upstreams, server, "held").text)
        with pytest.raises(UpstreamError, match="not valid MCP"):
            call(upstreams, server, "say", crossed)
        assert other.result().text == "mine"


@pytest.mark.parametrize("transport", ["sse", "stdio"])
def test_a_late_answer_that_is_too_large_does_not_fail_the_next_call(upstreams, small_limits, transport):
    before, after = ("", "\n") if transport == "stdio" else ("data: ", "\n\n")
    late = [before, '{"jsonrpc":"2.0","id":$HELD,"result":"', ["x", MIB], '"}', after]
    with raw_server(transport) as server, ThreadPoolExecutor(1) as threads:
        call(upstreams, server, "held")
        first = threads.submit(call, upstreams, server, "say", words("first", hold=True), timeout=1)
        assert isinstance(first.exception(), TimedOut)
        both = {"parts": [*late, before, *words("mine")["parts"], after], "framed": False}
        assert call(upstreams, server, "say", both).text == "mine"


def test_a_large_error_page_is_not_read_and_its_call_is_not_repeated(upstreams):
    server = Upstream(fault=lambda _: Response("{}," * MIB, 400))
    with server, pytest.raises(UpstreamError, match=r"HTTP 400.*larger than 1,048,576 bytes"):
        call(upstreams, known(server))
    assert server.methods == ["tools/call"]


def test_an_answer_may_be_compressed_once(upstreams):
    def packed(request):
        body = json.dumps({"jsonrpc": "2.0", "id": request.body["id"], "result": text("done")}).encode()
        for _ in range(times := request.params["arguments"]["times"]):
            body = gzip.compress(body)
        return Response(body, 200, {"content-encoding": ", ".join(["gzip"] * times)}, "application/json")

    with Upstream(fault=packed) as server:
        assert call(upstreams, known(server), arguments={"times": 1}).text == "done"
        with pytest.raises(UpstreamError, match="compressed in a way"):
            call(upstreams, known(server), arguments={"times": 2})


def test_the_pages_of_a_list_share_one_budget(upstreams, monkeypatch):
    monkeypatch.setattr("toolbay.upstream.mcp.tools_list.LISTING_MEMORY_BYTES", 2 * MIB)
    heavy = [tool(f"t{number}", examples=[{}] * 3_000) for number in range(5)]
    with Upstream(heavy[:2], page_size=1) as server:
        assert len(upstreams.list_tools(known(server), 10).tools) == 2
        server.tools = heavy
        with pytest.raises(UpstreamError, match="too large"):
            upstreams.list_tools(known(server), 10)


def test_a_wrong_block_is_found_however_late_it_comes(upstreams):
    blocks = result('{"content":[', ['{"type":"text","text":""},', 500], '{"type":"text","text":7}]}')
    with raw_server("json") as server, pytest.raises(UpstreamError, match="see its content"):
        call(upstreams, server, "say", blocks)


def test_a_cookie_from_the_handshake_is_kept_and_one_from_a_call_is_not(upstreams):
    def with_cookie(request):
        if request.method not in ("initialize", "tools/call"):
            return 202
        given = {"protocolVersion": "2025-06-18", **text("done")}
        cookie = "node=7" if request.method == "initialize" else "signed-in-as=ana"
        return JSONResponse({"jsonrpc": "2.0", "id": request.body["id"], "result": given}, 200, {"set-cookie": cookie})

    with Upstream(fault=with_cookie) as server:
        for _ in range(2):
            call(upstreams, target(server.url, protocol="legacy"))
    assert server.requests[-1].headers["cookie"] == "node=7"


def test_a_log_that_quotes_a_request_or_its_answer_is_not_taken_for_the_answer(upstreams):
    quoted = '{"jsonrpc":"2.0","id":$ID,"result":{"content":[]}}'
    logs = [f"Sending {quoted}\n", f'{{"level":"debug","id":$ID,"sending":{quoted}}}\n', f"{{sending: {quoted}}}\n"]
    with raw_server("stdio") as server:
        assert call(upstreams, server, "say", {"parts": [*logs, *words("done")["parts"]]}).text == "done"


@pytest.mark.parametrize("streaming", [False, True])
def test_a_careless_id_is_accepted_in_the_requests_own_response(upstreams, streaming):
    with raw_server("events" if streaming else "json") as server:
        assert not call(
            upstreams, server, "say", {"parts": ['{"jsonrpc":"2.0","id":1,"result":{"content":[]}}']}
        ).content
