"""A real `toolbay serve` to prove things on, and made-up tools for it. Memory is read from Linux's /proc."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from benchmarks.figures import megabytes_of
from tests.parts.gateway import eventually
from tests.parts.serve import Serve
from tests.parts.upstream import tool


@contextmanager
def fresh_serve() -> Iterator[Serve]:
    with TemporaryDirectory() as folder, Serve(Path(folder, "data")) as served:
        yield served


def made_up(count: int, text: str = "") -> list[dict[str, Any]]:
    return [tool(f"action_{n}", f"Does thing{n % 997} to item{n % 89}. {text}") for n in range(count)]


def add_catalog(served: Serve, key: str, tools: list[dict[str, Any]]) -> None:
    served.client.put_connector(key)
    served.client.put_snapshot(key, tools)


def wait_for_index(served: Serve) -> None:
    eventually(lambda: not served.client.project()["indexing"], 300)


def megabytes(served: Serve, kind: Literal["VmRSS", "VmHWM"] = "VmRSS") -> int:
    """Resident memory: now, or at its peak."""
    return megabytes_of(served.process.pid, kind)
