"""What an index is to be built from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from sys import intern
from typing import NamedTuple

from toolbay.domain import names
from toolbay.domain.connectors import Connector
from toolbay.domain.examples import EXAMPLES_PER_TOOL, GeneratedLookup
from toolbay.domain.ids import json_digest
from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tool_table import TOOL_TABLE_FORMAT, ConnectorTools, Rows, ToolTable
from toolbay.domain.tools import Tool
from toolbay.search.documents import Document
from toolbay.search.index import INDEX_FORMAT
from toolbay.services.catalog import published
from toolbay.services.gateway import Gateway
from toolbay.storage import example_layout
from toolbay.storage.archive import Damaged
from toolbay.storage.layout import Layout
from toolbay.storage.records import Stored

_READS_AT_ONCE = 16


class PlannedAccount(NamedTuple):
    """As little as a build needs of an account, as a project may have tens of thousands."""

    is_unindexed: bool  # the published index lacks its newest snapshot
    was_never_indexed: bool
    is_personal: bool
    id: str
    generation: str
    owner: str | None
    snapshot: str


@dataclass(frozen=True, slots=True)
class Plan:
    """The newest snapshot of every account."""

    accounts: Sequence[PlannedAccount]  # those in the index first, so that it is a new snapshot that hits a limit
    connectors: Sequence[Stored[Connector]]  # those that have snapshots, in order of key
    snapshots: dict[str, dict[str, Rows | None]]  # by generation, each with its rows in the published tool table
    published: ToolTable
    examples_revision: int

    @property
    def digest(self) -> str:
        """Equal plans give equal indexes."""
        connectors = (stored.value for stored in self.connectors)
        parts = [
            [each.key, each.generation, each.service, each.description, sorted(self.snapshots[each.generation])]
            for each in connectors
        ]
        return json_digest([TOOL_TABLE_FORMAT, INDEX_FORMAT, self.examples_revision, parts])


def read_plan(gateway: Gateway, layout: Layout, table: ToolTable) -> Plan:
    """`table` is the published one, or an empty one."""
    connectors = gateway.records.scan(layout.connectors)
    live = {each.value.generation for each in connectors}
    accounts = []
    snapshots: dict[str, dict[str, Rows | None]] = defaultdict(dict)
    for account in (each.value for each in gateway.records.stream(layout.all_accounts)):
        if account.snapshots and account.generation in live:
            generation, newest, owner = intern(account.generation), intern(account.snapshots[0]), account.owner
            rows = [table.rows_of(account, digest) for digest in account.snapshots]
            if snapshots[generation].get(newest) is None:
                snapshots[generation][newest] = rows[0]
            absent = [each is None for each in rows]
            accounts.append(
                PlannedAccount(absent[0], all(absent), owner is not None, account.id, generation, owner, newest)
            )
    listed = [each for each in connectors if each.value.generation in snapshots]
    examples_revision = gateway.records.count(example_layout.revision(layout.project_id))
    return Plan(sorted(accounts), listed, snapshots, table, examples_revision)


def load_sources(gateway: Gateway, project_id: str, plan: Plan) -> tuple[list[ConnectorTools], set[str]]:
    """Return each connector's tools, and the snapshots that are lost. Of those in the index, few need to be read."""
    sources = {each.value.generation: ConnectorTools(each.value) for each in plan.connectors}
    wanted = [(source, digest) for source in sources.values() for digest in _to_read(plan, source)]

    def load(entry: tuple[ConnectorTools, str]) -> Snapshot | None:
        source, digest = entry
        if plan.snapshots[source.connector.generation][digest] is not None:  # the next build will want it again
            return published.snapshot_or_none(gateway, project_id, digest)
        try:
            return gateway.archive(project_id).snapshot(digest)[0]
        except Damaged:
            return None

    lost = set()
    with ThreadPoolExecutor(_READS_AT_ONCE if gateway.settings.table else 1) as pool:
        for start in range(
            0, len(wanted), _READS_AT_ONCE
        ):  # a few at a time, so that memory follows the distinct tools
            batch = wanted[start : start + _READS_AT_ONCE]
            for (source, digest), snapshot in zip(batch, pool.map(load, batch), strict=True):
                if snapshot:
                    source.add(snapshot)
                else:
                    lost.add(digest)
    if plan.examples_revision:
        _add_examples(gateway, project_id, list(sources.values()))
    return list(sources.values()), lost


def documents_of(sources: Sequence[ConnectorTools]) -> list[Document]:
    """One for each row of the tool table of the same sources."""
    return [_document(source, tool) for source in sources for tool in source.distinct_tools()]


def documents_digest(sources: Sequence[ConnectorTools]) -> str:
    """It stays the same while accounts come and go that bring no tool of their own."""
    parts = [
        [each.connector.key, each.connector.service, each.connector.description, sorted(each.tools), each.examples]
        for each in sources
    ]
    return json_digest([INDEX_FORMAT, parts])


def _add_examples(gateway: Gateway, project_id: str, sources: Sequence[ConnectorTools]) -> None:
    """Give each tool an admin's examples, and then the model's as far as there is room."""
    written = {
        (example_layout.history_id_of(each.slot.address), each.value.tool_name): each.value.examples
        for each in gateway.records.stream(example_layout.written(project_id))
    }
    generated = example_layout.read_generated(gateway.records, project_id)
    for source in sources:
        history_id = source.connector.history_id
        lookup = GeneratedLookup(generated[history_id]) if history_id in generated else None
        for version, tool in source.tools.items():
            found = written.get((history_id, tool.name), ()) + (lookup.of(tool) if lookup else ())
            if found:
                source.examples[version] = tuple(dict.fromkeys(found))[:EXAMPLES_PER_TOOL]


def _to_read(plan: Plan, source: ConnectorTools) -> Iterator[str]:
    """The snapshots that are new, and enough of the others to hold all their tools. The rest are added unread."""
    covered: dict[int, str] = {}  # versions, by published row
    for digest, rows in plan.snapshots[source.connector.generation].items():
        if rows is None:
            yield digest
        elif all(row in covered for row in rows):
            source.snapshots[digest] = tuple(map(covered.__getitem__, rows))
        else:
            covered |= {row: plan.published.versions[row] for row in rows if row not in covered}
            yield digest


def _document(source: ConnectorTools, tool: Tool) -> Document:
    connector = source.connector
    return Document(
        connector.key,
        connector.service,
        tool.name,
        tool.title,
        tool.description,
        tool.input_schema,
        names.all_names(connector.key, tool.name),
        examples=source.examples.get(tool.version, ()),
        connector_description=connector.description,
    )
