import time

import pytest

from tests.parts.upstream import Upstream, text, tool
from toolbay.domain.activity import Activity
from toolbay.domain.ids import first_id_at
from toolbay.services import activity

DAY = 24 * 3600


@pytest.fixture
def crm(admin):
    tools = [tool("find", read_only=True), tool("drop"), tool("fail")]
    with Upstream(tools, results={"fail": text("No.", isError=True)}) as server:
        admin.add_server("crm", server)
        yield server


@pytest.fixture
def ada(admin):
    return admin.new_key("ada", name="Laptop")


@pytest.fixture
def noon(wait):
    """So that no test meets midnight by chance."""
    wait(DAY + DAY / 2 - time.time() % DAY)


def logged(person, **filters):
    entries, query = [], filters
    while True:
        page = person.get("/v1/activity", **query).ok()
        entries += page["activity"]
        if page["nextCursor"] is None:
            return entries
        query = filters | {"cursor": page["nextCursor"]}


def write_calls(admin, count, at, **fields):
    """Quicker than making them. A field may be a function of the call's number."""
    puts = []
    for number in range(count):
        given = {name: value(number) if callable(value) else value for name, value in fields.items()}
        given = {"user": "bot", "connection_key": "crm", "subject": "find", "duration_ms": 10} | given
        moment = at + number / 1e5
        entry = Activity(id=f"{first_id_at(moment)}{number:010}", at=moment, action="tool.call", **given)
        puts += activity.writes_of(admin.project_id, entry)
    admin.bay.gateway.backend.table.append(puts)
