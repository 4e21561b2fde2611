"""Change review: what changed on a connector's server, and which versions of its tools an admin has approved."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace

from toolbay.domain import limits
from toolbay.domain.changes import ReviewStatus, ToolChange, Transition, compare
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import BadRequest, Conflict, NotFound
from toolbay.domain.keys import Caller
from toolbay.services import activity
from toolbay.services.blobs import store_blobs
from toolbay.services.catalog import published
from toolbay.services.catalog.view_inputs import approvals_of
from toolbay.services.connectors.lookup import find_connector
from toolbay.services.gateway import Gateway
from toolbay.storage.archive import approvals_blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.storage.records import Page, retry_races

_PAGE_CHARACTERS = 400 * limits.KIB  # twice this, escaped at its worst, still fits Lambda's answer
_TRANSITIONS_AT_ONCE = 20


@dataclass(frozen=True, slots=True)
class Reviewed:
    at: float
    change: ToolChange
    diff: str
    status: ReviewStatus


def list_changes(
    gateway: Gateway, caller: Caller, key: str, cursor: str | None, limit: int, *, only_held: bool = False
) -> Page[Reviewed]:
    """Newest first. A page ends early when its differences are long."""
    caller.must_be_admin()
    layout = Layout(caller.project_id)
    connector = find_connector(gateway, caller, key).value
    current = _current_versions(gateway, layout, connector) if connector.review_changes else {}
    approved = approvals_of(gateway, layout.project_id, connector)
    found: list[Reviewed] = []
    characters = 0
    for position, transition, change in _changes_from(gateway, layout, connector, cursor):
        status = _status(connector, change, approved, current)
        if only_held and status != "held":
            continue
        if len(found) == limit or characters > _PAGE_CHARACTERS:
            return Page(found, position)
        found.append(Reviewed(transition.at, change, _bounded(change.diff()), status))
        characters += len(found[-1].diff)
    return Page(found, None)


@retry_races
def approve(gateway: Gateway, caller: Caller, key: str, versions: Mapping[str, str]) -> None:
    """Approve tool versions, given as hashes by tool name, for all the connector's accounts."""
    caller.must_be_manager()
    layout = Layout(caller.project_id)
    stored = find_connector(gateway, caller, key)
    if not stored.value.review_changes:
        raise Conflict("This connector holds nothing for review, as its reviewChanges is off.")
    current = _current_versions(gateway, layout, stored.value)
    for name, version in versions.items():
        if name not in current.values():
            raise NotFound("toolName names no tool that this connector has now.")
        if current.get(version) != name:
            raise Conflict(
                "hash is not a version that this tool has now. Read its changes again, and approve the latest."
            )
    approved = {*approvals_of(gateway, layout.project_id, stored.value), *versions.values()}
    connector, fence = _with_approvals(gateway, layout, stored.value, approved)
    logged = activity.entry(caller, "change.approve", key, subject=", ".join(versions)[:1000])
    gateway.records.commit(stored.replace(connector), *fence, *logged)


def with_baseline(
    gateway: Gateway, layout: Layout, before: Connector | None, after: Connector
) -> tuple[Connector, list[Write]]:
    """Approve the current tools when review is turned on. With none yet, the first snapshot will be approved."""
    if not after.review_changes:
        return replace(after, approvals=None), []
    if (before and before.review_changes) or after.latest_snapshot is None:
        return after, []
    return _with_approvals(gateway, layout, after, _current_versions(gateway, layout, after).keys())


def _with_approvals(
    gateway: Gateway, layout: Layout, connector: Connector, versions: Set[str]
) -> tuple[Connector, list[Write]]:
    blob = approvals_blob(versions)
    return replace(connector, approvals=blob.digest), [store_blobs(gateway, layout, blob)]


def changes_in(gateway: Gateway, project_id: str, transition: Transition) -> list[ToolChange]:
    """An earlier snapshot that was lost counts as empty, which can only show more changes than there were."""
    after = published.snapshot_or_none(gateway, project_id, transition.after)
    before = published.snapshot_or_none(gateway, project_id, transition.before)
    return compare(before, after, removals=not transition.is_new_account) if after else []


def current_snapshots(gateway: Gateway, layout: Layout, connector: Connector) -> set[str]:
    """The connector's indexed snapshots, and its latest, which may not be indexed yet."""
    tool_table = published.tool_table_of(gateway, layout.project_id, gateway.records.value(layout.publication))
    return {*tool_table.snapshots(connector.generation), *filter(None, [connector.latest_snapshot])}


def _current_versions(gateway: Gateway, layout: Layout, connector: Connector) -> dict[str, str]:
    """The name of each tool version that some account has now."""
    digests = current_snapshots(gateway, layout, connector)
    snapshots = filter(None, (published.snapshot_or_none(gateway, layout.project_id, digest) for digest in digests))
    return {tool.version: tool.name for snapshot in snapshots for tool in snapshot.tools.values()}


def _changes_from(
    gateway: Gateway, layout: Layout, connector: Connector, cursor: str | None
) -> Iterator[tuple[str, Transition, ToolChange]]:
    """Yield each change with its cursor: its transition's id, and its position within that."""
    first_id, _, first_position = (cursor or ".0").partition(".")
    if not first_position.isdecimal():
        raise BadRequest("cursor is not valid. Give the nextCursor of the previous page.")
    after: str | None = first_id and f"{first_id}~"
    while True:
        page = gateway.records.page(
            layout.transitions(connector.generation), after, _TRANSITIONS_AT_ONCE, backward=True
        )
        for transition in page.values:
            changes = list(enumerate(changes_in(gateway, layout.project_id, transition)))
            for position, change in changes[int(first_position) if transition.id == first_id else 0 :]:
                yield f"{transition.id}.{position}", transition, change
        if (after := page.cursor) is None:
            return


def _status(connector: Connector, change: ToolChange, approved: Set[str], current: Mapping[str, str]) -> ReviewStatus:
    if not connector.review_changes or change.kind == "removed":
        return "applied"
    if change.tool.version in approved:
        return "approved"
    return "held" if change.tool.version in current else "superseded"


def _bounded(diff: str) -> str:
    return diff if len(diff) <= _PAGE_CHARACTERS else f"{diff[:_PAGE_CHARACTERS]}\n(The rest is too long to show.)"
