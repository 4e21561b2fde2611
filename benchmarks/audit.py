"""The activity log and usage reports at a million calls, spread over 90 days."""

import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.figures import print_table
from tests.parts.gateway import CONNECTORS, Person, embedded_bay
from tests.parts.taps import ItemsRead
from toolbay.domain.activity import Activity
from toolbay.domain.ids import first_id_at
from toolbay.domain.times import day_of
from toolbay.services import activity

_CALLS, _DAYS, _USERS, _TOOLS = 1_000_000, 89, 1_000, 2_000
_DAY = 24 * 3600


def run() -> None:
    with TemporaryDirectory() as path, embedded_bay(Path(path)) as bay:
        admin = bay.new_project()
        _fill(admin)
        admin.put(f"{CONNECTORS}/server-1", {}).ok()
        began = time.perf_counter()
        bay.tick()
        counting = time.perf_counter() - began
        reader, day = admin.on(bay.another_process(tap=(read := ItemsRead()))), day_of(time.time() - 60 * _DAY)
        asked = {
            "The newest entries": "activity",
            "One user's": "activity?user=user-500",
            "One day's, 60 days ago": f"activity?since={day}&until={day}",
            "Changes to connectors": "activity?action=connector",
            "A tool that was never called": "activity?toolName=none",
            "Usage by day, 30 days": "usage?by=day",
            "Usage by user, 30 days": "usage?by=user",
            "Usage by tool, 30 days": "usage?by=tool",
            "Usage by tool, 90 days": f"usage?by=tool&since={day_of(time.time() - _DAYS * _DAY)}",
        }
        rows = []
        for name, target in asked.items():
            read.count = 0
            seconds = [_timed(reader, f"/v1/{target}") for _ in range(5)]
            rows.append([name, read.count // 5, f"{1000 * median(seconds):.1f}"])
        counted = sum(each["calls"] for each in admin.get("/v1/usage", since="2000-01-01").ok()["rows"])
    print_table(["A page of 100", "Items read", "ms"], rows)
    print_table(["Calls counted", "Seconds to count them all"], [[f"{counted:,}", round(counting)]])


def _timed(reader: Person, target: str) -> float:
    began = time.perf_counter()
    reader.get(target).ok()
    return time.perf_counter() - began


def _fill(admin: Person) -> None:
    chance, first, puts = random.Random(1), time.time() - _DAYS * _DAY, []
    for number in range(_CALLS):
        at, tool = first + number * _DAYS * _DAY / _CALLS, chance.randrange(_TOOLS)
        entry = Activity(
            f"{first_id_at(at)}{number:010}",
            at,
            f"user-{chance.randrange(_USERS)}",
            "tool.call",
            connection_key=f"server-{tool % 100}",
            subject=f"some_tool_{tool}",
            outcome="ok" if chance.random() < 0.95 else "MCP_ERROR",
            duration_ms=chance.randrange(2000),
        )
        puts += activity.writes_of(admin.project_id, entry)
        if len(puts) == 20_000:
            admin.bay.gateway.backend.table.append(puts)
            puts.clear()
