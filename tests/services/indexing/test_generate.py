"""The operator's model, as an admin meets it. benchmarks/generated_examples.py runs a real one."""

import threading
from fnmatch import fnmatch

import pytest

from tests.parts.examples import give, read, watch_builds
from tests.parts.gateway import CONNECTORS, eventually
from tests.parts.language_model import LanguageModel, Raw, good_examples, throttle
from tests.parts.taps import Steps
from tests.parts.upstream import tool
from tests.stack.template import FUNCTIONS
from toolbay.domain.times import DAY
from toolbay.services.indexing import generate
from toolbay.storage import example_layout
from toolbay_cli.local.workers import Workers

API_KEY = "sk-very-secret"
TOOLS = [tool(name, f"do {name}") for name in "abcdefg"]


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(generate, "_FIRST_WAIT_SECONDS", 0)
    with LanguageModel() as running:
        yield running


def with_model(person, model, tap=None, **settings):
    usual = {"llm_model": "tiny", "llm_url": f"{model.origin}/v1", "llm_api_key": API_KEY}
    return person.on(person.bay.another_process(tap, **usual | settings))


def switch(person, on=True):
    person.patch("/v1/project", {"generateExamples": on}).ok()
    person.bay.settle()


def progress(person, *fields):
    found = person.get("/v1/project").ok()["exampleProgress"]
    return tuple(found[name] for name in fields or ("state", "done", "tools"))


@pytest.fixture
def boss(admin, model):
    """The admin of a gateway that has a model, and a project that does not use it yet."""
    person = with_model(admin, model)
    person.add_catalog("crm", TOOLS)
    return person


def test_it_is_off_until_an_admin_turns_it_on_which_needs_a_model(admin, boss, model):
    boss.bay.tick()
    assert (model.asked, boss.get("/v1/project").ok()["exampleProgress"]) == ([], None)
    assert "TOOLBAY_LLM_MODEL" in admin.patch("/v1/project", {"generateExamples": True}).error(400)
    switch(boss)
    assert admin.patch("/v1/project", {"name": "Acme"}).ok()["generateExamples"]
    assert not admin.patch("/v1/project", {"generateExamples": None}).ok()["generateExamples"]


