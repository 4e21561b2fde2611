"""Reading and saving a project's rules."""

import json
from collections.abc import Sequence
from dataclasses import replace

from toolbay.domain import limits, setting_changes
from toolbay.domain.errors import BadRequest, Conflict
from toolbay.domain.ids import json_digest
from toolbay.domain.jobs import RepairIndex
from toolbay.domain.keys import Caller
from toolbay.domain.rules import Rule
from toolbay.domain.snapshots import is_deeper_than
from toolbay.services import activity, jobs
from toolbay.services.gateway import Gateway
from toolbay.services.identity import projects
from toolbay.storage.records import retry_races

_SCHEMA_DEPTH = 32


def get_rules(gateway: Gateway, caller: Caller) -> tuple[Rule, ...]:
    return projects.get_project(gateway, caller).rules


def version_of(rules: Sequence[Rule]) -> str:
    return json_digest(list(map(Rule.given_fields, rules)))[:16]


def put_rules(gateway: Gateway, caller: Caller, rules: Sequence[Rule], seen_version: str | None = None) -> None:
    """Replace all the rules, or none. With `seen_version`, only if they are still the ones that the admin saw."""
    caller.must_be_manager()
    check_rules(rules)
    _save(gateway, caller, tuple(rules), seen_version)
    if any(rule.risk for rule in rules):  # an index of the first release does not say which tools delete
        jobs.follow_up(gateway, RepairIndex(caller.project_id))


@retry_races
def _save(gateway: Gateway, caller: Caller, rules: tuple[Rule, ...], seen_version: str | None) -> None:
    stored = projects.stored_project(gateway, caller.project_id)
    if (current := version_of(stored.value.rules)) == version_of(rules):
        return
    if seen_version not in (None, current):
        raise Conflict("Someone has changed the rules since you read them, so nothing was saved. Read them again.")
    logged = activity.entry(caller, "rules.update", changes=setting_changes.of_rules(stored.value.rules, rules))
    gateway.records.commit(stored.replace(replace(stored.value, rules=rules)), *logged)


def check_rules(rules: Sequence[Rule]) -> None:
    from toolbay.domain.schemas.rule_schemas import check_schema  # only this route of its function needs jsonschema

    if len(rules) > limits.RULES_PER_PROJECT:
        raise BadRequest(f"A project may have at most {limits.RULES_PER_PROJECT} rules.")
    size = 0
    for position, rule in enumerate(rules):
        if rule.approvers and rule.effect != "approve":
            raise BadRequest(f"rules[{position}].approvers belongs with the effect approve. Set that, or leave it out.")
        place = f"rules[{position}].arguments"
        if rule.arguments and is_deeper_than(rule.arguments, _SCHEMA_DEPTH):
            raise BadRequest(f"{place} is nested more than {_SCHEMA_DEPTH} deep.")
        try:
            size += len(json.dumps(rule.given_fields(), ensure_ascii=False, allow_nan=False).encode())
        except ValueError:
            raise BadRequest(f"{place} holds a number or a character that JSON cannot carry.") from None
        if size > limits.RULES_BYTES:
            raise BadRequest(
                f"The rules may take {limits.RULES_BYTES // limits.KIB} KiB. rules[{position}] is past that."
            )
        if rule.arguments is not None:
            check_schema(rule.arguments, place)
