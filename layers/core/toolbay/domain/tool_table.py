"""The tool table: every distinct tool of a project as a numbered row, and the rows of each snapshot.

It is the part of the index that views are made from. It needs no numpy and holds no text to rank,
so connector listing loads it alone.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import Any, Self

from toolbay.domain.accounts import Account, Selection
from toolbay.domain.connectors import Connector
from toolbay.domain.ids import digest
from toolbay.domain.packed import PackedStrings
from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tools import Tool

TOOL_TABLE_FORMAT = 1

Rows = memoryview  # of uint32, ascending, and so in order of key and then of name


def pack_rows(rows: Iterable[int]) -> Rows:
    return memoryview(array("I", rows))


NO_ROWS = pack_rows(())


class ConnectorTools:
    """A connector's distinct tools, and which of them each snapshot has. It keeps no snapshot, as there may be many."""

    def __init__(self, connector: Connector) -> None:
        self.connector = connector
        self.tools: dict[str, Tool] = {}  # by version
        self.snapshots: dict[str, tuple[str, ...]] = {}  # the versions of each, in order of name
        self.examples: dict[str, tuple[str, ...]] = {}  # by version, of the tools that have any

    def add(self, snapshot: Snapshot) -> None:
        kept = (self.tools.setdefault(tool.version, tool) for tool in snapshot.tools.values())
        self.snapshots[snapshot.digest] = tuple(tool.version for tool in kept)  # so that equal versions are one string

    def distinct_tools(self) -> list[Tool]:
        return sorted(self.tools.values(), key=lambda tool: (tool.name, tool.version))


class ToolTable:
    def __init__(self, state: dict[str, Any]) -> None:
        self.state = state
        self.names = PackedStrings(state["names"])
        self.versions = PackedStrings(state["versions"])
        self.claims_read_only: bytes = state["read_only"]
        # The first release's tables lack it. They still serve, so that an upgrade interrupts no listing or call.
        self.claims_destructive: bytes | None = state.get("destructive")
        self._keys: list[str] = state["keys"]
        self._starts: list[int] = state["starts"]
        self._snapshots: dict[str, dict[str, bytes]] = state["snapshots"]

    @classmethod
    def of(cls, sources: Sequence[ConnectorTools]) -> Self:
        """Sources come in order of key. Their `distinct_tools`, one after another, are the rows."""
        tools: list[Tool] = []
        starts, snapshots = [], {}
        for source in sources:
            distinct = source.distinct_tools()
            row_of = {tool.version: row for row, tool in enumerate(distinct, start=len(tools))}
            snapshots[source.connector.generation] = {
                snapshot: pack_rows(map(row_of.__getitem__, versions)).tobytes()
                for snapshot, versions in sorted(source.snapshots.items())
            }
            starts.append(len(tools))
            tools += distinct
        state = {
            "names": PackedStrings.of(tool.name for tool in tools).state,
            "versions": PackedStrings.of(tool.version for tool in tools).state,
            "read_only": bytes(tool.claims_read_only for tool in tools),
            "destructive": bytes(tool.claims_destructive for tool in tools),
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

    def rows_of(self, account: Account, snapshot: str) -> Rows | None:
        """None unless the index has all the tools of this snapshot of the account."""
        rows, selection = self.rows(account.generation, snapshot), account.selection
        if rows is not None or selection is None or selection.snapshot != snapshot:
            return rows
        among = self.span(account.key, account.generation)
        if selection.among != self._fingerprint(among):
            return None
        bits = reversed(f"{int(selection.mask, 16):b}")
        return pack_rows(row for row, bit in zip(among, bits, strict=False) if bit == "1")

    def select(self, account: Account, snapshot: Snapshot) -> Selection | None:
        """None if the snapshot has a tool that the index lacks."""
        among, wanted = self.span(account.key, account.generation), {tool.version for tool in snapshot.tools.values()}
        bits = "".join("01"[self.versions[row] in wanted] for row in reversed(among))
        if not among or bits.count("1") < len(wanted):
            return None
        return Selection(snapshot.digest, self._fingerprint(among), f"{int(bits, 2):x}")

    def span(self, key: str, generation: str) -> range:
        """The rows of one connector."""
        if generation not in self._snapshots:
            return range(0)
        position = bisect_left(self._keys, key)
        return range(*[*self._starts[position : position + 2], len(self)][:2])

    def find(self, rows: Rows, name: str) -> int | None:
        """The row with that tool name, among rows of one connector."""
        position = bisect_left(rows, name, key=self.names.__getitem__)
        return rows[position] if position < len(rows) and self.names[rows[position]] == name else None

    def snapshot_with(self, generation: str, row: int) -> str:
        """Any one that has this row."""
        name, packed = self.names[row], self._snapshots[generation]
        return next(each for each in packed if self.find(memoryview(packed[each]).cast("I"), name) == row)

    def all_snapshots(self) -> set[str]:
        return {snapshot for snapshots in self._snapshots.values() for snapshot in snapshots}

    def _fingerprint(self, rows: range) -> str:
        return digest(self.versions.joined(rows))[:32]
