"""A view: the tools that one caller can execute. Listing, search, `tools/list` and calls all read this."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal, cast

from toolbay.domain import names
from toolbay.domain.access import Access, Distinctions
from toolbay.domain.accounts import Account, default_account
from toolbay.domain.connectors import Connector
from toolbay.domain.methods import Method, methods_of
from toolbay.domain.patterns import Patterns
from toolbay.domain.policy import Policy, Refusal
from toolbay.domain.projects import Project
from toolbay.domain.publication import Embedding, Publication
from toolbay.domain.rules import NumberedRule, numbered
from toolbay.domain.tool_table import NO_ROWS, Rows, ToolTable, pack_rows

Status = Literal["ready", "syncing", "stale", "error", "needs_account", "needs_sign_in", "available"]


@dataclass(frozen=True, eq=False)
class ViewInputs:
    """The records that all a project's views are made from, with the index that was published when they were read."""

    project: Project
    connectors: Mapping[str, Connector]  # in order of key
    approved: Mapping[str, Set[str]]  # tool versions, by generation
    accounts: Sequence[Account]  # the shared ones
    publication: Publication | None
    embedding: Embedding | None

    @cached_property
    def rules(self) -> list[NumberedRule]:
        return numbered(self.project.rules)

    @cached_property
    def distinctions(self) -> Distinctions:
        audiences = [each.groups for each in self.connectors.values() if each.groups is not None]
        groups = frozenset[str]().union(*audiences, *(rule.groups or () for rule in self.project.rules))
        users = frozenset(user for rule in self.project.rules for user in rule.users or ())
        return Distinctions(bool(audiences), groups, users)


@dataclass(frozen=True, slots=True, eq=False)
class OwnAccounts:
    """What one user adds to a view."""

    accounts: Sequence[Account]
    chosen: Mapping[str, str]  # the id of their chosen default account, by generation


@dataclass(frozen=True, slots=True)
class AccountTools:
    """The indexed tools of one active account, before policy is applied."""

    account: Account
    snapshot: str
    rows: Rows


@dataclass(frozen=True, slots=True)
class ConnectorView:
    connector: Connector
    accounts: Sequence[Account]  # oldest first, inactive ones too
    default: Account | None
    account_tools: Sequence[AccountTools]  # the default account's first, then by age
    policy: Policy
    rows: Rows
    status: Status

    @property
    def active_accounts(self) -> list[Account]:
        return [account for account in self.accounts if account.active]

    @property
    def syncing_accounts(self) -> list[Account]:
        """Those whose first tools have not reached the index yet."""
        return [account for account in self.active_accounts if not (account.failed or self.tools_of(account))]

    def method_named(self, name: str) -> Method | None:
        """By its copy-paste name, whatever the rules say of it."""
        method = methods_of(self.connector).get(name.partition("/")[2])
        return method if method and self.policy.key_reaches(method.name) else None

    def carries(self, method: Method) -> bool:
        return method.name in methods_of(self.connector) and self.policy.allows_method(method.name)

    def tools_of(self, account: Account) -> AccountTools | None:
        return next((listed for listed in self.account_tools if listed.account.id == account.id), None)


@dataclass(frozen=True, slots=True, eq=False)
class View:
    access: Access
    project: Project
    tool_table: ToolTable
    connectors: Mapping[str, ConnectorView]  # every connector that the caller may see, in order of key
    hidden: Sequence[Connector]  # the others
    # A user's view holds only the connectors on which they differ, so its size does not grow with the project.
    own: Mapping[str, ConnectorView] = field(default_factory=dict)
    base: "View | None" = None

    @property
    def shared(self) -> "View":
        """The view of someone with the same access, and no account or default of their own."""
        return self.base or self

    @property
    def has_calls_that_wait(self) -> bool:
        return any(
            each.connector.questions or each.connector.has_long_calls or each.policy.may_ask_for_approval
            for each in self.shared.connectors.values()
        )

    def in_namespace(self, namespace: str | None) -> list[ConnectorView]:
        """A value that is both a connection key and a provider id means the connector."""
        if namespace is None:
            return list(self.connectors.values())
        if named := self.connectors.get(namespace):
            return [named]
        fitting = (
            key for key, each in self.shared.connectors.items() if each.connector.provider_id.lower() == namespace
        )
        return [self.connectors[key] for key in fitting]

    def owner_of(self, row: int) -> ConnectorView:
        return self.connectors[self.tool_table.key(row)]

    def latest_rows(self, owner: ConnectorView) -> Rows:
        """A connector's tools as it last listed them for anyone, for a caller who has no account on it."""
        connector = owner.connector
        rows = self.tool_table.rows(connector.generation, connector.latest_snapshot or "")
        return owner.policy.within_key(rows or NO_ROWS)

    def managed_rows(self, key: str) -> list[int]:
        """A connector's tools for an admin who exports or describes them. Rules bind an admin's calls, and not that."""
        if (owner := self.connectors.get(key)) is None:
            return []
        listed = (row for each in reversed(owner.account_tools) for row in each.rows)
        denied = [row for row in listed if owner.policy.refusal(row) is Refusal.DENIED]
        return sorted({self.tool_table.names[row]: row for row in (*denied, *owner.rows)}.values())

    def callable_rows(self, start: tuple[str, str] = ("", "")) -> Iterator[tuple[ConnectorView, int]]:
        """In order of key and then name, from `start` on."""
        tool_names = self.tool_table.names
        for key, owner in self.connectors.items():
            if key >= start[0] and owner.connector.has_server:
                yield from ((owner, row) for row in owner.rows if key > start[0] or tool_names[row] >= start[1])

    def snapshot_holding(self, row: int) -> str:
        name = self.tool_table.names[row]
        return next(
            listed.snapshot
            for listed in self.owner_of(row).account_tools
            if self.tool_table.find(listed.rows, name) == row
        )

    def find(self, name: str) -> int | None:
        """The row in this view with that copy-paste or MCP name."""
        rows = (self.row_named(each, each.rows, name) for each in self.named_by(name))
        return next((row for row in rows if row is not None), None)

    def owner_of_name(self, name: str) -> ConnectorView | None:
        """The connector on which the caller may run the tool or method of that copy-paste name."""
        owner = self.connectors.get(names.key_part(name))
        if owner and (method := owner.method_named(name)):
            return owner if owner.carries(method) and owner.active_accounts else None
        return None if self.find(name) is None else owner

    def named_by(self, name: str) -> Iterator[ConnectorView]:
        """The connectors that a copy-paste or MCP name can belong to."""
        part = names.key_part(name)
        if names.may_be_cut(part):
            yield from (each for key, each in self.connectors.items() if key.startswith(part))
        elif part in self.connectors:
            yield self.connectors[part]

    def row_named(self, owner: ConnectorView, rows: Rows, name: str) -> int | None:
        """The one of a connector's rows that has that copy-paste or MCP name."""
        key = owner.connector.key
        row = self.tool_table.find(rows, name[len(key) + 1 :])
        if row is not None and name in names.all_names(key, self.tool_table.names[row])[1:]:
            return row
        return next((row for row in rows if names.mcp_name(key, self.tool_table.names[row]) == name), None)


