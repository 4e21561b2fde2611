import threading

import anyio
import pytest

from tests.parts.gateway import CONNECTORS, eventually
from tests.parts.upstream import Upstream, form, input_required, text, tool
from toolbay.domain import limits
from toolbay_cli.local.call_threads import running_calls

STRING = {"type": "string"}

pytestmark = pytest.mark.usefixtures("call_threads")


def two_rounds(call):
    """As a current server asks."""
    answers, state = call.params.get("inputResponses"), call.params.get("requestState")
    if state is None:
        return input_required("first", name=form("Your name?", name=STRING), pet=form("Your pet?", pet=STRING))
    if state == "first":
        return input_required(
            f"{answers['name']['content']['name']} {answers['pet']['action']}",
            age=form("Age?", age={"type": "integer"}),
        )
    return text(f"{state} {answers['age']['content']['age']}")


def asking(**options):
    async def ask(call):
        first = await call.ask(f"Your name, {call.arguments.get('who')}?", name=STRING, **options)
        return text(f"{first['content']['name']} {(await call.ask('Sure?', **options))['action']}")

    return ask


def give_up(*people):
    """A server of the SDK takes five seconds to stop while it has a question open."""
    for person in people:
        for call in person.get("/v1/calls").ok()["calls"]:
            while "question" in person.stored(call):
                person.answer(call, name="Nobody", pet="None", age=0).ok()
                eventually(lambda call=call, person=person: person.stored(call)["status"] != "running")


def next_question(person, call):
    return eventually(lambda: person.stored(call).get("question"))["message"]


def test_a_current_servers_questions_are_answered_one_at_a_time_over_rounds(admin, ada, wait):
    with Upstream([tool("sign_up")], results={"sign_up": two_rounds}) as server:
        admin.add_server("club", server, questions=True)
        call = ada.call("club/sign_up")
        assert (call["status"], call["question"]["requestedSchema"]["required"]) == ("needs_input", ["name"])
        assert (ada.call("club/sign_up"), len(server.calls)) == (call, 1)
        admin.answer(call, name="Mallory").error(404)
        assert ada.answer(call).error(400) == "content: 'name' is a required property."
        assert "content.name must be a text" in ada.answer(call, name={"first": "Ada"}).error(400)
        assert ada.answer(call, name="Ada").ok()["status"] == "needs_input"
        stale = {"action": "accept", "content": {"pet": "Ada"}, "questionId": call["question"]["id"]}
        assert "has asked another" in ada.post(f"/v1/calls/{call['callId']}/answer", stale).error(409)
        wait(3 * 3600)
        ada.answer(call, "decline").ok()
        assert next_question(ada, call) == "Age?"
        ada.answer(call, age=36).ok()
        assert ada.stored(call, wait=10)["content"] == text("Ada decline 36")["content"]
        ada.answer(call, age=37).error(409)
    assert [each["action"] for each in ada.get("/v1/activity").ok()["activity"]].count("tool.call") == 1


@pytest.mark.parametrize(
    ("revision", "on_own_stream", "table"),
    [("legacy", True, None), ("legacy", False, None), ("legacy", False, "as on Lambda"), ("sse", True, None)],
)
def test_an_older_server_asks_on_a_stream_that_a_worker_holds(bay, admin, ada, revision, on_own_stream, table):
    ada = ada.on(bay.another_process(table=table))
    ask = asking(on_own_stream=on_own_stream)
    with (
        Upstream([tool("sign_up")], results={"sign_up": ask}, revision=revision, streaming=True) as server,
        running_calls(ada.bay.gateway),
    ):
        admin.add_server("club", server, questions=True)
        for who in "first", "second":
            call = ada.call("club/sign_up", {"who": who})
            assert call["question"]["message"] == f"Your name, {who}?"
            ada.answer(call, name="Ada").ok()
            assert next_question(ada, call) == "Sure?"
            ada.answer(call, "cancel").ok()
            assert ada.stored(call, wait=10)["content"] == text("Ada cancel")["content"]
    assert len(server.calls) == 2


@pytest.mark.parametrize("on_own_stream", [True, False])
def test_a_question_never_goes_to_another_user_of_a_shared_account(admin, ada, on_own_stream):
    ask = asking(on_own_stream=on_own_stream)
    with Upstream([tool("sign_up")], results={"sign_up": ask}, revision="legacy", streaming=True) as server:
        admin.add_server("club", server, questions=True)
        hers, his = ada.call("club/sign_up", {"who": "Ada"}), admin.call("club/sign_up", {"who": "admin"})
        assert ada.stored(hers)["question"]["message"] == "Your name, Ada?"
        assert ("Your name, admin?" if on_own_stream else "cannot tell whom to ask") in his["message"]
        give_up(ada, admin)


def test_nor_does_the_question_of_a_cancelled_call_that_its_server_goes_on_with(admin, ada, monkeypatch, wait):
    monkeypatch.setattr(limits, "WAIT_SECONDS", 0.3)
    may_ask, may_end = threading.Event(), threading.Event()

    async def stubborn(call):
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(may_ask.wait, 20)
            try:
                await call.ask("Ada's secret?", on_own_stream=False)
            finally:
                may_end.set()

    async def slow(call):
        may_ask.set()
        await anyio.to_thread.run_sync(may_end.wait, 20)
        return text("Done.")

    results = {"stubborn": stubborn, "slow": slow, "ask": asking(on_own_stream=False)}
    with Upstream(list(map(tool, results)), results=results, revision="legacy", streaming=True) as server:
        admin.add_server("club", server, questions=True)
        hers = ada.call("club/stubborn")
        eventually(lambda: server.calls)
        ada.delete(f"/v1/calls/{hers['callId']}").ok(204)
        monkeypatch.setattr(limits, "WAIT_SECONDS", 20)
        assert admin.call("club/slow").get("content") == text("Done.")["content"]
        assert "question" in ada.call("club/ask")
        give_up(ada)
        wait(limits.WORKER_CALL_SECONDS + 1)
        assert "question" in admin.call("club/ask")
        give_up(admin)


