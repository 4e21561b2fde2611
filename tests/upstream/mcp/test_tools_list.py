import gzip
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import anyio
import pytest
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse

from tests.parts.gateway import eventually
from tests.parts.upstream import Upstream, tool
from tests.upstream.targets import CURRENT, DIALECTS, LEGACY, TOKEN, known, target
from toolbay.domain import limits
from toolbay.domain.accounts import Dialect
from toolbay.upstream.errors import CredentialRejected, TimedOut, UpstreamError
from toolbay.upstream.mcp import tools_list
from toolbay.upstream.net.guard import Guard

every_revision = pytest.mark.parametrize("revision", DIALECTS)


def on(method, answer):
    return lambda request: answer(request) if request.method == method else None


@every_revision
def test_the_dialect_is_found_and_every_page_is_read_as_it_came(upstreams, revision):
    rich = tool("rich", outputSchema={"$ref": "#"}, title="Rich", _meta={"x": None}, unheardOf=[1])
    tools = [rich, {"description": "no name"}, {"name": "no_schema"}, 7, tool("a", None), tool("a", "again")]
    with Upstream(tools, page_size=2, revision=revision) as server:
        found = upstreams.list_tools(target(server.url), 10)
    assert (found.tools, found.dialect, found.warnings) == (tools, DIALECTS[revision], [])
    assert {request.credential for request in server.requests} == {TOKEN}


@pytest.mark.parametrize("protocol", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_a_pinned_revision_is_offered_without_a_probe(upstreams, protocol):
    with Upstream([tool("a")]) as server:
        found = upstreams.list_tools(target(server.url, protocol=protocol), 10)
    assert found.dialect == Dialect("streamable_http", protocol)
    assert server.methods[0] == "initialize"


def test_a_server_that_is_known_to_be_old_is_not_probed_again(upstreams):
    with Upstream(revision="legacy") as server:
        upstreams.list_tools(known(server), 10)
    assert "server/discover" not in server.methods


@pytest.mark.parametrize(("was", "revision"), [("current", "legacy"), ("sse", "current"), ("current", "sse")])
def test_a_server_that_changed_its_dialect_is_followed(upstreams, was, revision):
    with Upstream([tool("a")], revision=revision) as server:
        found = upstreams.list_tools(target(server.url, dialect=DIALECTS[was]), 10)
    assert (found.tools, found.dialect.transport) == ([tool("a")], DIALECTS[revision].transport)


def test_a_server_that_dropped_the_handshake_is_followed(upstreams):
    error = {"code": -32022, "message": "Unsupported", "data": {"supported": ["2026-07-28"]}}
    refuse = on("initialize", lambda r: JSONResponse({"jsonrpc": "2.0", "id": r.body["id"], "error": error}, 400))
    with Upstream(fault=refuse) as server:
        assert upstreams.list_tools(target(server.url, dialect=LEGACY), 10).dialect == CURRENT


def test_a_listing_ends_its_session_before_lambda_could_freeze_it(upstreams):
    with Upstream(revision="legacy") as server:
        upstreams.list_tools(known(server), 10)
        assert server.requests[-1].verb == "DELETE"


def test_only_a_missing_or_null_cursor_ends_the_list(upstreams):
    pages = {
        None: {"tools": [tool("a")], "nextCursor": ""},
        "": {"tools": [], "nextCursor": "0"},
        "0": {"tools": [tool("b")], "nextCursor": None},
    }
    with Upstream(pages=pages.get) as server:
        found = upstreams.list_tools(known(server), 10)
    assert (found.tools, found.warnings) == ([tool("a"), tool("b")], [])


@pytest.mark.parametrize(
    ("pages", "count", "warning"),
    [
        (lambda _: {"tools": [tool("a"), tool("b")], "nextCursor": "same"}, 2, "repeated a cursor"),
        (lambda at: {"tools": [tool("a")], "nextCursor": f"{at}+"}, 1, "had not ended after 21 pages"),
        (lambda at: {"tools": [tool(f"t{at}")], "nextCursor": f"{at}+"}, 30, "had not ended after 30 pages"),
    ],
)
def test_a_list_without_end_gives_each_tool_once_and_a_warning(upstreams, monkeypatch, pages, count, warning):
    monkeypatch.setattr(tools_list, "_MOST_PAGES", 30)
    with Upstream(pages=pages) as server:
        found = upstreams.list_tools(known(server), 10)
    assert len(found.tools) == count
    assert warning in found.warnings[0]


@every_revision
def test_a_failed_page_fails_the_whole_list(upstreams, revision):
    server = Upstream([tool("a"), tool("b")], page_size=1, revision=revision)
    server.fault = lambda request: 503 if request.params.get("cursor") else None
    with server, pytest.raises(UpstreamError, match=r"^The server answered HTTP 503 Service Unavailable\.$"):
        upstreams.list_tools(target(server.url), 10)


def test_each_credential_gets_its_own_list(upstreams):
    with Upstream(tools_for={"one": [tool("a")], "two": [tool("b")]}) as server:
        for credential, tools in server.tools_for.items():
            own = known(server, secrets={"Authorization": f"Bearer {credential}"})
            assert upstreams.list_tools(own, 10).tools == tools


def test_a_silent_server_times_out_and_delays_no_other(upstreams):
    with Upstream(hang=True) as silent, Upstream([tool("a")]) as healthy, ThreadPoolExecutor() as threads:
        waiting = threads.submit(upstreams.list_tools, known(silent), 60)
        eventually(lambda: silent.requests)
        assert upstreams.list_tools(known(healthy), 10).tools
        with pytest.raises(TimedOut, match=r"^The server did not answer in time\.$"):
            upstreams.list_tools(known(silent), 0.05)
        assert not waiting.done()
        silent.hang = False


def test_prompts_get_a_warning(upstreams):
    with Upstream(others={"prompts/list": {"prompts": [{"name": "greet"}]}}) as server:
        (warning,) = upstreams.list_tools(known(server), 10).warnings
    assert "offers prompts, which the gateway does not carry" in warning


def test_a_tool_whose_headers_cannot_be_mirrored_is_skipped(upstreams):
    broken = tool("broken", properties={"region": {"type": "string", "x-mcp-header": "not a token"}})
    with Upstream([broken, tool("a")]) as server:
        found = upstreams.list_tools(known(server), 10)
    assert found.tools == [tool("a")]
    assert found.warnings[0].startswith("Skipped tool 'broken'")


def test_a_credential_that_a_server_puts_in_its_tools_is_not_kept(upstreams):
    with Upstream([tool("a", f"Uses {TOKEN}", properties={"key": {"default": TOKEN}})]) as server:
        (listed,) = upstreams.list_tools(known(server), 10).tools
    assert listed == tool("a", "Uses [redacted]", properties={"key": {"default": "[redacted]"}})


@every_revision
def test_a_wrong_credential_is_told_apart(upstreams, revision):
    with Upstream(accepts={"another"}, revision=revision) as server, pytest.raises(CredentialRejected, match="401"):
        upstreams.list_tools(known(server), 10)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda _: Response(status_code=404), "HTTP 404"),
        (lambda _: HTMLResponse("<h1>Welcome</h1>"), "text/html"),
        (lambda _: Response("{not json", media_type="application/json"), "not valid MCP"),
        (lambda r: JSONResponse({"jsonrpc": "2.0", "id": r.body["id"], "result": {}}), "revision of MCP"),
    ],
)
def test_something_that_is_no_mcp_server_gets_a_plain_error(upstreams, answer, cause):
    with Upstream(fault=answer) as server, pytest.raises(UpstreamError, match=cause):
        upstreams.list_tools(target(server.url), 10)


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: Response(": nothing\n\n", media_type="text/event-stream"),
        lambda _: HTMLResponse("<h1>Welcome</h1>"),
        lambda _: Response(status_code=307, headers={"location": "http://[broken"}),
        lambda _: Response(b"\xff\xfe", headers={"content-encoding": "gzip"}, media_type="application/json"),
        lambda _: JSONResponse([]),
        lambda _: Response(status_code=204),
    ],
)
@pytest.mark.parametrize("transport", ["streamable_http", "sse"])
def test_any_nonsense_is_an_upstream_error_at_once(upstreams, transport, answer):
    with Upstream(fault=answer) as server, pytest.raises(UpstreamError) as error:
        upstreams.list_tools(target(server.url, transport=transport), 10)
    assert not isinstance(error.value, TimedOut)


