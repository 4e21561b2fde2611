"""Change review: which versions of a connector's tools an admin has approved, and approving more."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace

from toolbay.domain import instructions
from toolbay.domain.accounts import Sync
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import Conflict, NotFound, Unavailable
from toolbay.domain.keys import Caller
from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tools import Tool
from toolbay.services import activity
from toolbay.services.blobs import store_blobs
from toolbay.services.catalog import published
from toolbay.services.catalog.view_inputs import approvals_of
from toolbay.services.connectors.lookup import find_connector
from toolbay.services.gateway import Gateway
from toolbay.storage.archive import approvals_blob, snapshot_blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.storage.records import retry_races

_SYNCS_COMPARED = 200  # most servers give every account the same instructions and prompts


class CurrentTools:
    """The versions that a connector's accounts have: those in the index, and the latest, which may not be there yet."""

    def __init__(self, gateway: Gateway, layout: Layout, connector: Connector, also: Iterable[Tool] = ()) -> None:
        self._gateway, self._project_id, self._generation = gateway, layout.project_id, connector.generation
        self._table = table = published.tool_table_of(
            gateway, layout.project_id, gateway.records.value(layout.publication)
        )
        latest = published.snapshot_or_none(gateway, layout.project_id, connector.latest_snapshot)
        self._latest = {tool.version: tool for tool in (*(latest.tools.values() if latest else ()), *also)}
        self._rows = {table.versions[row]: row for row in table.span(connector.key, connector.generation)}
        # By version, with those of the latest snapshot first.
        self.names = {version: tool.name for version, tool in self._latest.items()}
        self.names |= {version: table.names[row] for version, row in self._rows.items()}

    def definition(self, version: str) -> Tool | None:
        """None if its snapshot is lost."""
        if version in self._latest:
            return self._latest[version]
        digest = self._table.snapshot_with(self._generation, self._rows[version])
        snapshot = published.snapshot_or_none(self._gateway, self._project_id, digest)
        return snapshot.tools[self.names[version]] if snapshot else None


def under_review(gateway: Gateway, layout: Layout, connector: Connector) -> CurrentTools:
    """The tools and prompts, and the server's instructions, which only an admin ever approves."""
    syncs = _some_syncs(gateway, layout, connector)
    texts = map(instructions.as_tool, sorted({each.instructions for each in syncs} - {""}))
    return CurrentTools(gateway, layout, connector, [*texts, *_prompts(gateway, layout, connector, syncs)])


def _some_syncs(gateway: Gateway, layout: Layout, connector: Connector) -> list[Sync]:
    return [each.value for each in gateway.records.scan(layout.syncs(connector.generation), limit=_SYNCS_COMPARED)]


def _prompts(gateway: Gateway, layout: Layout, connector: Connector, syncs: list[Sync]) -> list[Tool]:
    accounts = gateway.records.get_many([layout.account_of(each) for each in syncs if connector.prompts])
    digests = dict.fromkeys(each.value.prompts for each in accounts)
    snapshots = (published.snapshot_or_none(gateway, layout.project_id, digest) for digest in digests)
    return [prompt for each in snapshots if each for prompt in each.tools.values()]


@retry_races
def approve(gateway: Gateway, caller: Caller, key: str, name: str, version: str) -> None:
    """Approve one version of a tool, for all the connector's accounts."""
    caller.must_be_manager()
    layout = Layout(caller.project_id)
    stored = find_connector(gateway, caller, key)
    if not stored.value.review_changes:
        raise Conflict(
            "This connector holds nothing for review, as its reviewChanges is off.",
            for_people="This connector’s changes are no longer reviewed.",
        )
    current = under_review(gateway, layout, stored.value)
    if name not in current.names.values():
        raise NotFound(
            "toolName names no tool that this connector has now.", for_people="The connector no longer has this tool."
        )
    if current.names.get(version) != name:
        raise Conflict(
            "hash is not a version that this tool has now. Read its changes again, and approve the latest.",
            for_people="The tool has changed again. Read its latest version first.",
        )
    if (tool := current.definition(version)) is None:
        raise Unavailable("The stored snapshot of this version was lost. Refresh the connector, and try again.")
    approved = approvals_of(gateway, layout.project_id, stored.value)
    versions = approvals_blob({*approved, version})
    tools = snapshot_blob(Snapshot.of([*last_approved(gateway, layout, stored.value, approved).values(), tool]))
    gateway.records.commit(
        stored.replace(replace(stored.value, approvals=versions.digest, approved_tools=tools.digest)),
        store_blobs(gateway, layout, versions, tools),
        *activity.entry(caller, "change.approve", key, subject=name),
    )


def last_approved(gateway: Gateway, layout: Layout, connector: Connector, approved: Set[str]) -> Mapping[str, Tool]:
    """By name. The first release kept no such definitions, so an approved tool may be missing."""
    snapshot = published.snapshot_or_none(gateway, layout.project_id, connector.approved_tools)
    return {name: tool for name, tool in snapshot.tools.items() if tool.version in approved} if snapshot else {}


def with_baseline(
    gateway: Gateway, layout: Layout, before: Connector | None, after: Connector
) -> tuple[Connector, list[Write]]:
    """Approve the current tools and prompts when review is turned on. With none yet, the first will be approved."""
    if not after.review_changes:
        return replace(after, approvals=None, approved_tools=None), []
    if (before and before.review_changes) or after.latest_snapshot is None:
        return after, []
    prompts = _prompts(gateway, layout, after, _some_syncs(gateway, layout, after) if after.prompts else [])
    blob = approvals_blob(CurrentTools(gateway, layout, after, prompts).names)
    approved = replace(after, approvals=blob.digest, approved_tools=after.latest_snapshot)
    return approved, [store_blobs(gateway, layout, blob)]
