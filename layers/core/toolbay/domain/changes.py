"""What differs between two snapshots."""

from dataclasses import dataclass
from typing import Literal

from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tools import Tool

ChangeKind = Literal["added", "changed", "removed"]
ReviewStatus = Literal["applied", "held", "approved", "superseded"]


@dataclass(frozen=True, slots=True)
class Transition:
    """The stored trace of a change. The differences are worked out from its two snapshots when someone asks."""

    id: str
    generation: str  # its connector's `history_id`
    at: float
    before: str | None
    after: str
    is_new_account: bool  # then `before` is another account's snapshot, and what this one lacks was not removed
    signature: str = ""  # equal for accounts that saw the same tools change in the same way
    merged_since: str | None = None  # if it stands for a run of changes, the snapshot before the first of them


@dataclass(frozen=True, slots=True)
class ToolChange:
    kind: ChangeKind
    tool: Tool  # as it is now, or as it last was
    earlier: Tool | None = None


def compare(before: Snapshot | None, after: Snapshot, *, removals: bool = True) -> list[ToolChange]:
    earlier = before.tools if before else {}
    changes = [
        ToolChange("changed" if name in earlier else "added", tool, earlier.get(name))
        for name, tool in after.tools.items()
        if name not in earlier or earlier[name].version != tool.version
    ]
    if removals:
        changes += [ToolChange("removed", tool) for name, tool in earlier.items() if name not in after.tools]
    return changes
