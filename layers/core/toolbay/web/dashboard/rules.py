"""For admins: the project's rules in their order, and the form of one. Each form names the version that it showed."""

from typing import get_args

from pydantic import Field

from toolbay.domain.errors import BadRequest, Conflict
from toolbay.domain.json_objects import json_object
from toolbay.domain.keys import Caller
from toolbay.domain.rules import Risk, Rule
from toolbay.domain.unique_keys import refusing_repeats
from toolbay.services.access import rule_report, rules
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address
from toolbay.web.dashboard.routing import Pages
from toolbay.web.management.access import RuleBody
from toolbay.web.wire import Query, parse

pages = Pages()

_RULES = "/dashboard/rules"
_RULE = f"{_RULES}/edit"


class Chosen(Query):
    number: int = Field(0, ge=0)  # from 1; 0 is a new rule
    version: str = ""


class Move(Chosen):
    to: int = Field(ge=1)


@pages.get(_RULES, needs=Caller.must_be_admin)
def show_rules(page: Page) -> Answer:
    saved = rules.get_rules(page.gateway, page.caller)
    report = rule_report.report_on(page.gateway, page.caller, saved)
    return page.render("rules.html", rules=saved, version=rules.version_of(saved), report=report)


@pages.get(_RULE, needs=Caller.must_be_manager)
def show_rule(page: Page) -> Answer:
    asked, saved = page.parse(Chosen), rules.get_rules(page.gateway, page.caller)
    rule = Rule("deny")
    if asked.number and not page.problem:
        _check_seen(saved, asked)
        rule = saved[asked.number - 1]
    version = asked.version if asked.number else rules.version_of(saved)  # a new rule overwrites nothing
    return page.render("rule.html", rule=rule, number=asked.number, version=version)


@pages.post(_RULE, needs=Caller.must_be_manager, form_of=show_rule)
def save_rule(page: Page) -> Answer:
    asked, rule = page.parse(Chosen), _rule_in(page)
    changed = _seen_rules(page, asked)
    if asked.number:
        changed[asked.number - 1] = rule
    else:
        changed.insert(0 if page.field("place") == "first" else len(changed), rule)
    return _save(page, changed, asked, "saved")


@pages.post(f"{_RULES}/move", needs=Caller.must_be_manager, form_of=show_rules)
def move_rule(page: Page) -> Answer:
    asked = page.parse(Move)
    changed = _seen_rules(page, asked)
    changed.insert(min(asked.to - 1, len(changed)), _take(changed, asked))
    return _save(page, changed, asked, "moved")


@pages.post(f"{_RULES}/delete", needs=Caller.must_be_manager, form_of=show_rules)
def delete_rule(page: Page) -> Answer:
    asked = page.parse(Chosen)
    changed = _seen_rules(page, asked)
    _take(changed, asked)
    return _save(page, changed, asked, "deleted")


def _rule_in(page: Page) -> Rule:
    schema, what = page.field("arguments"), "The Arguments field"
    fields = {
        "effect": page.field("effect"),
        **{name: page.lines(name) or None for name in ("tools", "groups", "users", "approvers")},
        "risk": [risk for risk in get_args(Risk) if risk in page.form] or None,
        "arguments": json_object(schema, what, object_pairs_hook=refusing_repeats(what)) if schema else None,
        "reason": page.field("reason") or None,
    }
    if fields["approvers"] and fields["effect"] != "approve":
        raise BadRequest(
            "Approvers are only for a rule by which another person must approve. Choose that, or clear them."
        )
    return parse(RuleBody, fields).rule()


def _seen_rules(page: Page, asked: Chosen) -> list[Rule]:
    saved = rules.get_rules(page.gateway, page.caller)
    _check_seen(saved, asked)
    return list(saved)


def _check_seen(saved: tuple[Rule, ...], asked: Chosen) -> None:
    if asked.version != rules.version_of(saved) or asked.number > len(saved):
        raise Conflict("The rules have changed since you saw them, so nothing was done. Look at them again.")


def _take(changed: list[Rule], asked: Chosen) -> Rule:
    if not asked.number:
        raise BadRequest("Give the rule's number.")
    return changed.pop(asked.number - 1)


def _save(page: Page, changed: list[Rule], asked: Chosen, done: str) -> Answer:
    rules.put_rules(page.gateway, page.caller, changed, asked.version)
    return redirect(address(_RULES, done=done))
