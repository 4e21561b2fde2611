"""Whatever fails, and whenever: readers see one whole catalog, the system ends on the newest, and no call runs twice.

FAULT_SEEDS=200 runs more seeds.
"""

import itertools
import json
import os
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest

from tests.parts.gateway import CALL, CONNECTORS, SEARCH
from tests.parts.taps import Turns
from tests.parts.upstream import form, input_required, text, tool
from toolbay.domain.errors import Unavailable
from toolbay.domain.stored_calls import LEASE_SECONDS

FAULTS = "refused", "answer lost", "crash before", "crash after"
DAY = 24 * 3600


class Crash(BaseException):
    """Like the end of a process, it is caught by no handler."""


class Faulty:
    """The tap of one process. `choose()` gives the fault of the next step, or None."""

    def __init__(self, choose, pause=lambda: None):
        self._choose, self._pause, self._is_dead = choose, pause, False

    def __call__(self, name, run):
        self._pause()
        fault = "crash before" if self._is_dead else self._choose()
        answer = None if fault in ("refused", "crash before") else run()
        self._pause()
        if fault in ("refused", "answer lost"):
            raise Unavailable("The back end is down.")
        if fault:
            self._is_dead = True
            raise Crash
        return answer


def catalog(version):
    return [tool(f"v{version}_{n}", f"Edition {version}") for n in range(2 + version % 3)]


def version_seen(person, key):
    answer = person.get(SEARCH, query="edition", namespace=key).ok()
    assert answer["tools"], "a reader saw nothing"
    version = int(answer["tools"][0]["description"].split()[1])
    seen = sorted((hit["toolName"], hit["description"]) for hit in answer["tools"])
    assert seen == [(each["name"], each["description"]) for each in catalog(version)]
    assert answer["total"] == len(seen)
    return version


def run_job(bay, tap, queue, body):
    """Says whether it has to be delivered again."""
    process = bay.another_process(tap=tap)
    try:
        return process.deliver(queue, body)
    except Crash:
        return True
    finally:
        process.close()


def waiting_jobs(bay):
    return [(queue, body) for queue in ("refresh", "build", "calls") for body in bay.take(queue)]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_any_one_step_loses_nothing(bay, admin, server, fault):
    def announce(name, run):
        if name == "events.emit":
            announced.update(json.loads(run.args[1])["added"])
        return run()

    announced, bay = set(), bay.another_process(tap=announce)
    server.tools = catalog(0)
    admin.add_server("crm", server)
    for version in itertools.count(1):
        faults = iter([*[None] * (version - 1), fault])
        server.tools = catalog(version)
        admin.post(f"{CONNECTORS}/crm/refresh").ok(202)
        while jobs := waiting_jobs(bay):
            for queue, body in jobs:
                if run_job(bay, Faulty(lambda faults=faults: next(faults, None)), queue, body):
                    bay.gateway.backend.queues.send(queue, [body])
                assert version_seen(admin, "crm") in (version - 1, version)
        bay.tick()
        assert version_seen(admin, "crm") == version
        assert f"v{version}_0" in announced
        if list(faults):  # the pipeline has fewer steps than this, so each has had its fault
            assert version > 20
            return


