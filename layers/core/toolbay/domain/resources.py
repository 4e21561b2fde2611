"""A server's lists of resources and prompts, as snapshots. So they are stored, cached and reviewed as tools are."""

from collections.abc import Iterable, Iterator
from typing import Literal

from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tools import JsonObject, Tool

Listed = Literal["resource", "template", "prompt"]

NAMED_BY: dict[Listed, str] = {"resource": "uri", "template": "uriTemplate", "prompt": "name"}
_PROMPT_TEXTS = "title", "description"


def resources_snapshot(resources: Iterable[JsonObject], templates: Iterable[JsonObject]) -> Snapshot:
    lists: dict[Listed, Iterable[JsonObject]] = {"resource": resources, "template": templates}
    return Snapshot.of(
        Tool({"name": _name(kind, each[NAMED_BY[kind]]), "listed": each}) for kind in lists for each in lists[kind]
    )


def prompts_snapshot(prompts: Iterable[JsonObject]) -> Snapshot:
    """All that a person or a model reads of a prompt is in the fields that review compares."""
    return Snapshot.of(
        Tool(
            {"name": _name("prompt", each["name"]), "inputSchema": {"arguments": each.get("arguments") or []}}
            | {field: each[field] for field in _PROMPT_TEXTS if field in each}
        )
        for each in prompts
    )


def entries(snapshot: Snapshot | None, kind: Listed) -> Iterator[Tool]:
    tools = snapshot.tools.items() if snapshot else ()
    return (tool for name, tool in tools if name.startswith(_name(kind, "")))


def find(snapshot: Snapshot | None, kind: Listed, name: str) -> Tool | None:
    return snapshot.tools.get(_name(kind, name)) if snapshot else None


def as_listed(entry: Tool) -> JsonObject:
    """An entry of either snapshot, as MCP lists it."""
    if "listed" in entry.definition:
        return dict(entry.definition["listed"])
    texts = {field: entry.definition[field] for field in _PROMPT_TEXTS if field in entry.definition}
    return {"name": entry.name.removeprefix(_name("prompt", "")), **texts, **entry.input_schema}


def _name(kind: Listed, own: str) -> str:
    return f"({kind}) {own}"
