"""What one server can take from the others."""

import asyncio
import errno
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.parts.gateway import eventually
from tests.parts.hanging import Hanging
from tests.parts.upstream import Upstream, tool
from tests.upstream.targets import call, known, target
from toolbay.domain.errors import Unavailable
from toolbay.upstream import bulkhead
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.upstreams import Upstreams


def test_a_burst_past_the_limit_waits_its_turn_at_a_healthy_server(admin, monkeypatch):
    monkeypatch.setattr(bulkhead, "CALLS_PER_CONNECTOR", 2)
    monkeypatch.setattr(bulkhead, "_WAIT_SECONDS", 30)
    with Upstream([tool("find", read_only=True)], delay=0.02) as server:
        admin.add_server("crm", server, auth="headers")
        for label in "abcdef":
            admin.add_account("crm", label)
        results = admin.call("crm/find", account="*")["structuredContent"]["results"]
    assert [each["ok"] for each in results] == [True] * 6


def test_when_many_calls_hang_each_connector_keeps_a_small_share(admin, monkeypatch):
    monkeypatch.setattr(bulkhead, "CROWDED_CALLS", 4)
    monkeypatch.setattr(bulkhead, "CALLS_PER_CONNECTOR_WHEN_CROWDED", 1)
    with ThreadPoolExecutor(5) as threads, Hanging() as server:
        for key in ("first", "second", "healthy"):
            admin.add_server(key, server)
        for count, key in enumerate(["first"] * 4 + ["second"], 1):
            threads.submit(admin.call, f"{key}/wait")
            eventually(lambda count=count: server.waiting == count)
        assert "was not sent" in admin.call("second/find")["message"]
        assert admin.call("healthy/find")["ok"]


def test_a_name_that_hangs_in_dns_holds_up_no_other():
    def resolve(host):
        if host == "hung.test":
            asked.append(host)
            released.wait()
        return ["127.0.0.1"]

    def call_at(host, identity):
        return call(
            upstreams,
            target(f"http://{host}:{server.port}/mcp", dialect=known(server).dialect, identity=identity),
            timeout=30,
        )

    asked, released, count = [], threading.Event(), 45  # anyio allows 40 threads
    upstreams = Upstreams(Guard("loopback", resolve), long_running=False)
    with Upstream() as server, ThreadPoolExecutor(count) as threads, closing(upstreams):
        try:
            for number in range(count):
                threads.submit(call_at, "hung.test", str(number))
            eventually(lambda: len(asked) == count, 10)
            assert call_at("127.0.0.1", "healthy").structured
        finally:
            released.set()


def test_a_connection_that_gets_no_descriptor_is_not_blamed_on_the_server():
    def resolve(_host):
        raise OSError(errno.EMFILE, "Too many open files")

    with Upstream() as server, closing(Upstreams(Guard("loopback", resolve), long_running=False)) as upstreams:
        with pytest.raises(Unavailable):
            call(upstreams, known(server))
        with pytest.raises(Unavailable):
            upstreams.list_tools(known(server))


@pytest.mark.parametrize("fault", [SystemExit, KeyboardInterrupt])
def test_the_event_loop_outlives_any_exception(upstreams, fault):
    def fail():
        raise fault

    async def break_the_loop():
        asyncio.get_running_loop().call_soon(fail)

    with Upstream() as server:
        upstreams.network.run(break_the_loop(), 10)
        assert call(upstreams, target(server.url)).structured