class Storm:
    """An admin who keeps changing two catalogs, with workers and readers. A seed decides every step and fault."""

    NEWEST = 4

    def __init__(self, admin, server, seed):
        self.admin, self.bay, self.server = admin, admin.bay, server
        self.chance = random.Random(seed)
        self.turns = Turns(self.chance)
        self.queued, self.working = [], ["changes"]

    def change(self):
        try:
            for version in range(1, self.NEWEST + 1):
                self.server.tools = catalog(version)
                self.until_acknowledged(202, "POST", f"{CONNECTORS}/crm/refresh")
                self.until_acknowledged(200, "PUT", f"{CONNECTORS}/files/snapshot", {"tools": catalog(version)})
                for _ in range(self.chance.randrange(40)):
                    self.turns.pause()
        finally:
            self.working.remove("changes")

    def work(self):
        while self.is_raging():
            self.turns.pause()
            if self.queued:
                self.working.append(job := self.queued.pop(self.chance.randrange(len(self.queued))))
                try:
                    is_lost, is_doubled = self.chance.random() < 0.1, self.chance.random() < 0.1
                    failed = not is_lost and run_job(self.bay, self.faulty(), *job)
                    self.queued += [job] * (is_doubled + failed)
                finally:
                    self.working.remove(job)

    def read(self, person, *, stays_warm):
        process, last = None, 0
        while self.is_raging():
            if not (process and stays_warm):
                process = self.bay.another_process(tap=Faulty(lambda: None, self.turns.pause))
            version_seen(person.on(process), "crm")
            last, before = version_seen(person.on(process), "files"), last
            assert last >= before

    def is_raging(self):
        self.queued += waiting_jobs(self.bay)
        return self.queued or self.working

    def faulty(self):
        return Faulty(lambda: self.chance.choice(FAULTS) if self.chance.random() < 0.03 else None, self.turns.pause)

    def until_acknowledged(self, status, *request):
        while True:
            with suppress(Crash):
                if self.admin.on(self.bay.another_process(tap=self.faulty())).send(*request).status == status:
                    return


@pytest.mark.parametrize("seed", range(int(os.environ.get("FAULT_SEEDS", "5"))))
def test_workers_that_race_and_fail_show_whole_catalogs_and_end_on_the_newest(bay, admin, server, wait, seed):
    server.tools = catalog(0)
    admin.add_server("crm", server, auth="headers")
    admin.add_account("crm", "one")
    (member := admin.new_key("member")).add_account("crm", "another")
    admin.add_catalog("files", catalog(0))
    storm = Storm(admin, server, seed)
    readers = partial(storm.read, admin, stays_warm=True), partial(storm.read, member, stays_warm=False)
    storm.turns.run(storm.change, *[storm.work] * 3, *readers)
    wait(DAY)
    bay.tick()
    assert {version_seen(person, key) for person in (admin, member) for key in ("crm", "files")} == {Storm.NEWEST}
    assert {member.listed(key)["status"] for key in ("crm", "files")} == {"ready"}


class Turnover(Storm):
    """Accounts come and go, each with some of four tools. Many need no build, while builds drop those of the gone."""

    def change(self):
        self.tools = {}
        try:
            for token in map(str, range(8)):
                self.server.tools_for[token] = [tool(name) for name in sorted(self.chance.sample("abcd", 2))]
                body = {"label": token, "headers": {"Authorization": f"Bearer {token}"}}
                person = replace(self.admin, acting_as=token)
                made = person.post(f"{CONNECTORS}/crm/accounts", body).ok(201)
                self.tools[person] = [f"crm/{each['name']}" for each in self.server.tools_for[token]]
                for _ in range(self.chance.randrange(150)):
                    self.turns.pause()
                if self.chance.random() < 0.6:
                    person.delete(f"{CONNECTORS}/crm/accounts/{made['id']}").ok(204)
                    self.tools[person] = []
                    self.admin.patch(f"{CONNECTORS}/crm", {"displayName": token}).ok()  # which asks for a build
        finally:
            self.working.remove("changes")


@pytest.mark.parametrize("seed", range(int(os.environ.get("FAULT_SEEDS", "5"))))
def test_accounts_that_come_and_go_among_racing_builds_end_with_their_own_tools(bay, admin, server, wait, seed):
    admin.add_server("crm", server, auth="headers")
    bay.tick()
    storm = Turnover(admin, server, seed)
    storm.turns.run(storm.change, *[storm.work] * 3)
    wait(600)  # too soon for the build before a collection, which would mend anything
    bay.tick()
    assert {person: person.names(namespace="crm") for person in storm.tools} == storm.tools


