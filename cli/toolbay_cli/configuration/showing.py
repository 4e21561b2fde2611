"""A plan as lines for a person to read: + for what is new, ~ for what changes, and - for what goes."""

import json
from collections.abc import Iterator, Sequence

from toolbay.client import SettingChangeAnswer
from toolbay.domain.excerpts import CUT
from toolbay_cli import terminal
from toolbay_cli.configuration.planning import ConnectorPlan, Plan
from toolbay_cli.configuration.source import Source

_MOST_NAMES = 8


def describe_plan(plan: Plan, source: Source) -> str:
    return source.hide_secrets("\n".join(_lines(plan, source)))


def _lines(plan: Plan, source: Source) -> Iterator[str]:
    if plan.project:
        yield "~ project"
        yield from (f"    {terminal.change(each)}" for each in plan.project)
    for key, each in plan.connectors.items():
        sign = "-" if each.wanted is None else "+" if each.is_new else "~"
        yield f"{sign} connector {key}" + (", whose accounts are deleted" if each.drops_accounts else "")
        if each.wanted:
            yield from (f"    {line}" for line in _connector_lines(key, each, source))
    for change in plan.rules:
        for sign, rule in (("-", change.get("before")), ("+", change.get("after"))):
            if rule:
                yield f"{sign} {change['setting']}: {rule if isinstance(rule, str) else _json(rule)}"
    for user, (before, after) in plan.groups.items():
        yield f"~ user {terminal.cell(user)}"
        yield f"    groups: {_json(before)} -> {_json(after)}"


def _connector_lines(key: str, plan: ConnectorPlan, source: Source) -> Iterator[str]:
    for change in plan.changes:
        shown: SettingChangeAnswer = change.copy()
        written = source.written_at(("connectors", key, *change["setting"].split(".")))
        if written and str(change.get("after")).endswith(f"/{CUT}"):
            # The gateway tells no more of a URL than its origin. The path is in the file, but a query may be a secret.
            shown["after"] = written.partition("?")[0] + (f"?{CUT}" if "?" in written else "")
        is_same_origin = (
            change["setting"].lower().endswith("url") and "before" in change and change["before"] == change.get("after")
        )
        line = terminal.change(shown, is_new=plan.is_new or is_same_origin)
        yield f"{line} (its path or query changes)" if is_same_origin else line
        if change["setting"] == "url" and change.get("after") is None and "kind" not in plan.changed_settings:
            yield "It becomes search-only."
    if tools := plan.tools:
        kinds = ("new", tools.added), ("changed", tools.changed), ("gone", tools.removed)
        parts = [f"{len(names):,} {kind} ({_some(names)})" for kind, names in kinds if names]
        yield f"tools: {'; '.join(parts) or 'another place for the key'}"
    if plan.examples:
        yield f"examples: {_some(list(plan.examples))}"


def _some(names: Sequence[str]) -> str:
    return terminal.cell([*names[:_MOST_NAMES], *([CUT] if len(names) > _MOST_NAMES else [])])


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
