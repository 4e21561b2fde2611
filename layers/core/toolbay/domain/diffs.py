"""Shows an admin how a tool changed. They approve what they see, so nothing is cut short and nothing is invisible."""

import difflib
import json
from contextlib import suppress

from toolbay.domain import limits
from toolbay.domain.budgets.indented_json import indented_json
from toolbay.domain.budgets.similarity import MeteredMatcher
from toolbay.domain.budgets.step_budget import OverBudget, StepBudget
from toolbay.domain.changes import ToolChange
from toolbay.domain.invisible import made_visible
from toolbay.domain.tools import Tool

_MOST_STEPS = 200_000
_MOST_DIFF_CHARACTERS = 400 * limits.KIB

_COMPACT = json.JSONEncoder(separators=(",", ":"), sort_keys=True, ensure_ascii=False)


def change_diff(change: ToolChange) -> str:
    return tool_diff(change.tool, None) if change.kind == "removed" else tool_diff(change.earlier, change.tool)


def tool_diff(before: Tool | None, after: Tool | None) -> str:
    """A unified diff of the reviewed fields or, where that is too costly or too long, the latest version whole."""
    with suppress(OverBudget):
        old, new = _lines(before), _lines(after)
        # `unified_diff` takes no matcher of ours, so the same comparison is tried within the budget first.
        MeteredMatcher(StepBudget(_MOST_STEPS), old, new).get_matching_blocks()
        diff = made_visible("\n".join(difflib.unified_diff(old, new, "before", "after", lineterm="")))
        if len(diff) <= _MOST_DIFF_CHARACTERS:
            return diff
    return _whole("+", after) if after else _whole("-", before)


def _lines(tool: Tool | None) -> list[str]:
    if tool is None:
        return []
    if (text := indented_json(tool.reviewed_part, sort_keys=True)) is None:
        raise OverBudget
    return text.split("\n")


def _whole(sign: str, tool: Tool | None) -> str:
    """One line for each field, of at most three characters for each of its bytes."""
    fields = sorted(tool.reviewed_part.items()) if tool else []
    text = "\n".join(f'{sign}"{name}": {_COMPACT.encode(value)}' for name, value in fields)
    # DEL is the only invisible character of one byte, so its symbol stands for it in place of a six-character escape.
    text = text.replace("\N{SYMBOL FOR DELETE}", r"\u2421").replace("\x7f", "\N{SYMBOL FOR DELETE}")
    note = " (Too large to compare line by line. This is the whole tool.)"
    return f"--- before\n+++ after\n@@ whole @@\n{note}\n{made_visible(text)}"