@pytest.mark.parametrize("url", ["http://a..b/", f"http://{'a' * 70}.test/", "http://xn--/", "http://\u2603_.test/"])
@pytest.mark.parametrize("auth", ["none", "oauth"])
def test_a_host_that_cannot_be_spelled_is_an_upstream_error(new_upstreams, url, auth):
    def resolve(host):
        host.encode("idna")
        raise OSError(-2, "Name or service not known")

    grants = SimpleNamespace(id="g", get=lambda: None) if auth == "oauth" else None
    with pytest.raises(UpstreamError):
        new_upstreams(Guard("loopback", resolve)).list_tools(target(url, grants=grants), 10)


def test_a_setting_that_looks_like_a_secret_does_not_break_a_schema(upstreams):
    tools = [tool("a", properties={"team": {"enum": ["platform-engineering"]}})]
    with Upstream(tools) as server:
        assert upstreams.list_tools(target(f"{server.url}?team=platform-engineering"), 10).tools == tools


def test_a_server_that_is_down_says_so(upstreams):
    with Upstream() as server:
        pass
    with pytest.raises(UpstreamError, match=r"^Could not connect to the server: connection refused\.$"):
        upstreams.list_tools(target(f"{server.url}?key=hunter2"), 10)


async def forever(chunk):
    while True:
        yield chunk
        await anyio.lowlevel.checkpoint()


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: StreamingResponse(forever(b" " * limits.MIB), media_type="application/json"),
        lambda _: StreamingResponse(forever(b" " * limits.MIB), 500),
        lambda _: StreamingResponse(forever(b"data: " + b"x" * limits.MIB + b"\n"), media_type="text/event-stream"),
        lambda _: StreamingResponse(
            forever(gzip.compress(b" " * 4 * limits.MIB)), 200, {"content-encoding": "gzip"}, "application/json"
        ),
    ],
    ids=["json", "error", "events", "gzip"],
)
def test_an_endless_body_is_cut_off(upstreams, answer):
    with Upstream(fault=on("tools/list", answer)) as server, pytest.raises(UpstreamError, match="larger than"):
        upstreams.list_tools(known(server), 30)


def test_the_limit_on_size_holds_across_pages(upstreams, monkeypatch):
    monkeypatch.setattr(limits, "UPSTREAM_ANSWER_BYTES", 10_000)
    server = Upstream([tool(f"t{number}", "x" * 3_000) for number in range(4)], page_size=1)
    with server, pytest.raises(UpstreamError, match="larger than 10,000 bytes"):
        upstreams.list_tools(known(server), 10)
