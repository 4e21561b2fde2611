import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from tests.parts.gateway import CONNECTORS, Person, embedded_bay, eventually
from tests.parts.serve import Serve
from tests.parts.upstream import Upstream, text, tool
from toolbay.domain import limits
from toolbay.domain.cancellation import Cancellation
from toolbay.domain.stored_calls import LEASE_SECONDS, QUEUED_SECONDS


class Slow:
    """A tool that reports progress, and answers when it is let go."""

    def __init__(self):
        self.go, self.was_cancelled = threading.Event(), False

    async def __call__(self, call):
        await call.context.session.report_progress(1, 3, f"Crunching with {call.credential}")
        try:
            while not self.go.is_set():  # noqa: ASYNC110 (set from another thread)
                await anyio.sleep(0.01)
        except anyio.get_cancelled_exc_class():
            self.was_cancelled = True
            raise
        return text("Crunched.")


@pytest.fixture(params=["current", "legacy"])
def server(request, admin):
    tools = [tool("crunch"), tool("quick", read_only=True)]
    with Upstream(tools, results={"crunch": (slow := Slow())}, revision=request.param, streaming=True) as running:
        admin.add_server("data", running, auth="headers", timeoutSeconds=600)
        admin.add_account("data", "work", "a-secret-token")
        running.slow = slow
        yield running
        slow.go.set()


def test_a_call_that_ends_at_once_answers_as_any_other(admin, server, call_threads):
    through_worker = admin.call("data/quick", {"a": 1})
    admin.patch(f"{CONNECTORS}/data", {"timeoutSeconds": 25}).ok()
    assert through_worker == admin.call("data/quick", {"a": 1})
    calls = [each for each in admin.get("/v1/activity").ok()["activity"] if each["action"] == "tool.call"]
    assert [(each["outcome"], bool(each["callId"])) for each in calls] == [("ok", False), ("ok", True)]


def test_a_long_call_is_picked_up_later_and_tells_its_progress(admin, server, call_threads, short_wait):
    call = admin.call("data/crunch")
    assert (call["code"], call["status"], admin.call("data/crunch")["callId"]) == ("PENDING", "running", call["callId"])
    assert eventually(lambda: admin.stored(call).get("progress")) == "Crunching with [redacted]"
    waiting = admin.agent("toolbay_result", id=call["callId"])
    assert (waiting["isError"], waiting["_meta"]["toolbay/callId"]) == (False, call["callId"])
    server.slow.go.set()
    assert admin.stored(call, wait=10)["content"] == text("Crunched.")["content"]
    assert admin.agent("toolbay_result", id=call["url"])["content"] == text("Crunched.")["content"]
    assert len(server.calls) == 1


def test_cancelling_tells_the_server(admin, server, call_threads, short_wait):
    call = admin.call("data/crunch")
    eventually(lambda: server.calls)
    admin.delete(f"/v1/calls/{call['callId']}").ok(204)
    eventually(lambda: server.slow.was_cancelled)
    assert (admin.stored(call)["code"], "may have run" in admin.stored(call)["message"]) == ("CANCELLED", True)


def test_a_client_that_leaves_before_it_has_the_id_cancels_the_call(admin, server, call_threads):
    cancellation = Cancellation()
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(cancellation.run, lambda: admin.call("data/crunch"))
        eventually(lambda: server.calls)
        cancellation.cancel()
        assert answer.result()["code"] == "CANCELLED"
    eventually(lambda: server.slow.was_cancelled)


@pytest.mark.parametrize("in_worker", [False, True])
def test_timeout_seconds_bounds_a_call(admin, server, call_threads, monkeypatch, in_worker):
    monkeypatch.setattr(limits, "REQUEST_CALL_SECONDS", 0 if in_worker else 25)
    admin.patch(f"{CONNECTORS}/data", {"timeoutSeconds": 1}).ok()
    late = admin.call("data/crunch")
    assert (late["code"], "may have run" in late["message"]) == ("TIMEOUT", True)


def test_whoever_waits_queues_a_call_again_whose_message_was_lost(bay, admin, server, short_wait, wait):
    call, forgotten = admin.call("data/quick"), admin.call("data/quick", {"n": 2})
    bay.take("calls")
    wait(10)
    bay.tick()
    assert (server.calls, admin.stored(call)["status"]) == ([], "running")
    bay.settle()
    assert admin.stored(call)["ok"]
    wait(QUEUED_SECONDS)
    assert admin.stored(forgotten)["message"].endswith("No worker took it in time. It was not run.")


def test_a_large_result_is_stored_once_and_read_in_parts_by_the_calls_id(bay, admin, server, call_threads):
    server.results["quick"] = text("x" * 3 * limits.MIB + "needle")
    url = admin.call("data/quick")["resultUrl"]
    call_id = admin.get("/v1/activity").ok()["activity"][0]["callId"]
    assert admin.stored({"callId": call_id})["resultUrl"] == url
    assert admin.agent("toolbay_result", id=call_id)["_meta"]["toolbay/resultId"] in url
    assert "needle" in admin.agent("toolbay_result", id=call_id, find="needle")["content"][0]["text"]
    assert len([name for name in bay.gateway.backend.blobs.names("results/") if name.endswith(".json")]) == 1


def test_a_put_keeps_the_new_settings_and_a_timeout_has_bounds(admin):
    given = {"timeoutSeconds": 840, "questions": True, "resources": True, "prompts": True}
    admin.put(f"{CONNECTORS}/a", given).ok()
    assert admin.put(f"{CONNECTORS}/a", {}).ok().items() >= given.items()
    assert [admin.patch(f"{CONNECTORS}/a", {"timeoutSeconds": each}).status for each in (0, 841, None)] == [
        400,
        400,
        200,
    ]


@pytest.mark.parametrize("stop", ["kill", "stop"])
def test_a_call_whose_server_process_ends_is_lost_and_never_sent_again(tmp_path, wait, stop):
    with Upstream([tool("crunch")], results={"crunch": Slow()}) as server, Serve(tmp_path / "data") as served:
        served.client.put_connector("data", url=server.url)
        served.client.put_rules([{"effect": "confirm"}])
        call = eventually(lambda: (answer := served.client.call("data/crunch"))["code"] == "PENDING" and answer)
        served.client.decide_call(call["callId"], approve=True)
        eventually(lambda: server.calls)
        getattr(served, stop)()
        with embedded_bay(served.data) as bay:
            admin = Person(bay, served.project_id, served.api_key)
            assert admin.stored(call)["status"] == ("running" if stop == "kill" else "lost")
            wait(LEASE_SECONDS + 1)
            bay.tick()
            lost = admin.stored(call)
    assert (lost["code"], "may have run" in lost["message"], len(server.calls)) == ("LOST", True, 1)
