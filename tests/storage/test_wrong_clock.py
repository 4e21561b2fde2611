"""A data folder under a clock that jumps ahead."""

import sqlite3
import time
from contextlib import closing

from tests.parts.gateway import embedded_bay
from tests.parts.upstream import tool
from toolbay.services.identity import authentication
from toolbay.services.people import sessions
from toolbay.storage.ports import Address, Put

DAY = 24 * 3600


def whole_log(admin):
    entries, query = [], {}
    while True:
        page = admin.get("/v1/activity", limit=3, **query).ok()
        entries += page["activity"]
        if page["nextCursor"] is None:
            return entries
        query = {"cursor": page["nextCursor"]}


def test_minutes_of_work_a_year_ahead_lose_nothing_and_bury_nothing(admin, bay, tmp_path, monkeypatch):
    admin.add_catalog("crm", [tool("a")])
    admin.upload("crm", [tool("a", "Changed.")])
    brief = admin.new_key("ada", expiresIn=3600)
    session = sessions.open_session(bay.gateway, admin.key).token.text
    log, changes, clock = whole_log(admin), admin.get("/v1/mcp-connectors/crm/changes").ok(), time.time
    for minute in range(7):
        with monkeypatch.context() as patch, embedded_bay(tmp_path / "data") as started:
            patch.setattr(time, "time", lambda minute=minute: clock() + 365 * DAY + 60 * minute)
            started.tick()
            admin.on(started).new_key("ahead")
    later = admin.new_key("later")
    newest, *older = whole_log(admin)
    assert (newest["subject"], older[: len(log)], len(older)) == (later.key_id, log, len(log) + 7)
    assert changes["changes"]
    assert admin.get("/v1/mcp-connectors/crm/changes").ok() == changes
    brief.get("/v1/keys").ok()
    assert authentication.identify(bay.gateway, session, kinds=["session"]).user == "admin"


def test_short_commands_delete_expired_rows_in_the_end_even_after_a_jump(tmp_path, wait):
    def command(*puts):
        with embedded_bay(tmp_path) as bay:
            bay.gateway.backend.table.append(puts)
        with closing(sqlite3.connect(tmp_path / "toolbay.sqlite")) as database:
            return database.execute("SELECT count(*) FROM items WHERE partition = 'log'").fetchone()[0]

    command(*(Put(Address("log", str(number)), "", 1, expires_at=int(time.time()) + 60) for number in range(700)))
    wait(365 * DAY)
    assert command() == 700
    wait(-365 * DAY)
    for _ in range(4):
        wait(DAY)
        left = command()
    assert left == 0