def test_processes_take_turns_with_a_sessions_stream(bay, admin):
    other, ask = admin.on(bay.another_process()), asking(on_own_stream=False)
    with (
        Upstream([tool("ask"), tool("plain")], results={"ask": ask}, revision="legacy", streaming=True) as server,
        running_calls(other.bay.gateway),
    ):
        admin.add_server("club", server, questions=True)
        for first, second in (admin, other), (other, admin):
            assert first.call("club/plain")["ok"]
            assert "question" in second.call("club/ask")
            give_up(second)


def test_a_current_server_that_asks_the_old_way_is_told_of_the_setting_that_helps(admin):
    with Upstream([tool("ask")], results={"ask": asking()}, streaming=True) as server:
        admin.add_server("club", server, questions=True)
        assert "set protocol to legacy" in admin.call("club/ask")["message"]


def test_a_call_that_is_stopped_between_rounds_may_have_run(admin, ada):
    with Upstream([tool("ask")], results={"ask": two_rounds}) as server:
        admin.add_server("club", server, questions=True)
        call = ada.call("club/ask")
        admin.patch(f"{CONNECTORS}/club", {"disabledTools": ["ask"]}).ok()
        ada.answer(call, name="Ada").ok()
        ada.answer(call, pet="Cat").ok()
        assert "may have run" in ada.stored(call, wait=10)["message"]


def test_a_call_expires_when_its_server_stops_waiting_and_a_persons_time_is_not_the_servers(admin, ada, monkeypatch):
    async def impatient(call):
        with anyio.move_on_after(1.5):
            await call.ask("Quick?")
        return text("Nobody answered.", isError=True)

    with Upstream([tool("ask")], results={"ask": impatient}, revision="legacy", streaming=True) as server:
        admin.add_server("club", server, questions=True, timeoutSeconds=1)
        ended = ada.stored(call := ada.call("club/ask"), wait=10)
    assert (call["status"], ended["code"], "stopped waiting" in ended["message"]) == ("needs_input", "EXPIRED", True)


@pytest.mark.parametrize("revision", ["current", "legacy"])
def test_without_the_setting_no_elicitation_is_offered_and_the_error_names_it(admin, revision):
    offered = []

    def ask(call):
        offered.append(call.context.session.client_capabilities.elicitation is not None)
        return two_rounds(call) if revision == "current" else asking()(call)

    with Upstream([tool("ask")], results={"ask": ask}, revision=revision, streaming=True) as server:
        admin.add_server("club", server)
        refused = admin.call("club/ask")
        assert (refused["code"], "`questions`" in refused["message"]) == ("MCP_ERROR", True)
        admin.patch(f"{CONNECTORS}/club", {"questions": True}).ok()
        assert (admin.call("club/ask")["status"], offered) == ("needs_input", [False, True])
        give_up(admin)


@pytest.mark.parametrize(
    "request_",
    [
        {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}},
        {"method": "elicitation/create", "params": {"mode": "url", "message": "Go", "url": "https://a.test"}},
        form("x" * limits.QUESTION_BYTES),
    ],
    ids=["sampling", "a link", "too large"],
)
def test_only_forms_are_passed_on(admin, request_):
    with Upstream([tool("ask")], results={"ask": input_required(one=request_)}) as server:
        admin.add_server("club", server, questions=True)
        assert "only questions that a form can answer" in admin.call("club/ask")["message"]


def test_questions_and_answers_are_sealed_and_a_credential_in_one_is_redacted(admin, tmp_path):
    def ask(call):
        return input_required(
            "state-of-the-server", a=form(f"Plain words for {call.credential}", x=STRING), b=form("?")
        )

    with Upstream([tool("ask")], results={"ask": ask}) as server:
        admin.add_server("club", server, auth="headers", questions=True)
        admin.add_account("club", "work", "a-very-secret-token")
        call = admin.call("club/ask")
        admin.answer(call, x="a private answer").ok()
    assert call["question"]["message"] == "Plain words for [redacted]"
    stored = b"".join(each.read_bytes() for each in tmp_path.rglob("*") if each.is_file())
    assert not any(each in stored for each in (b"Plain words", b"private answer", b"state-of-the-server"))


def test_a_server_whose_call_is_cancelled_is_not_left_waiting_for_its_answer(admin):
    answers = []

    async def ask(call):
        with anyio.CancelScope(shield=True):
            answers.append(await call.ask("Sure?", on_own_stream=False))
        return text("Done.")

    with Upstream([tool("ask")], results={"ask": ask}, revision="legacy", streaming=True) as server:
        admin.add_server("club", server, questions=True)
        admin.delete(f"/v1/calls/{admin.call('club/ask')['callId']}").ok(204)
        assert eventually(lambda: answers) == [{"action": "cancel"}]
