import json
import logging
import traceback
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import anyio
import pytest
from mcp import MCPError
from starlette.responses import JSONResponse, Response, StreamingResponse

from tests.parts.gateway import eventually
from tests.parts.upstream import Upstream, text
from tests.upstream.targets import CURRENT, DIALECTS, TOKEN, Sessions, call, known, target
from toolbay.domain import limits
from toolbay.domain.connectors import OAuthClient
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import Tool
from toolbay.upstream.errors import CredentialRejected, TimedOut, UpstreamError
from toolbay.upstream.mcp import pool

every_revision = pytest.mark.parametrize("revision", DIALECTS)


def on_call(answer):
    return lambda request: answer(request) if request.method == "tools/call" else None


def fail(code, message):
    def raising(_call):
        raise MCPError(code, message)

    return raising


def test_a_call_to_a_current_server_is_one_request_even_when_cold(upstreams):
    sessions = Sessions()
    with Upstream() as server:
        results = [call(upstreams, known(server, session=sessions), "a", {"n": n, "none": None}) for n in range(3)]
    assert results[2].structured == {"tool": "a", "arguments": {"n": 2, "none": None}, "credential": TOKEN}
    assert [request.method for request in server.requests] == ["tools/call"] * 3
    assert len({request.port for request in server.requests}) == 1
    assert sessions.touches == 0


