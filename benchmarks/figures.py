"""Taking and printing figures."""

import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import TypeVar

T = TypeVar("T")

_TURN = 20  # calls in a row: enough for a contender to have the processor's caches to itself, as it would in use


def median_seconds(
    contenders: Mapping[str, Callable[[T], object]], inputs: Sequence[T], rounds: int
) -> dict[str, float]:
    """The median call of each. They take turns, so that a busy machine slows all alike and their ratios hold."""
    taken: dict[str, list[float]] = {name: [] for name in contenders}
    for start in [*range(0, len(inputs), _TURN)] * rounds:
        for name, contender in contenders.items():
            for each in inputs[start : start + _TURN]:
                began = time.perf_counter()
                contender(each)
                taken[name].append(time.perf_counter() - began)
    return {name: median(seconds) for name, seconds in taken.items()}


def megabytes_of(pid: int, kind: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return round(int(re.findall(rf"{kind}:\s*(\d+)", status)[0]) * 1024 / 1e6)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
