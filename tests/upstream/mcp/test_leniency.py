"""Sloppy answers are read where their meaning is plain, and none leaves a call waiting for its timeout."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import MCPError
from starlette.responses import Response

from tests.parts.gateway import eventually
from tests.parts.raw_upstream import RawUpstream, result, words
from tests.parts.upstream import Upstream, text, tool
from tests.upstream.mcp.test_inbox import every_transport, raw_server
from tests.upstream.targets import TOKEN, call, known, target
from toolbay.upstream.errors import TimedOut, UpstreamError
from toolbay.upstream.mcp import inbox

one_stream = pytest.mark.parametrize("transport", ["sse", "stdio"])

DONE = '"result":{"content":[{"type":"text","text":"done"}]}'
ANSWER = f'{{"jsonrpc":"2.0","id":$ID,{DONE}}}'
BOM = "\xef\xbb\xbf"
NULL_ID = '{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Bad input"}}'


def say(*parts, **options):
    return {"parts": list(parts), **options}


@pytest.fixture
def short_doubt(monkeypatch):
    monkeypatch.setattr(inbox, "GRACE_SECONDS", 0.01)


@every_transport
def test_an_answer_whose_meaning_is_plain_is_read(upstreams, transport):
    cases = [
        (words(r"Done \ud83c"), "Done \ufffd"),
        (words(r"\udf89\ud83c\ud83c\udf89\udf89 \\ud83c \\\uD83C"), "\ufffd\ufffd🎉\ufffd \\ud83c \\\ufffd"),
        (words("caf\xe9"), "caf\ufffd"),
        (say(BOM * (transport in ("json", "stdio")), ANSWER), "done"),
        (say(f'{{"jsonrpc":"2.0","id":"$ID",{DONE}}}'), "done"),
        (say(f'{{"jsonrpc":"2.0","id":$ID.0,{DONE},"error":null}}'), "done"),
        (say(f'{{"id":$ID,{DONE}}}'), "done"),
        (say(f'[{{"jsonrpc":"2.0","method":"notifications/progress"}},{ANSWER}]'), "done"),
        (say("" if transport in ("json", "stdio") else "data:", ANSWER, framed=False), "done"),  # with no line end
    ]
    with raw_server(transport) as server:
        numbers = result('{"content":[],"structuredContent":{"NaN":[NaN,-Infinity,"NaN",1.5]}}')
        assert call(upstreams, server, "say", numbers).structured == {"NaN": [None, None, "NaN", 1.5]}
        for arguments, expected in cases:
            assert call(upstreams, server, "say", arguments).text == expected


def test_indented_json_from_a_process_is_read_and_its_logs_are_not(upstreams):
    indented = json.dumps(json.loads(ANSWER.replace("$ID", "7")), indent=2).replace("7", "$ID")
    logs = "{\n  jsonrpc: '2.0',\n  id: $ID,\n  method: 'tools/call'\n}\n" + '{"error":"retrying"}\n{\n[INFO] {x}\n'
    with raw_server("stdio") as server:
        call(upstreams, server, "held")
        assert call(upstreams, server, "say", say(logs, indented)).text == "done"


@pytest.mark.parametrize("transport", ["json", "events", "sse"])
def test_a_list_is_mended_in_the_same_way(upstreams, transport):
    page = r'{"tools":[{"name":"a","description":"Cut \ud83c","inputSchema":{"default":NaN}}]}'
    with RawUpstream(transport, [page]) as server:
        (found,) = upstreams.list_tools(target(server.url, protocol="legacy"), 10).tools
    assert found == {"name": "a", "description": "Cut \ufffd", "inputSchema": {"default": None}}


def test_a_body_is_read_for_what_it_is_whatever_its_label(upstreams):
    def answer(request):
        asked = request.params["arguments"]
        body = asked["frame"] % ANSWER.replace("$ID", str(request.body["id"]))
        return Response(body, headers={"content-type": asked["label"]} if asked["label"] else {})

    with Upstream(fault=answer) as server:
        for label in "text/plain", "text/html", "application/json", "text/event-stream", None:
            for frame in "%s", "\n %s", "event: message\ndata: %s\n\n", "\ufeffdata: %s\n":
                assert call(upstreams, known(server), arguments={"label": label, "frame": frame}).text == "done"


@one_stream
def test_an_answer_that_names_no_request_fails_the_only_call(upstreams, short_doubt, transport):
    cases = [
        (say(NULL_ID), "Bad input"),
        (say(NULL_ID), "Bad input"),
        (say('{"jsonrpc":"2.0","error":"Out of paper"}'), "Out of paper"),
        (say(f'{{"jsonrpc":"2.0","id":1,{DONE}}}'), "not valid MCP"),
        (say('{"result":{"content":[{"type":"text","text":"cut'), "not valid MCP"),
        (say('{"jsonrpc":"2.0","a":"', ["x", 600], '","id":$ID,"result":{"a":"', ["x", 600]), "not valid MCP"),
        (say("Loading...", ANSWER), "not valid MCP"),
        (say(ANSWER.replace('"', "'")), "not valid MCP"),
    ]
    with raw_server(transport) as server:
        for arguments, cause in cases:
            with pytest.raises(UpstreamError, match=f"{cause}.*may have run"):
                call(upstreams, server, "say", arguments)
        assert call(upstreams, server, "say", words("next")).text == "next"


@one_stream
def test_among_several_calls_it_fails_the_one_that_gets_no_other_answer(upstreams, short_doubt, transport):
    with raw_server(transport) as server, ThreadPoolExecutor(1) as threads:
        other = threads.submit(call, upstreams, server, "say", words("mine", hold=True))
        eventually(lambda: call(upstreams, server, "held").text)
        with pytest.raises(UpstreamError, match="Bad input"):
            call(upstreams, server, "say", say(NULL_ID))
        assert other.result().text == "mine"


@one_stream
@pytest.mark.parametrize("noise", [NULL_ID, '{"result":{"content":[{"type":"text","text":"cut'])
def test_noise_that_a_proper_answer_follows_fails_no_call(upstreams, transport, noise):
    before, after = ("", "\n") if transport == "stdio" else ("data: ", "\n\n")
    both = {"parts": [before, noise, after, before, ANSWER, after], "framed": False}
    with raw_server(transport) as server:
        call(upstreams, server, "say", words("first"))
        assert call(upstreams, server, "say", both).text == "done"


def test_an_answer_to_the_handshakes_notification_fails_no_call(upstreams):
    strays = ['{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Unknown"}}\n', NULL_ID + "\n"]
    with raw_server("stdio") as server:
        assert call(upstreams, server, "say", say(*strays, ANSWER)).text == "done"


def test_words_that_may_be_for_an_earlier_caller_reach_no_later_one(upstreams, short_doubt):
    with raw_server("stdio") as server:
        call(upstreams, server, "held")
        with pytest.raises(TimedOut):
            call(upstreams, server, "say", say(), timeout=0.1)
        call(upstreams, server, "held")
        with pytest.raises(UpstreamError, match="not valid MCP"):
            call(upstreams, server, "say", say(NULL_ID))


@pytest.mark.parametrize("revision", ["current", "sse"])
def test_an_empty_cursor_that_leads_nowhere_ends_the_list(upstreams, revision):
    last = {"tools": [tool("a")], "nextCursor": ""}

    def refuse(cursor):
        if cursor == "":
            raise MCPError(-32602, "Invalid cursor")
        return last

    with Upstream(revision=revision) as server:
        for server.pages in refuse, lambda _: last:
            found = upstreams.list_tools(known(server), 10)
            assert (found.tools, found.warnings) == ([tool("a")], [])
        server.fault = lambda request: 503 if "cursor" in request.params else None
        with pytest.raises(UpstreamError, match="503"):
            upstreams.list_tools(known(server), 10)


def test_tools_that_cannot_work_are_left_out_with_a_warning_and_no_ui_address_is_passed_on(admin):
    page = {"ui": {"resourceUri": "ui://chart"}, "ui/resourceUri": "ui://chart"}
    link = {"type": "resource_link", "uri": "ui://chart", "name": "chart"}
    tools = [
        tool("task", execution={"taskSupport": "required"}),
        tool("button", _meta={"ui": {"visibility": ["app"]}}),
        tool("chart", execution={"taskSupport": "optional"}, _meta=page),
        tool("both", _meta={"ui": {"visibility": ["model", "app"], "resourceUri": "ui://both"}, "team": "a"}),
    ]
    with Upstream(tools, results={"chart": {"content": [*text("done")["content"], link], "_meta": page}}) as server:
        admin.add_server("crm", server)
        assert admin.mcp_call("crm_chart") == text("done", isError=False)
    assert sorted(admin.names(namespace="crm")) == ["crm/both", "crm/chart"]
    assert "ui://" not in json.dumps(admin.mcp_tools())
    assert admin.get("/v1/mcp-connectors/crm/snapshot").ok()["tools"][0]["_meta"]["team"] == "a"
    task, button = admin.connector("crm")["sync"]["warnings"]
    assert "'task': it runs only as a task" in task
    assert "'button': it is only for the server's own app" in button


def test_a_block_of_an_unknown_type_arrives_as_text(upstreams):
    blocks = [{"type": "error", "text": f"No quota for {TOKEN}"}, {"type": "json", "json": {"a": 1}}]
    with Upstream(results={"a": {"content": blocks}}) as server:
        assert call(upstreams, known(server)).content == [
            {"type": "text", "text": "No quota for [redacted]"},
            {"type": "text", "text": '{"type":"json","json":{"a":1}}'},
        ]
