"""A project's rules, and the one function that decides by them, for views and calls alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple

from toolbay.domain.access import Access
from toolbay.domain.patterns import Patterns
from toolbay.domain.tools import JsonObject

Effect = Literal["allow", "deny", "confirm", "approve"]
Risk = Literal["read", "write", "delete"]


@dataclass(frozen=True, slots=True)
class Rule:
    """It applies when all that it gives fits. A list fits when any of its items does."""

    effect: Effect
    tools: tuple[str, ...] | None = None
    risk: tuple[Risk, ...] | None = None
    groups: tuple[str, ...] | None = None
    users: tuple[str, ...] | None = None
    arguments: JsonObject | None = None
    approvers: tuple[str, ...] | None = None  # groups
    reason: str | None = None

    @property
    def needs_approval(self) -> bool:
        return self.effect in ("confirm", "approve")

    def given_fields(self) -> JsonObject:
        return {name: value for name, value in asdict(self).items() if value is not None}


class NumberedRule(NamedTuple):
    number: int  # from 1, as people count
    rule: Rule
    patterns: Patterns | None

    def fits_person(self, access: Access) -> bool:
        rule = self.rule
        if rule.users is not None and access.user not in rule.users:
            return False
        groups = access.groups if rule.effect == "allow" else access.groups | access.lapsed_groups
        return rule.groups is None or not groups.isdisjoint(rule.groups)

    def may_fit_tools_of(self, key: str) -> bool:
        return self.patterns is None or self.patterns.may_match_tools_of(key)

    def fits_tool(self, name: str, risk: Risk | None) -> bool:
        """A `risk` of None is `write` or `delete`, and nobody knows which. The doubt counts against the call."""
        if (risks := self.rule.risk) is not None and risk not in risks:
            fits_in_doubt = all if self.rule.effect == "allow" else any
            if risk is not None or not fits_in_doubt(each in risks for each in ("write", "delete")):
                return False
        return self.patterns is None or self.patterns.match(name)


def numbered(rules: Iterable[Rule]) -> list[NumberedRule]:
    return [
        NumberedRule(number, rule, None if rule.tools is None else Patterns(rule.tools))
        for number, rule in enumerate(rules, start=1)
    ]


def risk_of(*, is_read_only: bool, is_destructive: bool) -> Risk:
    return "read" if is_read_only else "delete" if is_destructive else "write"


def candidates(rules: Sequence[NumberedRule], name: str, risk: Risk | None) -> Iterator[NumberedRule]:
    """Of the rules that fit a person, those that can decide a call of this tool, depending on its arguments."""
    for each in rules:
        if each.fits_tool(name, risk):
            yield each
            if each.rule.arguments is None:
                return


def decide(
    rules: Sequence[NumberedRule], name: str, risk: Risk | None, meets: Callable[[JsonObject], bool] | None = None
) -> NumberedRule | None:
    """The first rule that applies, of those that fit a person. With none, the call is allowed.

    `meets` says whether the call's arguments meet a schema. A view has no arguments, and so assumes the best ones.
    """
    for each in candidates(rules, name, risk):
        schema = each.rule.arguments
        if schema is None or (meets(schema) if meets else each.rule.effect != "deny"):
            return each
    return None
