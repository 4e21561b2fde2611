"""A snapshot: the usable tools of one `tools/list`, named by their content."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from toolbay.domain import limits
from toolbay.domain.errors import BadRequest
from toolbay.domain.ids import json_digest
from toolbay.domain.tools import Tool

_MOST_WARNINGS = 20


class TooManyTools(BadRequest):
    """A snapshot that would pass one of the limits on tools."""


class _Unusable(Exception):
    pass


@dataclass(frozen=True)
class Snapshot:
    digest: str
    tools: Mapping[str, Tool]

    @classmethod
    def of(cls, tools: Iterable[Tool]) -> Self:
        """In order of name, so that a server that shuffles its list does not seem to change."""
        by_name = {tool.name: tool for tool in sorted(tools, key=lambda tool: tool.name)}
        return cls(json_digest([tool.definition for tool in by_name.values()]), by_name)


def take_snapshot(listed: Iterable[object]) -> tuple[Snapshot, list[str]]:
    """Keeps what can be used of an untrusted list, with a warning for each tool that is skipped."""
    tools: dict[str, Tool] = {}
    warnings = []
    for position, entry in enumerate(listed, start=1):
        try:
            tool = _read_tool(entry)
            if tools.setdefault(tool.name, tool) is not tool:
                raise _Unusable("an earlier tool has its name")
        except _Unusable as problem:
            warnings.append(f"Skipped {_describe(entry, position)}: {problem}.")
        if max(len(tools), len(warnings)) > limits.TOOLS_PER_SNAPSHOT:
            raise TooManyTools(f"A snapshot may hold at most {limits.TOOLS_PER_SNAPSHOT:,} tools, and this has more.")
    return Snapshot.of(tools.values()), first_warnings(warnings)


def first_warnings(warnings: list[str]) -> list[str]:
    more = len(warnings) - _MOST_WARNINGS
    return [*warnings[:_MOST_WARNINGS], f"Skipped {more:,} more."] if more > 0 else warnings


def _read_tool(entry: object) -> Tool:
    if not isinstance(entry, dict):
        raise _Unusable("it is not an object")
    name = entry.get("name")
    if not isinstance(name, str) or not name.strip():
        raise _Unusable("it has no name")
    if len(name) > limits.TOOL_NAME_CHARACTERS:
        raise _Unusable(f"its name is longer than {limits.TOOL_NAME_CHARACTERS} characters")
    if not isinstance(entry.get("inputSchema"), dict | None):
        raise _Unusable("its inputSchema is not an object")
    if is_deeper_than(entry, limits.TOOL_DEPTH):
        raise _Unusable(f"it has more than {limits.TOOL_DEPTH} levels of nesting")
    given = {field: value for field, value in entry.items() if value is not None}
    try:
        # Through UTF-8 and back, so that half of a surrogate pair cannot break whoever encodes the tool later.
        encoded = json.dumps(given, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode(errors="replace")
    except ValueError:
        raise _Unusable("it holds a number that JSON does not have") from None
    if len(encoded) > limits.TOOL_BYTES:
        raise _Unusable(f"it is larger than {limits.TOOL_BYTES // limits.KIB} KiB")
    return Tool(json.loads(encoded))


def is_deeper_than(value: dict[str, Any], depth: int) -> bool:
    level: list[Any] = [value]
    for _ in range(depth):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return False
    return True


def _describe(entry: object, position: int) -> str:
    name = entry.get("name") if isinstance(entry, dict) else None
    return f"tool {name[:80]!r}" if isinstance(name, str) and name else f"tool number {position}"