class Rush(Storm):
    """People race to decide, answer and cancel calls, while workers lose, double and drop their jobs, and die."""

    def change(self):
        try:
            for n in range(4):
                self.attempt(
                    self.member, "POST", CALL, {"connectionKey": "crm", "toolName": "pay", "arguments": {"n": n}}
                )
        finally:
            self.working.remove("changes")

    def respond(self):
        self.working.append("people")
        try:
            for _ in range(25):
                self.turns.pause()
                for call in self.member.get("/v1/calls").ok()["calls"][:1]:
                    path, luck = f"/v1/calls/{call['callId']}", self.chance.random()
                    if luck < 0.05:
                        self.attempt(self.member, "DELETE", path)
                    elif call["status"] == "needs_input":
                        self.attempt(self.member, "POST", f"{path}/answer", {"action": "accept"})
                    else:
                        self.attempt(self.admin, "POST", f"{path}/decision", {"approve": luck > 0.1})
                    if luck > 0.9:
                        self.wait(LEASE_SECONDS + 1)
        finally:
            self.working.remove("people")

    def attempt(self, person, *request):
        with suppress(Crash):
            person.on(self.bay.another_process(tap=self.faulty())).send(*request)


def pay(call):
    """It asks first, and pays when it has an answer."""
    return text("Paid.") if call.params.get("inputResponses") else input_required(sure=form("Sure?"))


def check_each_ran_at_most_once(admin, member, server):
    """Every call has ended, is logged once, and tells the truth of whether it ran. Returns how they ended."""
    entries = [each for each in admin.get("/v1/activity").ok()["activity"] if each["callId"]]
    made = [each["callId"] for each in reversed(entries) if each["action"] == "call.request"]
    assert sorted(each["callId"] for each in entries if each["action"] == "tool.call") == sorted(made)
    rounds = Counter((call.arguments["n"], bool(call.params.get("inputResponses"))) for call in server.calls)
    assert set(rounds.values()) <= {1}
    ended = [member.stored({"callId": each}) for each in made]
    assert sum(each["ok"] for each in ended) <= sum(is_paid for _, is_paid in rounds)
    assert sum(each["ok"] or "may have run" in each["message"] for each in ended) >= len({n for n, _ in rounds})
    return [each["status"] for each in ended]


@pytest.fixture
def member(admin, server):
    server.tools, server.results = [tool("pay")], {"pay": pay}
    admin.add_server("crm", server, questions=True)
    admin.put("/v1/project/rules", {"rules": [{"effect": "approve"}]}).ok()
    return admin.new_key("member")


@pytest.mark.parametrize("seed", range(int(os.environ.get("FAULT_SEEDS", "5"))))
def test_a_stored_call_runs_at_most_once_whatever_races_or_fails(bay, admin, server, member, wait, seed):
    rush = Rush(admin, server, seed)
    rush.member, rush.wait = member, wait
    rush.turns.run(rush.change, *[rush.work] * 3, *[rush.respond] * 3)
    for call in member.get("/v1/calls").ok()["calls"]:
        member.delete(f"/v1/calls/{call['callId']}")
    bay.tick()
    assert check_each_ran_at_most_once(admin, member, server)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_any_one_step_of_the_worker_never_runs_a_call_twice(bay, admin, server, member, wait, fault):
    server.results = {}
    for n in itertools.count():
        faults = iter([*[None] * n, fault])
        call = member.call("crm/pay", {"n": n})
        bay.take("calls")
        admin.decide(call).ok()
        (body,) = bay.take("calls")
        run_job(bay, Faulty(lambda faults=faults: next(faults, None)), "calls", body)
        assert not bay.deliver("calls", body)
        wait(LEASE_SECONDS + 1)
        ended, runs = member.stored(call), sum(each.arguments == {"n": n} for each in server.calls)
        assert (ended["status"], runs) in (("done", 1), ("lost", 0), ("lost", 1))
        assert ended["ok"] or "may have run" in ended["message"]
        assert ended["ok"] or "crash" in fault or runs == 0, "a passing fault lost a result"
        if list(faults):
            assert n > 10
            return
