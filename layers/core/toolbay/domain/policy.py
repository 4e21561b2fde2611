"""Who may run which tool. Views and calls both ask here, so what a caller may not run they cannot find."""

from collections.abc import Callable, Sequence, Set
from enum import Enum

from toolbay.domain import names, rules
from toolbay.domain.connectors import Connector
from toolbay.domain.patterns import Patterns
from toolbay.domain.rules import NumberedRule, Risk
from toolbay.domain.tool_table import Rows, ToolTable, pack_rows
from toolbay.domain.tools import JsonObject


class Refusal(Enum):
    SWITCHED_OFF = "an admin has switched it off"
    HELD = "it changed on its server, and waits for an admin's approval"
    DENIED = "a rule of this project denies it"
    WRITES = "it is not marked as read-only, and this key or connector runs only read-only tools"


class Policy:
    """What one caller may run on one connector."""

    __slots__ = (
        "_approved",
        "_disabled",
        "_enabled",
        "_key",
        "_key_patterns",
        "_marked_read_only",
        "_only_reads",
        "_rules",
        "_tool_table",
    )

    def __init__(
        self,
        connector: Connector,
        tool_table: ToolTable,
        approved: Set[str],
        *,
        read_only_caller: bool,
        callers_rules: Sequence[NumberedRule] = (),
        key_patterns: Patterns | None = None,
    ) -> None:
        self._key = connector.key
        self._tool_table = tool_table
        self._only_reads = connector.read_only or read_only_caller
        self._approved = approved if connector.review_changes else None
        self._enabled = None if connector.enabled_tools is None else frozenset(connector.enabled_tools)
        self._disabled = frozenset(connector.disabled_tools)
        self._marked_read_only = frozenset(connector.read_only_tools)
        self._rules = tuple(each for each in callers_rules if each.may_fit_tools_of(connector.key))
        self._key_patterns = key_patterns

    @property
    def depends_on_caller(self) -> bool:
        """Whether a rule or a narrowed key has a say."""
        return bool(self._rules or self._key_patterns)

    @property
    def may_ask_for_approval(self) -> bool:
        return any(each.rule.needs_approval for each in self._rules)

    def is_read_only(self, row: int) -> bool:
        return bool(self._tool_table.claims_read_only[row]) or self._tool_table.names[row] in self._marked_read_only

    def risk(self, row: int) -> Risk | None:
        """None for a tool that is not read-only, until a table from the first release has been built again."""
        is_read_only, destructive = self.is_read_only(row), self._tool_table.claims_destructive
        if destructive is None:
            return "read" if is_read_only else None
        return rules.risk_of(is_read_only=is_read_only, is_destructive=bool(destructive[row]))

    def is_held(self, version: str) -> bool:
        return self._approved is not None and version not in self._approved

    def deciding_rule(self, row: int, meets: Callable[[JsonObject], bool] | None = None) -> NumberedRule | None:
        return rules.decide(self._rules, self._name(row), self.risk(row), meets) if self._rules else None

    def method_rule(self, method: str, meets: Callable[[JsonObject], bool] | None = None) -> NumberedRule | None:
        return rules.decide(self._rules, names.copy_paste_name(self._key, method), "read", meets)

    def method_rules(self, method: str) -> list[NumberedRule]:
        return list(rules.candidates(self._rules, names.copy_paste_name(self._key, method), "read"))

    def key_reaches(self, name: str) -> bool:
        return self._key_patterns is None or self._key_patterns.match(names.copy_paste_name(self._key, name))

    def allows_method(self, method: str) -> bool:
        """Whether some arguments would be allowed. Tool switches do not apply to resources and prompts."""
        deciding = self.method_rule(method)
        return self.key_reaches(method) and not (deciding and deciding.rule.effect == "deny")

    def candidate_rules(self, row: int) -> list[NumberedRule]:
        return list(rules.candidates(self._rules, self._name(row), self.risk(row)))

    def refusal(self, row: int) -> Refusal | None:
        name = self._tool_table.names[row]
        if name in self._disabled or (self._enabled is not None and name not in self._enabled):
            return Refusal.SWITCHED_OFF
        if self.is_held(self._tool_table.versions[row]):
            return Refusal.HELD
        if (deciding := self.deciding_rule(row)) and deciding.rule.effect == "deny":
            return Refusal.DENIED
        if self._only_reads and not self.is_read_only(row):
            return Refusal.WRITES
        return None

    def within_key(self, rows: Rows) -> Rows:
        """To a narrowed key, the other rows do not exist. So it gets no refusal that would tell of them."""
        patterns = self._key_patterns
        return rows if patterns is None else pack_rows(row for row in rows if patterns.match(self._name(row)))

    def allowed(self, rows: Rows) -> Rows:
        has_lists = bool(self._disabled) or self._enabled is not None or self._approved is not None
        hides_any = has_lists or self._only_reads or self._rules
        return pack_rows(row for row in rows if self.refusal(row) is None) if hides_any else rows

    def _name(self, row: int) -> str:
        return names.copy_paste_name(self._key, self._tool_table.names[row])
