"""The threads that run a data folder's queues, and what `/healthz` says of them."""

import sqlite3
import sys
import time
from contextlib import closing

import pytest

from tests.cli.local.test_exhaustion import no_new_threads
from tests.parts.gateway import CONNECTORS, eventually
from toolbay_cli.local import workers


@pytest.fixture
def running(bay, monkeypatch):
    monkeypatch.setattr(workers, "_STALLED_DISPATCHER_SECONDS", 0.3)
    monkeypatch.setattr("toolbay.storage.embedded.queues.LEASE_SECONDS", 0.2)
    usual = sys.getswitchinterval()
    with workers.Workers(bay.gateway, bay.gateway.backend.queues) as started:
        yield started
    sys.setswitchinterval(usual)


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "data/toolbay.sqlite", isolation_level=None)) as connection:
        yield connection


def health(admin):
    answer = admin.get("/healthz")
    return answer.ok()["status"] if answer.status == 200 else answer.error(503)


@pytest.mark.usefixtures("running")
def test_a_job_that_gets_no_thread_runs_later(admin, crm, caplog):
    with no_new_threads():
        admin.put(f"{CONNECTORS}/crm", {"url": crm.url}).ok()
        eventually(lambda: "run out of threads" in caplog.text)
    eventually(lambda: admin.names("find"))
    eventually(lambda: health(admin) == "ok")


@pytest.mark.usefixtures("running")
def test_health_says_when_the_queues_cannot_be_read_and_work_resumes_after(admin, crm, database):
    database.execute("ALTER TABLE messages RENAME TO lost")
    eventually(lambda: "could not start refresh jobs" in health(admin))
    database.execute("ALTER TABLE lost RENAME TO messages")
    admin.put(f"{CONNECTORS}/crm", {"url": crm.url}).ok()
    eventually(lambda: admin.names("find") and health(admin) == "ok")


@pytest.mark.usefixtures("running")
def test_health_says_when_the_dispatcher_is_blocked(admin, database):
    database.execute("INSERT INTO messages (queue, body, visible_at) VALUES ('build', '{}', ?)", [time.time() + 1])
    database.execute("BEGIN IMMEDIATE")
    eventually(lambda: "have not read the queues" in health(admin))
    database.execute("ROLLBACK")
    eventually(lambda: health(admin) == "ok")


@pytest.mark.usefixtures("running")
def test_health_says_when_every_worker_is_stuck(admin, crm, monkeypatch):
    monkeypatch.setitem(workers._AT_ONCE, "refresh", 1)
    monkeypatch.setattr(workers, "_STALLED_JOB_SECONDS", 0.1)
    crm.hang = True
    admin.put(f"{CONNECTORS}/crm", {"url": crm.url}).ok()
    eventually(lambda: "every refresh worker" in health(admin))
    crm.hang = False
    eventually(lambda: admin.names("find") and health(admin) == "ok")


def test_health_says_when_the_workers_have_stopped(admin, running):
    running.__exit__()
    assert "have stopped" in health(admin)


def test_a_job_that_was_queued_while_the_clock_was_ahead_still_runs(admin, crm, wait, request):
    wait(365 * 24 * 3600)
    admin.put(f"{CONNECTORS}/crm", {"url": crm.url}).ok()
    wait(-365 * 24 * 3600)
    request.getfixturevalue("running")
    eventually(lambda: admin.names("find"))
