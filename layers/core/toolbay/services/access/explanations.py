"""What would happen if a user called a tool, and which setting or rule decides it. It asks what a call would ask."""

from dataclasses import dataclass
from itertools import islice

from toolbay.domain import names
from toolbay.domain.access import Access
from toolbay.domain.keys import Caller
from toolbay.domain.methods import methods_of
from toolbay.domain.policy import Refusal
from toolbay.domain.rules import Effect, NumberedRule
from toolbay.domain.tool_table import Rows
from toolbay.domain.views import ConnectorView, View
from toolbay.services.catalog.views import view_of
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.storage.layout import Layout
from toolbay.storage.records import Page

_VERBS: dict[Effect, str] = {
    "allow": "allows it",
    "deny": "denies it",
    "confirm": "has them confirm it",
    "approve": "has another person approve it",
}
_REFUSALS = {
    Refusal.SWITCHED_OFF: "It is switched off, by its connector's disabledTools or enabledTools.",
    Refusal.HELD: "It changed on its server, and its connector's reviewChanges holds it until an admin approves it.",
    Refusal.WRITES: "It is not marked as read-only, and its connector has readOnly.",
}


@dataclass(frozen=True, slots=True)
class Explanation:
    name: str
    effect: Effect
    reason: str
    rule: int | None = None  # the number of the one that decides


@dataclass(frozen=True, slots=True)
class Person:
    """A user as they would be with their widest key."""

    access: Access
    view: View  # with their accounts and under their rules, but of every connector


def look_up(gateway: Gateway, caller: Caller, user: str) -> Person:
    caller.must_be_admin()
    keys = gateway.records.stream(Layout(caller.project_id).keys(user))
    as_admin = authentication.with_current_revisions(gateway, Caller(caller.project_id, user, "admin"))
    access = (as_admin if any(key.value.role == "admin" for key in keys) else as_admin.as_member()).access
    return Person(access, view_of(gateway, as_admin))


def explain(person: Person, name: str) -> Explanation:
    """`name` is a copy-paste or MCP name."""
    view = person.view
    for owner in view.named_by(name):
        if method := owner.method_named(name):
            return _explain_method(person, owner, method.name)
        rows = (view.row_named(owner, each, name) for each in _lists_of(view, owner))
        if (row := next((row for row in rows if row is not None), None)) is not None:
            return _explain_tool(person, owner, row)
        if hidden := _why_hidden(person.access, owner):
            return Explanation(name, "deny", hidden)
    return Explanation(name, "deny", "This project has no such tool for them. A name is written as connector/tool.")


def explain_all(person: Person, query: str, start: int, limit: int) -> Page[Explanation]:
    """Every tool whose copy-paste name holds `query`, in order of name."""
    view, query = person.view, query.strip().casefold()
    found = (
        name
        for key, owner in view.connectors.items()
        for tool_name in sorted({*_tool_names(view, owner), *methods_of(owner.connector)})
        if query in (name := names.copy_paste_name(key, tool_name)).casefold()
    )
    page = [explain(person, name) for name in islice(found, start, start + limit + 1)]
    return Page(page[:limit], str(start + limit) if len(page) > limit else None)


def _lists_of(view: View, owner: ConnectorView) -> list[Rows]:
    """Where to look for a tool, in order: what they can run, what their accounts list, and what anyone's last did."""
    return [owner.rows, *(each.rows for each in owner.account_tools), view.latest_rows(owner)]


def _tool_names(view: View, owner: ConnectorView) -> set[str]:
    return {view.tool_table.names[row] for rows in _lists_of(view, owner) for row in rows}


def _explain_tool(person: Person, owner: ConnectorView, row: int) -> Explanation:
    tool_name, refusal = person.view.tool_table.names[row], owner.policy.refusal(row)
    is_listed = person.view.tool_table.find(owner.rows, tool_name) is not None
    cause = _REFUSALS.get(refusal) if refusal else _why_out_of_reach(owner, is_listed=is_listed)
    return _explain(person, owner, tool_name, cause, owner.policy.deciding_rule(row), owner.policy.candidate_rules(row))


def _explain_method(person: Person, owner: ConnectorView, method: str) -> Explanation:
    cause = _why_out_of_reach(owner, is_listed=True) if owner.policy.allows_method(method) else None
    return _explain(person, owner, method, cause, owner.policy.method_rule(method), owner.policy.method_rules(method))


def _explain(
    person: Person,
    owner: ConnectorView,
    tool_name: str,
    cause: str | None,
    deciding: NumberedRule | None,
    rules: list[NumberedRule],
) -> Explanation:
    """`cause` is what stops the call other than a rule, if anything does."""
    name = names.copy_paste_name(owner.connector.key, tool_name)
    if cause := _why_hidden(person.access, owner) or cause:
        return Explanation(name, "deny", cause)
    effect, reason = deciding.rule.effect if deciding else "allow", _in_words(rules)
    if effect != "deny" and (cause := _why_hidden(person.access._replace(is_admin=False), owner)):
        reason += f" That holds only for their admin key, and not for their MCP clients or other keys: {cause}"
    return Explanation(name, effect, reason, deciding.number if deciding else None)


def _why_hidden(access: Access, owner: ConnectorView) -> str | None:
    if access.may_see(connector := owner.connector):
        return None
    if not connector.groups:
        return f"The groups of {connector.key} are empty, so only admins see it."
    lapsed = ", ".join(sorted(access.lapsed_groups.intersection(connector.groups)))
    mend = f"Their claim to {lapsed} has lapsed, until they sign in again." if lapsed else "They are in none of them."
    return f"{connector.key} is only for the groups {', '.join(connector.groups)}. {mend}"


def _why_out_of_reach(owner: ConnectorView, *, is_listed: bool) -> str | None:
    key = owner.connector.key
    if not owner.connector.has_server:
        return f"{key} is search-only. They can find this tool, and it is run elsewhere."
    if not owner.active_accounts:
        return f"No rule denies it, but they have no account on {key} that is signed in."
    if not is_listed:
        return f"No rule denies it, but none of their accounts on {key} lists it."
    return None


def _in_words(rules: list[NumberedRule]) -> str:
    sentences = []
    for number, rule, _ in rules:
        condition = "" if rule.arguments is None else " if the arguments meet its schema"
        sentence = f"rule {number} {_VERBS[rule.effect]}{condition}"
        sentences.append(f"{sentence}: “{rule.reason}”" if rule.reason else f"{sentence}.")
    if not rules or rules[-1].rule.arguments is not None:
        sentences.append("no rule applies, so it is allowed.")
    text = " Otherwise ".join(sentences)
    return text[0].upper() + text[1:]
