"""Whatever a server sends, a caller gets a result or an `UpstreamError`. FUZZ_EXAMPLES=2000 makes a longer run."""

import asyncio
import json
import os
import tracemalloc
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic_core import from_json, to_json

from tests.parts.raw_upstream import RawUpstream, words
from tests.upstream.mcp.test_inbox import TRANSPORTS, raw_server
from tests.upstream.targets import TOKEN, call, target
from toolbay.domain.budgets.answer_budget import memory_to_parse
from toolbay.domain.results import as_outcome
from toolbay.upstream.errors import TimedOut, UpstreamError
from toolbay.upstream.mcp.framing import read_events, read_lines
from toolbay.upstream.mcp.inbox import Inbox

fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "20")), suppress_health_check=list(HealthCheck))

WORDS = "content structuredContent isError _meta resultType input_required requestState type text image data mimeType"
WORDS += " resource uri annotations code message tools name inputSchema properties x-mcp-header nextCursor ping 2.0"
names = st.sampled_from([*WORDS.split(), TOKEN])
scalars = st.none() | st.booleans() | st.integers() | st.floats() | names | st.text(st.characters(), max_size=5)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(names, inner, max_size=4))
objects = st.dictionaries(names, values, max_size=4)
blocks = st.fixed_dictionaries({"type": names, "text": values}, optional={"annotations": values, "_meta": values})
results = st.fixed_dictionaries(
    {"content": st.lists(blocks, max_size=3) | values},
    optional=dict.fromkeys(("structuredContent", "isError", "_meta", "resultType"), values),
)
errors = st.fixed_dictionaries({"code": st.integers() | values, "message": values}, optional={"data": values})
envelopes = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0") | values, "id": st.just("$ID") | values},
    optional={"result": results | objects | values, "error": errors, "method": values, "params": values},
)
answers = st.fixed_dictionaries({"jsonrpc": st.just("2.0"), "id": st.just("$ID"), "result": results | objects})
noise = st.sampled_from(
    ["\n", "\r", "\n\n", "data:", "event: endpoint\n", "event:x\n", "id:1\n", "retry:0\n", '"', "\\"]
)


@st.composite
def messages(draw):
    """JSON-RPC, or nearly, with a character for each byte."""
    text = json.dumps(draw(answers | envelopes)).replace('"$ID"', "$ID")
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(noise | st.binary(max_size=3).map(lambda data: data.decode("latin-1"))) + text[at + 1 :]
    return text


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_any_bytes_give_a_result_or_an_upstream_error_and_the_next_call_works(upstreams, transport):
    # A good answer follows on a stream, as what is only noise there rightly leaves the call waiting.
    before, after = {"json": ("", ""), "stdio": ("", "\n")}.get(transport, ("data: ", "\n\n"))
    closing = [] if transport == "json" else [before, *words("fine")["parts"], after]

    @fuzz
    @given(st.lists(messages(), min_size=1, max_size=3), st.sampled_from([200, 200, 200, 202, 307, 401, 500]))
    def check(sent, status):
        parts = [part for message in sent for part in (before, message, after)]
        try:
            answer = call(upstreams, server, "say", {"parts": parts + closing, "framed": False, "status": status})
            to_json(as_outcome(answer))
        except TimedOut:
            raise
        except UpstreamError as error:
            assert TOKEN not in str(error)  # noqa: PT017 (a result is as good)
        assert call(upstreams, server, "say", words("next")).text == "next"

    with raw_server(transport) as server:
        check()


def test_any_page_gives_a_listing_or_an_upstream_error(upstreams):
    pages = [""]

    @fuzz
    @given(st.fixed_dictionaries({"tools": st.lists(objects | values) | values}, optional={"nextCursor": values}))
    def check(page):
        pages[0] = json.dumps(page)
        with suppress(UpstreamError):
            assert len(upstreams.list_tools(target(server.url, protocol="legacy"), 10).tools) <= len(page["tools"])

    with RawUpstream("json", pages) as server:
        check()


@fuzz
@given(values, st.sampled_from([None, "\n", "\r\n", "\r"]), st.lists(st.integers(0, 300)))
def test_an_answer_is_read_whole_wherever_its_chunks_end(value, line_end, cuts):
    async def read():
        inbox = Inbox()
        with inbox.expecting() as pending:
            answer = {"jsonrpc": "2.0", "id": pending.id, "result": {"a": value}}
            if line_end:
                lines = [": hello", "event: message", *(f"data: {each}" for each in _lines(answer)), "", ""]
                data = line_end.join(lines).encode()
            else:
                data = b"A banner\n\n" + to_json(answer) + b"\r\n"

            async def chunks():
                ends = sorted({0, *cuts, len(data)})
                for start, end in pairwise(ends):
                    yield data[start:end]

            seen = [
                each async for each in (read_events(chunks(), inbox, None) if line_end else read_lines(chunks(), inbox))
            ]
            assert len(seen) == 1
            return pending.result()

    value = from_json(json.dumps(value).replace("\\ud", "\\u0"))  # no half of a surrogate pair
    assert to_json(asyncio.run(read())) == to_json({"a": value})


def _lines(value):
    return to_json(value, indent=1).decode().split("\n")


@fuzz
@given(values)
def test_parsing_takes_no_more_memory_than_was_estimated(value):
    data = ("[" + ",".join([json.dumps(value).replace("\\ud", "\\u0")] * 300) + "]").encode()
    tracemalloc.start()
    try:
        from_json(data)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak <= memory_to_parse(data) + 1_000
