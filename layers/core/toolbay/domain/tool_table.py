"""The tool table: every distinct tool of a project as a numbered row, and the rows of each snapshot.

It is the part of the index that views are made from. It needs no numpy and holds no text to rank,
so connector listing loads it alone.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from toolbay.domain.connectors import Connector
from toolbay.domain.packed import PackedStrings
from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tools import Tool

TOOL_TABLE_FORMAT = 1

Rows = memoryview  # of uint32, ascending, and so in order of key and then of name


def pack_rows(rows: Iterable[int]) -> Rows:
    return memoryview(array("I", rows))


NO_ROWS = pack_rows(())


@dataclass(frozen=True, slots=True)
class Source:
    """A connector, with every snapshot of it that an account holds."""

    connector: Connector
    snapshots: Sequence[Snapshot]

    def distinct_tools(self) -> list[Tool]:
        by_identity = {(tool.name, tool.version): tool for each in self.snapshots for tool in each.tools.values()}
        return [by_identity[identity] for identity in sorted(by_identity)]


class ToolTable:
    def __init__(self, state: dict[str, Any]) -> None:
        self.state = state
        self.names = PackedStrings(state["names"])
        self.versions = PackedStrings(state["versions"])
        self.claims_read_only: bytes = state["read_only"]
        self._keys: list[str] = state["keys"]
        self._starts: list[int] = state["starts"]
        self._snapshots: dict[str, dict[str, bytes]] = state["snapshots"]

    @classmethod
    def of(cls, sources: Sequence[Source]) -> Self:
        """Sources come in order of key. Their `distinct_tools`, one after another, are the rows."""
        tools: list[Tool] = []
        starts, snapshots = [], {}
        for source in sources:
            distinct = source.distinct_tools()
            row_of = {tool.version: row for row, tool in enumerate(distinct, start=len(tools))}
            snapshots[source.connector.generation] = {
                snapshot.digest: pack_rows(row_of[tool.version] for tool in snapshot.tools.values()).tobytes()
                for snapshot in source.snapshots
            }
            starts.append(len(tools))
            tools += distinct
        state = {
            "names": PackedStrings.of(tool.name for tool in tools).state,
            "versions": PackedStrings.of(tool.version for tool in tools).state,
            "read_only": bytes(tool.claims_read_only for tool in tools),
            "keys": [source.connector.key for source in sources],
            "starts": starts,
            "snapshots": snapshots,
        }
        return cls(state)

    def __len__(self) -> int:
        return len(self.names)

    def key(self, row: int) -> str:
        return self._keys[bisect_right(self._starts, row) - 1]

    def snapshots(self, generation: str) -> Iterable[str]:
        return self._snapshots.get(generation, {}).keys()

    def rows(self, generation: str, snapshot: str) -> Rows | None:
        packed = self._snapshots.get(generation, {}).get(snapshot)
        return None if packed is None else memoryview(packed).cast("I")

    def find(self, rows: Rows, name: str) -> int | None:
        """The row with that tool name, among rows of one connector."""
        position = bisect_left(rows, name, key=self.names.__getitem__)
        return rows[position] if position < len(rows) and self.names[rows[position]] == name else None

    def all_snapshots(self) -> set[str]:
        return {digest for digests in self._snapshots.values() for digest in digests}
