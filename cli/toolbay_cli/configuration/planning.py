"""The difference between a project and what its file wants. Only reads are made."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from toolbay.client import Client, ConnectorPreview, ConnectorSettings, PreviewAnswer, Problem, SettingChangeAnswer
from toolbay.domain import limits
from toolbay.domain.errors import Conflict, NotFound
from toolbay.domain.excerpts import field_path
from toolbay_cli.configuration.reading import Upload, Wanted, WantedConnector
from toolbay_cli.configuration.source import Source
from toolbay_cli.listing import added_keys

_PREVIEWED_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class ToolChanges:
    added: list[str]
    changed: list[str]
    removed: list[str]


@dataclass(frozen=True, slots=True)
class ConnectorPlan:
    wanted: WantedConnector | None  # None to delete it
    is_new: bool
    changes: list[SettingChangeAnswer]
    drops_accounts: bool
    tools: ToolChanges | None = None  # None if nothing is to be uploaded
    examples: dict[str, list[str]] = field(default_factory=dict)  # those to write

    @property
    def changed_settings(self) -> set[str]:
        return {change["setting"] for change in self.changes}

    @property
    def is_saved(self) -> bool:
        """Whether its settings are to be written."""
        return self.wanted is not None and (self.is_new or bool(self.changes))

    @property
    def is_empty(self) -> bool:
        return self.wanted is not None and not (self.is_saved or self.tools or self.examples)


@dataclass(frozen=True, slots=True)
class Plan:
    """Only what differs is in it."""

    wanted: Wanted
    project: list[SettingChangeAnswer]
    connectors: dict[str, ConnectorPlan]
    rules: list[SettingChangeAnswer]
    rules_version: str
    groups: dict[str, tuple[list[str], list[str]]]  # before and after, by user
    skipped: list[str]  # the keys of commands that this gateway does not have
    warnings: list[str]

    @property
    def is_empty(self) -> bool:
        return not (self.project or self.connectors or self.rules or self.groups)


def make_plan(client: Client, source: Source, wanted: Wanted, *, prune: bool) -> Plan:
    rules_version = client.rules()["version"]  # first, so that a change made during the preview is noticed
    existing = added_keys(client)
    entries: dict[str, WantedConnector | None] = dict(wanted.connectors or {})
    if prune and wanted.connectors is not None:
        entries |= dict.fromkeys(sorted(existing - entries.keys()))
    preview = _preview(client, wanted, {key: each.settings if each else None for key, each in entries.items()})
    for problem in preview["problems"]:
        _note_problem(source, problem)
    source.raise_mistakes()
    found = preview["connectors"]
    skipped = [
        key for key, each in entries.items() if each and each.is_command and found[key]["currentKind"] != "stdio"
    ]
    plans = {key: _plan_connector(client, key, each, found[key]) for key, each in entries.items() if key not in skipped}
    growth = sum(each.is_new - (each.wanted is None) for each in plans.values())
    if len(existing) + growth > limits.CONNECTORS_PER_PROJECT:
        raise Conflict(f"A project may have at most {limits.CONNECTORS_PER_PROJECT:,} connectors. Nothing was applied.")
    return Plan(
        wanted,
        preview["project"],
        {key: each for key, each in plans.items() if not each.is_empty},
        preview["rules"],
        rules_version,
        {} if wanted.groups is None else dict(_group_changes(client, wanted.groups, prune=prune)),
        skipped,
        preview["warnings"],
    )


def warnings_of(client: Client, wanted: Wanted, skipped: Collection[str]) -> list[str]:
    """For once it is applied, when the gateway knows the new tools and groups."""
    connectors = {key: each.settings for key, each in (wanted.connectors or {}).items() if key not in skipped}
    return _preview(client, wanted, connectors)["warnings"]


def _preview(client: Client, wanted: Wanted, connectors: Mapping[str, ConnectorSettings | None]) -> PreviewAnswer:
    try:
        preview = client.preview(project=wanted.project, rules=wanted.rules)
    except NotFound:
        raise Conflict("This gateway is older than `toolbay apply`. Deploy the current release first.") from None
    rest = iter(connectors.items())
    while batch := dict(islice(rest, _PREVIEWED_AT_ONCE)):
        part = client.preview(connectors=batch)
        preview["connectors"] |= part["connectors"]
        preview["problems"] += part["problems"]
        preview["warnings"] += part["warnings"]
    return preview


def _note_problem(source: Source, problem: Problem) -> None:
    """The gateway's messages begin with the field that they are about, which gives the line."""
    place, message = problem["place"], problem["message"]
    first_word = re.split(r"[ :]", message, maxsplit=1)[0]
    steps = [int(step) if step.isdecimal() else step for step in re.findall(r"\w+", first_word)]
    is_whole_path = steps[:1] == place
    source.note_mistake(
        steps if is_whole_path else [*place, *steps], message if is_whole_path else f"{field_path(place)}: {message}"
    )


def _plan_connector(client: Client, key: str, wanted: WantedConnector | None, found: ConnectorPreview) -> ConnectorPlan:
    plan = ConnectorPlan(wanted, found["currentKind"] is None, found["changes"], found["dropsAccounts"])
    if wanted and wanted.upload:
        keeps_tools = not plan.is_new and "kind" not in plan.changed_settings
        plan = replace(plan, tools=_tool_changes(client.uploaded_tools(key) if keeps_tools else {}, wanted.upload))
    if wanted and wanted.examples is not None:
        before = {} if plan.is_new else client.examples(key)["examples"]
        after = {name: wanted.examples.get(name, []) for name in {**wanted.examples, **before}}
        plan = replace(plan, examples={name: each for name, each in after.items() if each != before.get(name, [])})
    return plan


def _tool_changes(current: Mapping[str, Any], upload: Upload) -> ToolChanges | None:
    before = {tool["name"]: tool for tool in current.get("tools", ())}
    after = {name: tool.definition for name, tool in upload.snapshot.tools.items()}
    if before == after and (not after or upload.credential_hint in (None, current.get("credentialHint"))):
        return None
    return ToolChanges(
        [name for name in after if name not in before],
        [name for name in after if name in before and before[name] != after[name]],
        [name for name in before if name not in after],
    )


def _group_changes(
    client: Client, wanted: Mapping[str, list[str]], *, prune: bool
) -> Iterator[tuple[str, tuple[list[str], list[str]]]]:
    current = {each["user"]: each["groups"] for each in client.users()}
    for user in {**wanted, **(current if prune else {})}:
        if set(before := current.get(user, [])) != set(after := wanted.get(user, [])):
            yield user, (before, after)
