"""What an index is to be built from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from toolbay.domain import names
from toolbay.domain.accounts import Account
from toolbay.domain.connectors import Connector
from toolbay.domain.ids import json_digest
from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tool_table import TOOL_TABLE_FORMAT, Source
from toolbay.domain.tools import Tool
from toolbay.search.documents import Document
from toolbay.search.index import INDEX_FORMAT
from toolbay.services.catalog import published
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout

_READS_AT_ONCE = 16


@dataclass(frozen=True, slots=True)
class Plan:
    """The newest snapshot of every account."""

    accounts: Sequence[Account]
    snapshots: Sequence[tuple[Connector, list[str]]]  # in order of key

    @property
    def digest(self) -> str:
        """Equal plans give equal indexes."""
        parts = [[each.key, each.generation, each.service, digests] for each, digests in self.snapshots]
        return json_digest([TOOL_TABLE_FORMAT, INDEX_FORMAT, parts])

    def sources(self, loaded: Mapping[str, Snapshot]) -> list[Source]:
        return [Source(connector, [loaded[digest] for digest in digests]) for connector, digests in self.snapshots]


def read_plan(gateway: Gateway, layout: Layout) -> Plan:
    connectors = gateway.records.values(layout.connectors)
    live = {connector.generation for connector in connectors}
    accounts = [
        each for each in gateway.records.values(layout.all_accounts) if each.snapshots and each.generation in live
    ]
    digests = defaultdict(set)
    for account in accounts:
        digests[account.generation].add(account.snapshots[0])
    return Plan(
        accounts, [(each, sorted(digests[each.generation])) for each in connectors if each.generation in digests]
    )


def load_snapshots(gateway: Gateway, project_id: str, plan: Plan) -> dict[str, Snapshot]:
    """Load the plan's snapshots, leaving out those that are lost."""
    digests = {account.snapshots[0] for account in plan.accounts}
    with ThreadPoolExecutor(_READS_AT_ONCE if gateway.settings.table else 1) as pool:
        loaded = pool.map(partial(published.snapshot_or_none, gateway, project_id), digests)
    return {snapshot.digest: snapshot for snapshot in loaded if snapshot}


def documents_of(sources: Sequence[Source]) -> list[Document]:
    """One for each row of the tool table of the same sources."""
    return [_document(source.connector, tool) for source in sources for tool in source.distinct_tools()]


def _document(connector: Connector, tool: Tool) -> Document:
    exact = names.all_names(connector.key, tool.name)
    return Document(connector.key, connector.service, tool.name, tool.title, tool.description, tool.input_schema, exact)
