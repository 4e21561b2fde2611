"""Listing a connector's changes for an admin: the tools that are held for review, then the history."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from toolbay.domain import limits
from toolbay.domain.changes import ReviewStatus, ToolChange, Transition, compare
from toolbay.domain.connectors import Connector
from toolbay.domain.diffs import change_diff
from toolbay.domain.errors import BadRequest
from toolbay.domain.keys import Caller
from toolbay.domain.results import encoded_size
from toolbay.domain.tools import Tool
from toolbay.services.catalog import published
from toolbay.services.catalog.view_inputs import approvals_of
from toolbay.services.connectors.change_review import last_approved, under_review
from toolbay.services.connectors.lookup import find_connector
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import Page

_PAGE_BYTES = limits.MIB  # as Lambda encodes them; a single difference may be larger, and still fits
_PAGE_SECONDS = 5
_TRANSITIONS_AT_ONCE = 20
_HELD = "held"  # a cursor is this or a transition's id, then a dot and a position


@dataclass(frozen=True, slots=True)
class ListedChange:
    at: float
    change: ToolChange
    status: ReviewStatus
    diff: str


def list_changes(
    gateway: Gateway, caller: Caller, key: str, cursor: str | None, limit: int, *, only_held: bool = False
) -> Page[ListedChange]:
    """A page ends early when its differences are long, or slow to work out."""
    caller.must_be_admin()
    changes = _Changes(gateway, Layout(caller.project_id), find_connector(gateway, caller, key).value)
    part, _, position = (cursor or f"{_HELD}.0").partition(".")
    if not position.isdecimal():
        raise BadRequest(
            "cursor is not valid. Give the nextCursor of the previous page.",
            for_people="There is no such page of changes.",
        )
    held = changes.held(int(position)) if part == _HELD else ()
    history = () if only_held else changes.history(None if part == _HELD else part, int(position))
    found: list[ListedChange] = []
    size, deadline = 0, time.monotonic() + _PAGE_SECONDS
    for next_cursor, listed in chain(held, history):
        size += encoded_size(listed.diff)
        if len(found) == limit or (found and (size > _PAGE_BYTES or time.monotonic() > deadline)):
            return Page(found, next_cursor)
        found.append(listed)
    return Page(found, None)


def changes_in(gateway: Gateway, project_id: str, transition: Transition, before: str | None) -> list[ToolChange]:
    """An earlier snapshot that was lost counts as empty, which can only show more changes than there were."""
    after = published.snapshot_or_none(gateway, project_id, transition.after)
    earlier = published.snapshot_or_none(gateway, project_id, before)
    return compare(earlier, after, removals=not transition.is_new_account) if after else []


class _Changes:
    """Both kinds come with the cursor that begins at each."""

    def __init__(self, gateway: Gateway, layout: Layout, connector: Connector) -> None:
        self._gateway, self._layout, self._connector = gateway, layout, connector
        self._approved = approvals_of(gateway, layout.project_id, connector)
        self._current = under_review(gateway, layout, connector) if connector.review_changes else None
        self._held: dict[str, str] = {}  # one version for each name; another shows once that one is approved
        for version, name in self._current.names.items() if self._current else ():
            if version not in self._approved:
                self._held.setdefault(name, version)

    def held(self, start: int) -> Iterator[tuple[str, ListedChange]]:
        """From what the accounts have now, and not from the history, which may lack it and may be long."""
        if not (self._current and self._held):
            return
        recent = self._transitions(None).values
        for position, name in enumerate(sorted(set(self._current.names.values()))):
            if position >= start and name in self._held and (tool := self._current.definition(self._held[name])):
                at, earlier = self._first_seen(tool, recent)
                yield f"{_HELD}.{position}", _listed(at, self._since_approval(tool, earlier), "held")

    def history(self, first_id: str | None, start: int) -> Iterator[tuple[str, ListedChange]]:
        """Newest first."""
        after = first_id and f"{first_id}~"
        while True:
            page = self._transitions(after)
            for transition in page.values:
                before = transition.merged_since or transition.before
                changes = list(enumerate(changes_in(self._gateway, self._layout.project_id, transition, before)))
                for position, change in changes[start if transition.id == first_id else 0 :]:
                    if listed := self._past(transition.at, change):
                        yield f"{transition.id}.{position}", listed
            if (after := page.cursor) is None:
                return

    def _past(self, at: float, change: ToolChange) -> ListedChange | None:
        tool = change.tool
        if not self._connector.review_changes or change.kind == "removed":
            return _listed(at, change, "applied")
        if tool.version in self._approved:
            return _listed(at, change, "approved")
        if self._held.get(tool.name) == tool.version:
            return None
        # The last approved version may be a later one, so the change is shown as it was wherever that hides nothing.
        is_whole = change.earlier is None or change.earlier.version in self._approved
        return _listed(at, change if is_whole else self._since_approval(tool, change.earlier), "superseded")

    def _since_approval(self, tool: Tool, earlier: Tool | None) -> ToolChange:
        """An approval releases the whole version, so it is compared only with an approved one, or else shown whole."""
        base = self._last_approved.get(tool.name) or (
            earlier if earlier and earlier.version in self._approved else None
        )
        return ToolChange("changed" if base else "added", tool, base)

    def _first_seen(self, tool: Tool, recent: list[Transition]) -> tuple[float, Tool | None]:
        """When a recent change brought this version, and the one before it. Otherwise a time by which it was there."""
        for transition in recent:
            after, before = (self._tool_in(digest, tool.name) for digest in (transition.after, transition.before))
            if after and after.version == tool.version and not (before and before.version == tool.version):
                return transition.at, before
        return recent[-1].at if recent else time.time(), None

    def _tool_in(self, digest: str | None, name: str) -> Tool | None:
        snapshot = published.snapshot_or_none(self._gateway, self._layout.project_id, digest)
        return snapshot.tools.get(name) if snapshot else None

    def _transitions(self, after: str | None) -> Page[Transition]:
        shelf = self._layout.transitions(self._connector.history_id)
        return self._gateway.records.page(shelf, after, _TRANSITIONS_AT_ONCE, backward=True)

    @cached_property
    def _last_approved(self) -> Mapping[str, Tool]:
        return last_approved(self._gateway, self._layout, self._connector, self._approved)


def _listed(at: float, change: ToolChange, status: ReviewStatus) -> ListedChange:
    return ListedChange(at, change, status, change_diff(change))
