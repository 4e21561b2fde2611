"""Usage reports, before and after the log is added up."""

import random
import time
from collections import Counter

import pytest

from tests.parts.taps import ItemsRead, Steps, once_before
from tests.services.audit.conftest import DAY, logged, write_calls
from toolbay.domain.times import day_of
from toolbay.services.audit import counting

pytestmark = pytest.mark.usefixtures("noon")


def usage(admin, by, **query):
    rows = {}
    while True:
        page = admin.get("/v1/usage", by=by, **query).ok()
        rows |= {each["name"]: (each["calls"], each["errors"]) for each in page["rows"]}
        if page["nextCursor"] is None:
            return rows
        query["cursor"] = page["nextCursor"]


def test_a_call_counts_at_once_and_the_same_once_it_is_added_up(admin, bay, ada, crm, wait):
    for person, name in (ada, "crm/find"), (ada, "crm/fail"), (admin, "crm/find"), (ada, "none/x"):
        person.call(name)
    expected = {
        "user": {"ada": (3, 2), "admin": (1, 0)},
        "connector": {"crm": (3, 1), "none": (1, 1)},
        "tool": {"crm/fail": (1, 1), "crm/find": (2, 0), "none/x": (1, 1)},
        "day": {day_of(time.time()): (4, 2)},
    }
    times = [each["durationMs"] for each in logged(admin, toolName="find")]
    for _ in range(3):
        assert {by: usage(admin, by, limit=1) for by in expected} == expected
        row = admin.get("/v1/usage", by="tool").ok()["rows"][1]
        assert (row["totalMs"], row["maxMs"], row["averageMs"]) == (sum(times), max(times), round(sum(times) / 2))
        wait(600)
        bay.tick()
    assert usage(bay.new_project(), "user") == {}


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_calls_days_and_sweeps_counts_each_call_once(any_bay, wait, seed):
    admin, chance, made = any_bay.new_project(), random.Random(seed), Counter()
    for _ in range(12):
        user, count = chance.choice(["ada", "名前", "=1+1", "a#b"]), chance.randrange(1, 5)
        write_calls(admin, count, time.time(), user=user)
        made[day_of(time.time()), user] += count
        wait(chance.choice([1, 200, DAY, 3 * DAY]))
        if chance.random() < 0.6:
            any_bay.tick()
        since, until = sorted(chance.choices([day for day, _ in made], k=2))
        expected = sum((Counter({user: n}) for (day, user), n in made.items() if since <= day <= until), Counter())
        assert usage(admin, "user", since=since, until=until, limit=2) == {user: (n, 0) for user, n in expected.items()}


def test_two_counts_at_once_and_a_count_during_a_report_add_nothing_twice(admin, bay, wait):
    def count():
        counting.count_usage(bay.gateway, admin.project_id)

    write_calls(admin, 5, time.time())
    wait(600)
    counting.count_usage(bay.another_process(tap=once_before("table.write", count)).gateway, admin.project_id)
    assert usage(admin, "user") == {"bot": (5, 0)}
    write_calls(admin, 5, time.time())
    wait(600)
    queries = []

    def before_the_totals_are_read(name, run):
        if name == "table.query" and run.args[0].endswith("#usage#user") and not queries:
            queries.append(count())
        return run()

    assert usage(admin.on(bay.another_process(tap=before_the_totals_are_read)), "user") == {"bot": (10, 0)}


def test_totals_outlast_the_log_and_a_report_has_thirty_days_unless_told(admin, bay, wait):
    write_calls(admin, 3, time.time())
    day = day_of(time.time())
    wait(29 * DAY)
    bay.tick()
    assert usage(admin, "day") == {day: (3, 0)}
    wait(300 * DAY)
    assert (usage(admin, "day"), logged(admin), usage(admin, "day", since=day)) == ({}, [], {day: (3, 0)})
    assert usage(admin, "tool", until=f"{day}T09:00Z") == {"crm/find": (3, 0)}
    assert usage(admin, "tool", until=f"{day}T00:00Z") == {}
    assert "later than" in admin.get("/v1/usage", since="2999-01-01").error(400)


def test_a_clock_that_was_a_year_ahead_stops_no_later_count(admin, bay, wait):
    wait(365 * DAY)
    write_calls(admin, 1, time.time())
    wait(600)
    bay.tick()
    wait(-365 * DAY)
    write_calls(admin, 2, time.time())
    wait(600)
    bay.tick()
    assert usage(admin, "user") == {"bot": (2, 0)}


def test_a_report_reads_a_bounded_number_of_items_and_says_when_it_is_behind(admin, bay, wait, monkeypatch):
    monkeypatch.setattr(counting, "_MOST_AT_ONCE", 1500)
    write_calls(admin, 5000, time.time(), user=lambda number: f"user-{number % 50}")
    wait(600)
    reader = admin.on(bay.another_process(tap=(read := ItemsRead())))
    behind = reader.get("/v1/usage", by="day").ok()
    assert (bool(behind["countedUntil"]), behind["rows"][0]["calls"], read.count < 3000) == (True, 2000, True)
    bay.settle()  # the report has asked for the count
    read.count = 0
    whole = reader.get("/v1/usage", by="user").ok()
    assert (whole["countedUntil"], [each["calls"] for each in whole["rows"]], read.count < 20) == (
        None,
        50 * [100],
        True,
    )


def test_a_day_with_too_many_names_still_counts_every_call(any_bay, wait):
    admin = any_bay.new_project()
    for start in 0, 700:
        write_calls(admin, 700, time.time(), subject=lambda number, start=start: f"{start + number}{'名' * 500}")
        wait(600)
        any_bay.tick()
    rows = usage(admin, "tool", limit=500)
    assert (sum(calls for calls, _ in rows.values()), 0 < rows["(others)"][0] < 700) == (1400, True)


def test_a_call_writes_once_and_to_no_item_that_another_call_writes(admin, bay, crm):
    written, steps = [], Steps()

    def tap(name, run):
        written.extend([put.address for put in run.args[0]] if name == "table.append" else [])
        return steps(name, run)

    caller = admin.on(bay.another_process(tap=tap))
    caller.call("crm/find")
    steps.clear()
    for _ in range(2):
        caller.call("crm/find")
    assert steps == 2 * ["table.get", "table.append"]
    assert len(set(written)) == len(written)


@pytest.mark.parametrize("query", ["since=0001-01-01", "until=0001-01-02"])
def test_the_first_days_of_the_calendar_are_no_fault(admin, query):
    assert admin.get(f"/v1/usage?by=day&{query}").status in (200, 400)