def make_view(inputs: ViewInputs, access: Access, tool_table: ToolTable) -> View:
    accounts, connectors, hidden = _by_generation(inputs.accounts), {}, []
    rules = [each for each in inputs.rules if each.fits_person(access)]
    patterns = None if access.tools is None else Patterns(access.tools)
    for key, connector in inputs.connectors.items():
        if not access.may_see(connector) or (patterns and not _key_has_connector(patterns, connector, tool_table)):
            hidden.append(connector)
            continue
        approved = inputs.approved.get(connector.generation, frozenset())
        policy = Policy(
            connector,
            tool_table,
            approved,
            read_only_caller=access.read_only,
            callers_rules=rules,
            key_patterns=patterns,
        )
        connectors[key] = _connector_view(connector, policy, accounts[connector.generation], None, tool_table)
    return View(access, inputs.project, tool_table, connectors, hidden)


def _key_has_connector(patterns: Patterns, connector: Connector, tool_table: ToolTable) -> bool:
    """A narrowed key has the connectors that it names, and those of which it has a tool."""
    key = connector.key
    rows = tool_table.span(key, connector.generation) if patterns.may_match_tools_of(key) else ()
    tools = chain(methods_of(connector), (tool_table.names[row] for row in rows))
    return patterns.covers_connector(key) or any(patterns.match(names.copy_paste_name(key, each)) for each in tools)


def with_own_accounts(shared: View, user: OwnAccounts) -> View:
    accounts, own = _by_generation(user.accounts), {}
    for key, each in shared.connectors.items():
        if (generation := each.connector.generation) in accounts or generation in user.chosen:
            usable, chosen = [*each.accounts, *accounts[generation]], user.chosen.get(generation)
            own[key] = _connector_view(each.connector, each.policy, usable, chosen, shared.tool_table)
    return replace(shared, connectors=ChainMap(own, cast("Any", shared.connectors)), own=own, base=shared)


def _by_generation(accounts: Sequence[Account]) -> defaultdict[str, list[Account]]:
    grouped = defaultdict(list)
    for account in accounts:
        grouped[account.generation].append(account)
    return grouped


def _connector_view(
    connector: Connector, policy: Policy, accounts: list[Account], chosen: str | None, tool_table: ToolTable
) -> ConnectorView:
    accounts.sort(key=lambda account: account.seniority)
    default = default_account(accounts, chosen)
    by_precedence = sorted(accounts, key=lambda account: account is not default)
    account_tools = [
        AccountTools(account, listed.snapshot, policy.within_key(listed.rows))
        for account in by_precedence
        if account.active and (listed := _indexed_tools(account, tool_table))
    ]
    rows = _each_tool_once(account_tools, policy, tool_table)
    return ConnectorView(connector, accounts, default, account_tools, policy, rows, status_of(accounts, tool_table))


def status_of(accounts: Sequence[Account], tool_table: ToolTable) -> Status:
    """A connector's status, for a caller who has these accounts on it."""
    if not accounts:
        return "needs_account"
    if not all(account.active for account in accounts):
        return "needs_sign_in"
    if any(account.is_untried for account in accounts):
        return "syncing"
    if any(_indexed_tools(account, tool_table) for account in accounts):
        return "stale" if any(account.failed for account in accounts) else "ready"
    return "error" if all(account.failed and not account.snapshots for account in accounts) else "syncing"


def _indexed_tools(account: Account, tool_table: ToolTable) -> AccountTools | None:
    for snapshot in account.snapshots:
        if (rows := tool_table.rows_of(account, snapshot)) is not None:
            return AccountTools(account, snapshot, rows)
    return None


def _each_tool_once(account_tools: Sequence[AccountTools], policy: Policy, tool_table: ToolTable) -> Rows:
    distinct = list({listed.snapshot: listed.rows for listed in account_tools}.values())
    if len(distinct) <= 1:
        return policy.allowed(distinct[0]) if distinct else NO_ROWS
    by_name = {tool_table.names[row]: row for rows in reversed(distinct) for row in policy.allowed(rows)}
    return pack_rows(sorted(by_name.values()))
