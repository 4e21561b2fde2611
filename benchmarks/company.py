"""A company: 2,000 connectors, and 5,000 users with 5 accounts each. Each lacks another 3 of one server's 119 tools."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import grown, servers, timing_queries
from benchmarks.figures import median_seconds, print_table
from tests.parts.company import add_users, lacking_three
from tests.parts.gateway import CONNECTORS, SEARCH, Person, embedded_bay
from tests.parts.taps import ItemsRead
from tests.parts.upstream import Upstream
from toolbay.domain.limits import CONNECTORS_PER_PROJECT

_USERS = 5000
_IN_TURN = 1000
_WITH_ACCOUNTS = 40  # of the other connectors. The rest need no credential, and so are in everyone's view.
_LARGE = "large"

# In a new process, with no index to start from.
_BUILD = """
import re, sys, time
from pathlib import Path
from toolbay.services.indexing.build import build
from toolbay.storage.layout import Layout
from toolbay_cli.local.folder import open_folder
with open_folder(Path(sys.argv[1]), semantic="off") as folder:
    build(folder.gateway, Layout(sys.argv[2]))
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1], time.process_time())
"""


def run() -> None:
    tools = next(each["tools"] for each in servers("vendors") if len(each["tools"]) >= 119)[:119]
    with Upstream() as server:
        with _company(server, tools, _USERS // 10) as (admin, _, path):
            few = _cold_build(admin, path)
        with _company(server, tools, _USERS) as (admin, members, path):
            many = _cold_build(admin, path)
            rows = [
                [name, a, b, f"{b / a:.2f}"]
                for name, a, b in zip(("Peak, MB", "Processor seconds"), few, many, strict=True)
            ]
            print_table(["A cold build", f"{_USERS // 10:,} users", f"{_USERS:,} users", "Times"], rows)
            admin.bay.tick()
            _searches(members)
            server.tools = lacking_three(tools, "newcomer")
            _routine_work(admin)


@contextmanager
def _company(server: Upstream, tools: list[object], users: int) -> Iterator[tuple[Person, list[Person], Path]]:
    """Not indexed yet. No job runs, so the server is not asked."""
    listed = [each["tools"] for each in grown(10_000) if each["tools"]]
    others = {f"c{number}": each[:5] for number, each in enumerate(islice(cycle(listed), CONNECTORS_PER_PROJECT - 1))}
    personal = list(others)[:_WITH_ACCOUNTS]

    def tools_of(user: str) -> dict[str, list[object]]:
        chosen = (personal[(int(user) + 7 * step) % _WITH_ACCOUNTS] for step in range(4))
        return {_LARGE: lacking_three(tools, user), **{key: others[key] for key in chosen}}

    with TemporaryDirectory() as path, embedded_bay(Path(path)) as bay:
        admin = bay.new_project()
        for key in (_LARGE, *personal):
            admin.put(f"{CONNECTORS}/{key}", {"url": server.url, "auth": "headers"}).ok()
        for key in others.keys() - personal:
            admin.put(f"{CONNECTORS}/{key}", {}).ok()
            admin.put(f"{CONNECTORS}/{key}/snapshot", {"tools": others[key]}).ok()
        api_keys = add_users(bay.gateway, admin.project_id, map(str, range(users)), tools_of)
        bay.take("refresh"), bay.take("build")
        yield admin, [Person(bay, admin.project_id, key) for key in api_keys], Path(path)


def _cold_build(admin: Person, path: Path) -> tuple[int, int]:
    peak, seconds = subprocess.check_output([sys.executable, "-c", _BUILD, path, admin.project_id], text=True).split()
    return round(int(peak) / 1000), round(float(seconds))


def _searches(members: list[Person]) -> None:
    turns = list(zip(members[:_IN_TURN], cycle(timing_queries(40))))
    rows = []
    for name, path in ("Search", SEARCH), ("Listing", CONNECTORS):
        contenders = {
            "one": lambda turn, path=path: _ask(members[0], path, turn[1]),
            "many": lambda turn, path=path: _ask(turn[0], path, turn[1]),
        }
        median_seconds(contenders, turns, 1)
        one, many = median_seconds(contenders, turns, 2).values()
        rows.append([name, 1000 * one, 1000 * many, f"{many / one:.2f}"])
    print_table(["Median, warm", "One user, ms", f"{_IN_TURN:,} in turn, ms", "Times"], rows)


def _ask(person: Person, path: str, query: str) -> None:
    if (reply := person.get(path, query=query)).status != 200:
        raise RuntimeError(f"{path} was answered with {reply.body[:300]!r}")


def _routine_work(admin: Person) -> None:
    def measure(name: str) -> None:
        process.settle(["refresh"])
        rows.append([name, items.count, len(process.take("build"))])
        items.count = 0

    rows: list[list[object]] = []
    process = admin.bay.another_process(tap=(items := ItemsRead()))
    member = admin.new_key("newcomer")
    process.tick()
    measure("A tick of the schedule, with nothing due")
    added = (
        member.on(process)
        .post(f"{CONNECTORS}/{_LARGE}/accounts", {"label": "own", "headers": {"X-Key": "own"}})
        .ok(201)
    )
    measure("Adding an account, with its first refresh")
    if member.listed(_LARGE)["toolCount"] != 116:
        raise RuntimeError("The new account does not have its tools.")
    member.on(process).delete(f"{CONNECTORS}/{_LARGE}/accounts/{added['id']}").ok(204)
    measure("Removing it")
    print_table(["Routine work", "Items read", "Builds queued"], rows)
