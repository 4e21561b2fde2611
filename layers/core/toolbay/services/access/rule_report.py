"""What rules match today, and what an admin may have overlooked in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from toolbay.domain import names
from toolbay.domain.keys import Caller
from toolbay.domain.methods import methods_of
from toolbay.domain.patterns import Patterns
from toolbay.domain.rules import NumberedRule, Risk, Rule, numbered
from toolbay.domain.site import server_address
from toolbay.domain.views import View
from toolbay.services.catalog.listing import available_providers
from toolbay.services.catalog.views import view_of
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout

_Tools = dict[str, list[tuple[str, Risk | None]]]  # by connector, each version's copy-paste name and risk


@dataclass(frozen=True, slots=True)
class RuleReport:
    tool_counts: list[int]  # for each rule, how many tools its `tools` and `risk` fit
    warnings: list[str]
    empty_groups: set[str]  # of those that the rules name


def report_on(gateway: Gateway, caller: Caller, rules: Sequence[Rule]) -> RuleReport:
    """Over the tools of every account, also those that are switched off."""
    caller.must_be_admin()
    if not rules:
        return RuleReport([], [], set())
    view = view_of(gateway, caller)  # one from before a save will do, as nothing here depends on its rules
    tools: _Tools = {
        key: [
            (names.copy_paste_name(key, view.tool_table.names[row]), owner.policy.risk(row))
            for row in view.tool_table.span(key, owner.connector.generation)
        ]
        + [(names.copy_paste_name(key, method), "read") for method in methods_of(owner.connector)]
        for key, owner in view.connectors.items()
    }
    named = {group for rule in rules for group in _groups_in(rule)}
    groups = _groups_with_members(gateway, caller.project_id, named)
    warnings = [
        *_unmatched_patterns(rules, tools),
        *_misspelt_names(rules, groups),
        *_unchecked_formats(rules),
        *_approvers_kept_out(rules, view, tools),
        *_shared_urls(view),
    ]
    return RuleReport([_count(each, tools) for each in numbered(rules)], warnings, named - groups)


def _groups_in(rule: Rule) -> tuple[str, ...]:
    return *(rule.groups or ()), *(rule.approvers or ())


def _approvers_kept_out(rules: Sequence[Rule], view: View, tools: _Tools) -> Iterator[str]:
    for each in numbered(rules):
        for key, owner in view.connectors.items() if each.rule.approvers else ():
            audience = owner.connector.groups
            outside = [group for group in each.rule.approvers or () if audience is not None and group not in audience]
            if outside and _count(each, {key: tools[key]}):
                yield f"In rule {each.number}, {outside[0]!r} is no group of {key}. Only those who see it can approve."


def _groups_with_members(gateway: Gateway, project_id: str, wanted: set[str]) -> set[str]:
    """It stops reading once it has found those that are wanted."""
    found: set[str] = set()
    for each in gateway.records.stream(Layout(project_id).memberships, first_page=100) if wanted else ():
        found.update(each.value.groups, each.value.claim_groups)
        if wanted <= found:
            break
    return found


def _misspelt_names(rules: Sequence[Rule], groups: set[str]) -> Iterator[str]:
    spellings = {group.casefold(): group for group in groups}
    for number, rule in enumerate(rules, start=1):
        for group in _groups_in(rule):
            if group not in groups and (near := spellings.get(group.casefold())):
                yield f"In rule {number}, nobody is in {group!r}. There is a group {near!r}, and letter case counts."
        for user in rule.users or ():
            if user != user.strip():
                yield f"In rule {number}, the user {user!r} has a space at one end, and names are compared exactly."


def _count(rule: NumberedRule, tools: _Tools) -> int:
    nearby = (tool for key in tools if rule.may_fit_tools_of(key) for tool in tools[key])
    return len({name for name, risk in nearby if rule.fits_tool(name, risk)})


def _unmatched_patterns(rules: Sequence[Rule], tools: _Tools) -> Iterator[str]:
    for number, rule in enumerate(rules, start=1):
        for pattern in rule.tools or ():
            one, (key, slash, _) = Patterns([pattern]), pattern.partition("/")
            keys = [key] if slash and "*" not in key else filter(one.may_match_tools_of, tools)
            if not any(one.match(name) for each in keys for name, _ in tools.get(each, ())):
                hint = "" if slash or "*" in pattern else " A name is written as connector/tool."
                yield f"In rule {number}, {pattern!r} matches no tool.{hint}"


def _unchecked_formats(rules: Sequence[Rule]) -> Iterator[str]:
    for number, rule in enumerate(rules, start=1):
        if rule.arguments:
            from toolbay.domain.schemas.rule_schemas import unchecked_formats  # jsonschema is slow to import

            for place in unchecked_formats(rule.arguments, "arguments"):
                yield f"In rule {number}, {place} is not checked. Use `pattern` instead."


def _shared_urls(view: View) -> Iterator[str]:
    """The URL itself is left out, as it may hold a secret."""
    sharing = defaultdict(list)
    for key, owner in view.connectors.items():
        if url := owner.connector.url:
            sharing[server_address(url), urlsplit(url).query].append(key)
    for provider in available_providers(view):
        if keys := sharing.get((server_address(provider.url), urlsplit(provider.url).query)):
            keys.append(f"the built-in provider {provider.id}, which any member may add,")
    for *others, last in sharing.values():
        if others:
            yield f"{', '.join(others)} and {last} share a URL. A rule binds a connector's key, and not its server."