def test_each_tool_is_asked_for_once_and_again_when_its_text_changes(any_bay, model, monkeypatch):
    boss, builds = with_model(any_bay.new_project(), model), watch_builds(monkeypatch)
    switch(boss)
    boss.put(f"{CONNECTORS}/crm", {}).ok()
    give(boss, "crm", a=["an admin's words"])
    boss.upload("crm", TOOLS[:2])
    assert builds[-1]["crm/a"].examples == ("an admin's words", *good_examples("do a"))
    boss.patch(f"{CONNECTORS}/crm", {"displayName": "Renamed"}).ok()
    boss.upload("crm", [tool("a", "do a", read_only=True), tool("b", "do better")])
    assert read(boss, "crm")["generated"] == {"a": good_examples("do a"), "b": good_examples("do better")}
    boss.upload("crm", TOOLS[:2])
    assert (model.asked, progress(boss)) == (["b", "a", "b"], ("done", 2, 2))
    assert "admin's words" not in str(model.received)
    first = model.received[0]
    assert (first.path, first.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {API_KEY}")


def test_nothing_is_queued_when_all_is_done(boss):
    switch(boss)
    boss.bay.tick()
    queues = []
    boss.bay.another_process(lambda name, run: queues.append(name == "queues.send" and run.args[0]) or run()).tick()
    assert set(queues) == {False, "refresh", "build"}


def test_throttling_is_waited_out_and_a_long_wait_is_left_to_the_schedule(boss, model, wait):
    model.script += [throttle(), throttle(), None, throttle(600)]
    switch(boss)
    assert (model.asked, progress(boss)) == (list("aaab"), ("waiting", 1, 7))
    wait(500)
    boss.bay.tick()
    assert progress(boss) == ("waiting", 1, 7)
    wait(101)
    boss.bay.tick()
    assert progress(boss, "state", "done", "problem") == ("done", 7, None)


def test_an_outage_is_probed_seldom_quotes_no_secret_and_loses_nothing(boss, model, wait, caplog):
    model.script += [Raw(401, f"Wrong key {API_KEY}".encode())] * 100
    switch(boss)
    for _ in range(6):
        wait(61)
        boss.bay.tick()
    assert len(model.asked) == 7
    assert "Check TOOLBAY_LLM_API_KEY" in progress(boss, "problem")[0]
    assert API_KEY not in str(boss.get("/v1/project").body) + caplog.text
    model.script.clear()
    switch(boss, on=False)
    switch(boss)
    assert progress(boss) == ("done", 7, 7)


@pytest.mark.parametrize(
    "nonsense",
    [
        "I'm sorry, I can't help with that.",
        '["cut sho',
        f'["{"x" * 201}", "...", "\\u001b[2J", "\\ud800", "Water the tomatoes every morning", 7]',
        "[" * 9000,
        Raw(200, b"<html>"),
        Raw(200, b'{"choices": [{"message": {"content": null}}]}'),
        Raw(200, b" " * 2_000_000),
        Raw(400),
        Raw(500),
    ],
    ids=lambda each: str(each)[:30],
)
def test_nonsense_holds_up_only_its_tool_which_is_asked_for_again(boss, model, wait, nonsense):
    model.script.append(nonsense)
    switch(boss)
    assert (set(read(boss, "crm")["generated"]), progress(boss)) == (set("bcdefg"), ("waiting", 6, 7))
    wait(61)
    boss.bay.tick()
    assert progress(boss) == ("done", 7, 7)


def test_an_answer_is_read_through_what_models_put_around_it(boss, model):
    model.script += [
        '<think>Perhaps ["draft"]?</think>["one", "cut sho',
        'Sure [as asked]:\n```json\n[\n "two\nlines", "two lines", ""\n]\n```\nAnything else?',
        '{"examples": ["1a", "2a", "3a", "4a", "5a", "6a"]}',
        Raw(400, b"Use 'max_completion_tokens' instead."),
    ]
    switch(boss)
    found = read(boss, "crm")["generated"]
    assert [found[name] for name in "abcd"] == [
        ["one"],
        ["two lines"],
        ["1a", "2a", "3a", "4a", "5a"],
        good_examples("do d"),
    ]
    assert model.received[-1].body.keys() == {"model", "messages", "max_completion_tokens"}


def test_the_daily_cap_holds_whatever_an_admin_does(boss, model, wait):
    capped = with_model(boss, model, llm_daily_requests=4)
    for on in (True, False, True):
        switch(capped, on)
    assert (len(model.asked), progress(capped)) == (4, ("waiting", 4, 7))
    assert "TOOLBAY_LLM_DAILY_REQUESTS" in progress(capped, "problem")[0]
    wait(DAY)
    capped.bay.tick()
    assert (len(model.asked), progress(capped)) == (7, ("done", 7, 7))


def test_a_description_that_changes_at_every_refresh_costs_little_and_keeps_examples(boss, model, wait):
    switch(boss)
    for minute in range(10):
        boss.upload("crm", [tool("a", f"It is 12:0{minute}")])
    assert (model.asked.count("a"), read(boss, "crm")["generated"]) == (5, {"a": good_examples("It is 12:03")})
    for _ in range(2):
        wait(4 * DAY)
        boss.bay.tick()
    assert read(boss, "crm")["generated"] == {"a": good_examples("It is 12:09")}
    assert len(boss.bay.gateway.records.scan(example_layout.generated(boss.project_id))) == 1


def test_a_tool_that_is_gone_for_a_moment_keeps_its_examples(boss, wait):
    def upload(tools):
        boss.put(f"{CONNECTORS}/crm/snapshot", {"tools": tools}).ok()

    switch(boss)
    upload([*TOOLS, tool("new")])
    boss.bay.settle(["build"])
    upload([tool("new")])
    boss.bay.settle(["examples"])
    boss.upload("crm", [*TOOLS, tool("new")])
    wait(8 * DAY)
    assert len(read(boss, "crm")["generated"]) == 8


def test_what_only_one_users_account_lists_reaches_nobody_else(admin, model, server, monkeypatch):
    boss, builds = with_model(admin, model), watch_builds(monkeypatch)
    server.tools_for = {"ana": [tool("a", "the merger"), tool("private", "the layoffs")]}
    boss.add_server("crm", server, auth="headers")
    boss.new_key("ana").add_account("crm", "ana")
    switch(boss)
    switch(boss, on=False)
    assert builds[-1]["crm/private"].examples == tuple(good_examples("the layoffs"))
    assert read(boss, "crm")["generated"] == {}
    boss.add_account("crm", "admin")
    assert read(boss, "crm")["generated"] == {}


def test_switching_it_off_stops_the_next_request_and_keeps_what_was_written(boss, model, monkeypatch):
    builds = watch_builds(monkeypatch)
    model.script += [None, lambda: boss.patch("/v1/project", {"generateExamples": False})]
    switch(boss)
    assert [name for name, each in builds[-1].items() if each.examples] == ["crm/a", "crm/b"]


def test_a_job_that_runs_twice_or_in_slices_asks_for_nothing_twice(boss, model, monkeypatch):
    monkeypatch.setattr(generate, "SLICE_SECONDS", 0)
    job = f'{{"project_id": "{boss.project_id}", "job": "generate_examples"}}'
    model.script.append(lambda: boss.bay.deliver("examples", job))
    switch(boss)
    assert (model.asked, progress(boss)) == (list("abcdefg"), ("done", 7, 7))


def test_examples_written_before_a_crash_reach_the_index(boss, model, wait, monkeypatch):
    def crash_at_the_end(name, run):
        if name == "table.write" and "build-requests" in str(run.args):
            raise RuntimeError("crashed")
        return run()

    builds = watch_builds(monkeypatch)
    boss.patch("/v1/project", {"generateExamples": True}).ok()
    boss.bay.settle(["build"])
    assert boss.bay.another_process(crash_at_the_end).deliver("examples", *boss.bay.take("examples"))
    wait(100)
    boss.bay.tick()
    assert (len(model.asked), all(each.examples for each in builds[-1].values())) == (7, True)


def test_the_job_writes_only_where_its_function_may(boss, model):
    def note(name, run):
        written.extend(run.args[0] if name in ("table.write", "table.append") else ())
        return steps(name, run)

    written, steps = [], Steps()
    switch(boss)
    boss.put(f"{CONNECTORS}/crm/snapshot", {"tools": [tool("new")]}).ok()
    boss.bay.settle(["build"])
    boss.bay.another_process(note).settle(["examples"])
    statement = FUNCTIONS["generate_examples"]["Policies"][1]["Statement"][0]
    allowed = statement["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]
    assert {type(each).__name__ for each in written} == {"Put", "Add"}
    assert [each for each in written if not any(fnmatch(each.address.partition, pattern) for pattern in allowed)] == []
    assert {"blobs.put", "blobs.delete", "data_keys.unwrap"}.isdisjoint(steps)


def test_a_silent_model_delays_no_refresh_and_no_build_in_serve(boss, model, server):
    released, others = threading.Event(), [boss.bay.new_project() for _ in range(2)]
    model.script += [released.wait] * 3
    for person in others:
        person.add_catalog("crm", TOOLS[:1])
    gateway = boss.bay.gateway
    with Workers(gateway, gateway.backend.queues, schedule=True):
        try:
            for person in boss, *others:
                person.patch("/v1/project", {"generateExamples": True}).ok()
            eventually(lambda: len(model.asked) == 2)
            boss.put(f"{CONNECTORS}/new", {"url": server.url}).ok()
            eventually(lambda: boss.names(namespace="new"))
            assert progress(boss, "state", "done") == ("writing", 0)
        finally:
            released.set()
        eventually(lambda: all(progress(person, "state") == ("done",) for person in (boss, *others)))
    assert progress(boss) == ("done", 9, 9)