@every_revision
def test_every_kind_of_result_passes_through_unchanged(upstreams, revision):
    content = [
        {"type": "text", "text": f"Grüße {TOKEN} " + "x" * 2 * limits.MIB, "annotations": {"priority": 1}},
        {"type": "image", "data": "aGk=", "mimeType": "image/png"},
        {"type": "audio", "data": "aGk=", "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "file:///a b", "blob": "aGk="}, "unheardOf": 1},
        {"type": "resource_link", "uri": "HTTP://Example.com", "name": "link"},
    ]
    meta = {"io.modelcontextprotocol/serverInfo": {"name": "theirs", "version": "1"}, "trace": "t"}
    results = {
        "all": {"content": content, "structuredContent": {"a": None}, "_meta": meta},
        "fails": text("No such issue.", isError=True),
    }
    with Upstream(results=results, revision=revision, streaming=True) as server:
        assert call(upstreams, known(server), "all") == ToolResult(content, {"a": None}, meta={"trace": "t"})
        assert call(upstreams, known(server), "fails") == ToolResult(text("No such issue.")["content"], is_error=True)


@pytest.mark.parametrize("result", [{}, {"content": "hello"}, {"content": [{"type": "text"}]}])
def test_a_malformed_result_is_an_error(upstreams, result):
    with Upstream(results={"a": result}) as server, pytest.raises(UpstreamError, match=r"its content.*may have run"):
        call(upstreams, known(server))


def test_a_name_and_marked_arguments_are_mirrored_into_headers(upstreams):
    schema = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
    with Upstream() as server:
        upstreams.call_tool(known(server), Tool({"name": "größe/a b", "inputSchema": schema}), {"region": "eu-1"}, 10)
    assert server.calls[0].name == "größe/a b"
    assert server.calls[0].headers["mcp-param-region"] == "eu-1"


def test_a_server_may_ask_to_be_asked_again_but_not_for_input(upstreams):
    again = iter([{"resultType": "input_required", "requestState": "s1"}, text("done")])
    asks = {"resultType": "input_required", "inputRequests": {"q": {"method": "roots/list"}}}
    with Upstream(results={"again": lambda _: next(again), "asks": asks}) as server:
        assert call(upstreams, known(server), "again").text == "done"
        assert server.requests[-1].params["requestState"] == "s1"
        with pytest.raises(UpstreamError, match="asked for more input"):
            call(upstreams, known(server), "asks")


def test_the_result_is_taken_from_an_untidy_stream_that_stays_open(upstreams):
    async def events(request):
        progress = {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": 1, "progress": 1}}
        answer = json.dumps({"jsonrpc": "2.0", "id": request.body["id"], "result": text("done")}, indent=1)
        yield f": hello\r\n\r\nid: 1\r\ndata:\r\n\r\ndata: {json.dumps(progress)}\n\n"
        yield "".join(f"data: {line}\n" for line in answer.splitlines()) + "\n"
        await anyio.sleep_forever()

    with Upstream(fault=lambda request: StreamingResponse(events(request), media_type="text/event-stream")) as server:
        assert call(upstreams, known(server)).text == "done"


def test_a_server_that_answers_with_streams_keeps_its_connection(upstreams):
    with Upstream(revision="legacy", streaming=True) as server:
        for _ in range(12):
            call(upstreams, known(server))
    assert len({request.port for request in server.requests}) < 6


@every_revision
def test_a_call_that_gets_a_5xx_is_never_repeated(upstreams, revision):
    server = Upstream(revision=revision, fault=on_call(lambda _: 502))
    with server, pytest.raises(UpstreamError, match=r"HTTP 502.*may have run"):
        call(upstreams, known(server))
    assert server.methods.count("tools/call") == 1


@every_revision
def test_a_call_that_times_out_is_never_repeated_and_the_next_one_works(upstreams, revision):
    with Upstream(revision=revision) as server:
        account = known(server, session=Sessions())
        call(upstreams, account, "first")
        server.delay = 60
        with pytest.raises(TimedOut, match="may have run"):
            call(upstreams, account, "slow", timeout=0.3)
        eventually(lambda: len(server.calls) == 2)
        server.delay = 0
        call(upstreams, account, "next")
        eventually(lambda: revision == "current" or "notifications/cancelled" in server.methods)
    assert [made.name for made in server.calls] == ["first", "slow", "next"]
    assert server.methods.count("initialize") <= 1


def test_a_stream_that_went_dead_while_the_process_was_frozen_is_replaced_before_a_call(upstreams, wait, monkeypatch):
    monkeypatch.setattr("toolbay.upstream.mcp.pool._PING_SECONDS", 0.1)
    with Upstream(revision="sse") as server:
        account = known(server)
        call(upstreams, account, "first")
        call(upstreams, account, "second")
        assert "ping" not in server.methods
        server.requests.clear()
        # Until a new stream is opened, what is posted is accepted and never answered.
        server.fault = lambda _: None if any(each.verb == "GET" for each in server.requests) else 202
        wait(600)
        assert call(upstreams, account, "third", timeout=5).structured["tool"] == "third"
    assert server.methods.count("tools/call") == 1


def test_a_stream_that_ends_early_says_that_the_call_may_have_run(upstreams):
    server = Upstream(fault=lambda _: Response(": bye\n\n", media_type="text/event-stream"))
    with server, pytest.raises(UpstreamError, match=r"closed before.*may have run"):
        call(upstreams, known(server))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("server", "error", "cause"),
    [
        (Upstream(accepts=set()), CredentialRejected, "401"),
        (Upstream(status=429), UpstreamError, "429"),
        (Upstream(results={"a": fail(-32602, "No such tool")}), UpstreamError, "No such tool"),
        (Upstream(revision="legacy", results={"a": fail(-32602, "No such tool")}), UpstreamError, "No such tool"),
        (Upstream(revision="legacy", hang=True), TimedOut, "in time"),
    ],
)
def test_a_call_that_cannot_have_run_does_not_claim_that_it_may_have(upstreams, server, error, cause):
    with server, pytest.raises(error, match=cause) as raised:
        call(upstreams, known(server), timeout=0.1 if server.hang else 10)
    assert "may have run" not in str(raised.value)
    assert server.methods.count("tools/call") <= 1


@pytest.mark.parametrize(
    "echo",
    [
        lambda said: {"results": {"a": fail(-32603, said)}},
        lambda said: {"results": {"a": text(said, isError=True, structuredContent={"why": [said]})}},
        lambda said: {"fault": lambda _: Response(said, 401)},
        lambda said: {"fault": lambda _: JSONResponse({"error": said}, 500)},
        lambda said: {"fault": lambda _: Response("." * 290 + said, 500)},
        lambda said: {"fault": lambda _: Response(said, media_type="application/json")},
    ],
    ids=["protocol error", "tool error", "401", "500", "cut short", "unparsable"],
)
def test_no_error_or_log_carries_a_credential(upstreams, caplog, echo):
    caplog.set_level(logging.INFO)
    basic = b64encode(b"ada:hunter2hunter2").decode()
    secrets = {"X-Key": TOKEN, "Authorization": f"Basic {basic}", "Cookie": "a=1; sid=cookie-secret"}
    said = f"{TOKEN} {quote(TOKEN, safe='')} {basic} hunter2hunter2 cookie-secret query-secret"
    with Upstream(**echo(said)) as server:
        try:
            told = repr(call(upstreams, target(f"{server.url}?key=query-secret", dialect=CURRENT, secrets=secrets)))
        except UpstreamError as error:
            told = "".join(traceback.format_exception(error.with_traceback(None)))
    logged = "".join(record.getMessage() for record in caplog.records if record.threadName == "upstream")
    assert len(server.requests) == 1
    assert not [piece for piece in ("sk-live", basic, "hunter2", "-secret") if piece in told + logged]


def test_a_target_shows_no_secret():
    assert "hunter2" not in repr(target("https://example.com/?key=hunter2", secrets={"X-Key": "hunter2"}))


def test_another_process_resumes_the_session_with_one_request(new_upstreams):
    sessions = Sessions()
    with Upstream(revision="legacy") as server:
        first = new_upstreams()
        call(first, known(server, session=sessions))
        first.close()
        server.requests.clear()
        call(new_upstreams(), known(server, session=sessions))
    assert [(request.verb, request.method) for request in server.requests] == [("POST", "tools/call")]
    assert server.calls[0].session == server.calls[1].session is not None


def test_processes_that_share_a_session_get_their_own_answers(new_upstreams):
    sessions, processes = Sessions(), [new_upstreams(), new_upstreams()]
    with Upstream(revision="legacy") as server, ThreadPoolExecutor(8) as threads:
        call(new_upstreams(), known(server, session=sessions))
        server.delay = 0.1
        results = list(
            threads.map(lambda n: call(processes[n % 2], known(server, session=sessions), f"t{n}"), range(8))
        )
    assert [result.structured["tool"] for result in results] == [f"t{n}" for n in range(8)]
    assert len({made.session for made in server.calls}) == 1


def test_a_forgotten_session_is_replaced_once_for_all_callers_and_processes(new_upstreams):
    sessions, one, other = Sessions(), new_upstreams(), new_upstreams()
    with Upstream(revision="legacy") as server, ThreadPoolExecutor(5) as threads:
        account = known(server, session=sessions)
        call(one, account), call(other, account)
        server.forget_sessions()
        list(threads.map(lambda _: call(one, account), range(5)))
        call(other, account)
    assert server.methods.count("initialize") == 2
    assert len(server.calls) == 8
    assert len({made.session for made in server.calls[2:]}) == 1


def test_a_session_that_is_lost_again_at_once_is_not_tried_a_third_time(upstreams):
    server = Upstream(revision="legacy", fault=on_call(lambda _: 404))
    with server, pytest.raises(UpstreamError, match="404"):
        call(upstreams, known(server, session=Sessions()))
    assert server.methods.count("tools/call") == 2


def test_a_new_credential_gets_a_new_session(upstreams):
    sessions = Sessions()
    with Upstream(revision="legacy") as server:
        for credential in ("one", "two"):
            call(upstreams, known(server, session=sessions, secrets={"Authorization": f"Bearer {credential}"}))
    assert [made.credential for made in server.calls] == ["one", "two"]
    assert server.calls[0].session != server.calls[1].session


def test_accounts_share_neither_credentials_nor_sessions_under_load(upstreams):
    def call_as(number):
        name = f"user{number % 4}"
        return call(upstreams, known(server, identity=name, secrets={"Authorization": f"Bearer {name}"}), name)

    with Upstream(revision="legacy") as server, ThreadPoolExecutor(16) as threads:
        results = list(threads.map(call_as, range(32)))
    assert all(result.structured["tool"] == result.structured["credential"] for result in results)
    assert len({made.session for made in server.calls}) == len({(c.session, c.credential) for c in server.calls}) == 4


@pytest.mark.parametrize(("before", "after"), [("current", "legacy"), ("legacy", "legacy"), ("sse", "sse")])
def test_calls_go_on_after_a_server_is_replaced(upstreams, before, after):
    with Upstream(revision=before) as old:
        account = known(old, session=Sessions())
        call(upstreams, account)
    with Upstream(revision=after, port=old.port) as new:
        call(upstreams, account)
    assert len(new.calls) == 1


def test_a_call_that_is_about_to_be_sent_survives_the_end_of_its_connection(upstreams):
    class Forgetting(Sessions):
        def load(self):
            upstreams.disconnect(account.identity)
            return self.value

    sessions = Sessions()
    with Upstream(revision="legacy") as server:
        call(upstreams, account := known(server, session=sessions))
        assert call(upstreams, known(server, session=Forgetting(sessions.value))).structured


def test_closing_ends_the_calls_that_are_under_way(upstreams):
    with Upstream(delay=60) as server, ThreadPoolExecutor() as threads:
        waiting = threads.submit(call, upstreams, known(server), timeout=60)
        eventually(lambda: server.calls)
        upstreams.close()
        with pytest.raises(UpstreamError, match="may have run"):
            waiting.result()


def test_idle_connections_are_bounded_and_forgotten_ones_end(upstreams, monkeypatch):
    monkeypatch.setattr(pool, "MOST_IDLE", 2)

    def ended():
        return [request.session for request in server.requests if request.verb == "DELETE"]

    with Upstream(revision="legacy") as server:
        for identity in "abac":
            call(upstreams, known(server, identity=identity))
        eventually(ended)
        upstreams.disconnect("c")
        assert ended() == [server.calls[1].session, server.calls[3].session]


def test_the_limit_on_size_is_for_each_answer_of_a_long_lived_stream(upstreams, monkeypatch):
    monkeypatch.setattr(limits, "UPSTREAM_ANSWER_BYTES", 10_000)
    with Upstream(revision="sse", results={"a": text("x" * 6_000), "big": text("x" * 11_000)}) as server:
        assert [len(call(upstreams, known(server)).text) for _ in range(3)] == [6_000] * 3
        with pytest.raises(UpstreamError, match="larger than"):
            call(upstreams, known(server), "big")
        assert call(upstreams, known(server)).text


def test_a_session_that_the_first_release_stored_still_fits_its_settings():
    """The hash covers the `repr` of the settings, so renaming one of their classes or fields would drop them all."""
    assert (
        pool._stamp(target("https://crm.test/mcp", oauth=OAuthClient("id", "sealed", ("read",))))
        == "77a0ea7c0a44959da6735f54303e5a33af10338ce67482a32e7af12e57315cf9"
    )
