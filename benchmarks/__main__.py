"""Runs the named benchmarks, or all. Each is a module here with a `run()` that prints its figures as Markdown."""

import argparse
import os
from importlib import import_module

BENCHMARKS = (
    "ranking",
    "tuning",
    "speed",
    "agent",
    "handler",
    "cold_start",
    "scale",
    "company",
    "access",
    "audit",
    "proxy",
    "dashboard",
    "load",
    "crashes",
    "limits",
    "budgets",
    "answers",
    "model_apis",
    "apis",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; all by default")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(BENCHMARKS)}")
    os.environ.setdefault("POWERTOOLS_LOG_LEVEL", "WARNING")  # or each build puts a line among the tables
    for name in names:
        print(f"\n## {name}", flush=True)
        import_module(f"benchmarks.{name}").run()


if __name__ == "__main__":
    main()
