"""A new process's first answer from a 10,000-tool index, on the AWS emulator, beside a handler that does nothing."""

import json
import resource
import sqlite3
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.corpora import Server, grown
from benchmarks.figures import print_table
from benchmarks.folders import SEARCH, check_answer, filled, search_event
from tests.parts.emulator import Emulator, start_emulator
from toolbay.storage.ports import Address, Backend, Put
from toolbay_cli.local.folder import Folder

_ROUNDS = 41

_BARE = f"""
import boto3, numpy
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
clients = boto3.client("dynamodb"), boto3.client("s3")
resolver = APIGatewayHttpResolver(enable_validation=True)
@resolver.get({SEARCH!r})
def search(limit: int = 10) -> dict:
    return {{"ranking": "bm25"}}
handler = resolver.resolve
"""
_SEARCH = "from toolbay_functions.search_tools.app import handler"

# Lambda freezes a process after its answer, so the time that Python takes to end is no part of a cold start.
_INVOKE = """
import json, os, sys
print(json.dumps(handler(json.load(sys.stdin), None)), flush=True)
os._exit(0)
"""


def run() -> None:
    catalog = grown(10_000)
    with TemporaryDirectory() as path, start_emulator(Path(path)) as emulator:
        rows = [_measure(servers, emulator, path) for servers in (_regrouped(catalog, 20), catalog)]
    header = ["Median cold start, 10,000 tools", "Search function, ms", "Bare handler, ms", "Search ÷ bare"]
    print_table([*header, "Elapsed, search ÷ bare"], rows)
    print("\nThe times are the processor's. The elapsed ratio includes the time that the emulator takes to answer.")


def _regrouped(catalog: list[Server], count: int) -> list[Server]:
    """A cold start reads every connector's record, so their number counts as well as that of the tools."""
    tools = [tool | {"name": f"{server['key']}_{tool['name']}"} for server in catalog for tool in server["tools"]]
    return [{"key": f"part-{number}", "tools": tools[number::count]} for number in range(count)]


def _measure(catalog: list[Server], emulator: Emulator, home: str) -> list[object]:
    aws = emulator.provision()
    with filled(catalog, None) as folder:
        _copy(folder, aws.backend)
        event = search_event(folder, "slack post message", "bm25")
    # The layer ships its bytecode. Here the first round writes it, and is not counted.
    environment = aws.environment | {"HOME": home, "PYTHONPYCACHEPREFIX": home, "OPENBLAS_NUM_THREADS": "1"}
    rounds = np.array([[_start(code, event, environment) for code in (_SEARCH, _BARE)] for _ in range(1 + _ROUNDS)])[1:]
    milliseconds = (round(1000 * seconds) for seconds in np.median(rounds[:, :, 0], axis=0))
    ratios = (f"{ratio:.2f}" for ratio in np.median(rounds[:, 0] / rounds[:, 1], axis=0))
    return [f"In {len(catalog)} connectors", *milliseconds, *ratios]


def _copy(folder: Folder, backend: Backend) -> None:
    """Much quicker than filling the emulator through the handlers."""
    with closing(sqlite3.connect(folder.path / "toolbay.sqlite")) as database:
        items = database.execute("SELECT partition, name, data, version FROM items").fetchall()
    backend.table.append([Put(Address(partition, name), data, version) for partition, name, data, version in items])
    for name in folder.gateway.archive(folder.project_id).names(["indexes"]):
        backend.blobs.put(name, folder.gateway.backend.blobs.get(name))


def _start(code: str, event: dict[str, Any], environment: Mapping[str, str]) -> tuple[float, float]:
    """Processor seconds, and elapsed ones."""
    used, began = _used_by_children(), time.perf_counter()
    command = [sys.executable, "-c", code + _INVOKE]
    answer = subprocess.check_output(command, input=json.dumps(event), env=environment, text=True)
    taken = _used_by_children() - used, time.perf_counter() - began
    check_answer(json.loads(answer), "bm25")
    return taken


def _used_by_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
