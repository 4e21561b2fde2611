"""Mends two slips that models make in arguments: a value sent as JSON in a string, and `null` for "not given".

This follows the schema's types itself and needs no validator, so it also works where a schema has a pattern or a
keyword that the check cannot use.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from typing import Any

from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from toolbay.domain.budgets.metered_validators import Meter, steps_to_read
from toolbay.domain.budgets.step_budget import OverBudget
from toolbay.domain.schemas.json_types import allowed_types, choices, declares_null, read_json, types_of
from toolbay.domain.schemas.keywords import required_of
from toolbay.domain.schemas.validation import Fault, Undecided, budget_for, compiled, find_fault, judge
from toolbay.domain.tools import JsonObject

_MOST_DEPTH = 150
_CHARACTERS_PER_STEP = 4


def mend(schema: JsonObject, arguments: JsonObject) -> JsonObject:
    """The arguments without their slips. Those that meet the schema are returned as they are."""
    budget = budget_for(arguments)
    mended = _without_slips(schema, arguments, budget)
    return arguments if mended is arguments or _meets(schema, arguments, budget) else mended


def mend_and_check(schema: JsonObject, arguments: JsonObject) -> tuple[JsonObject, Fault | None]:
    """`mend` and then `find_fault`, on one budget. Good arguments are read only once."""
    budget = budget_for(arguments)
    if meets := _meets(schema, arguments, budget):
        return arguments, None
    mended = _without_slips(schema, arguments, budget)
    if meets is None and mended is arguments:  # a second check would get no further
        return arguments, None
    return mended, find_fault(schema, mended, budget)


def _meets(schema: JsonObject, arguments: JsonObject, budget: Meter) -> bool | None:
    """None if that is unknown."""
    try:
        return judge(schema, arguments, budget) is None
    except Undecided:
        return None


def _without_slips(schema: JsonObject, arguments: JsonObject, budget: Meter) -> JsonObject:
    try:
        if not _may_hold_a_slip(arguments):
            return arguments
        mended = _Walk(budget, compiled(schema).resolver).mend(schema, arguments)
    except Exception:  # the budget ran out, or the schema is not quite one
        return arguments
    return mended.value if mended.changes else arguments


def _may_hold_a_slip(value: Any) -> bool:
    """Far quicker than following the schema, and false of most arguments."""
    if isinstance(value, dict | list):
        return any(map(_may_hold_a_slip, value.values() if isinstance(value, dict) else value))
    return value is None or (isinstance(value, str) and not isinstance(read_json(value), str))


@dataclass(frozen=True, slots=True)
class _Mended:
    """A value, and how well it fits its schema, which decides between the branches of a union."""

    value: Any
    changes: int = 0
    faults: int = 0  # that remain in its types, choices and keys
    has_wrong_type: bool = False

    def then(self, later: "_Mended") -> "_Mended":
        has_wrong_type = self.has_wrong_type or later.has_wrong_type
        return _Mended(later.value, self.changes + later.changes, self.faults + later.faults, has_wrong_type)


@dataclass(frozen=True, slots=True)
class _Walk:
    budget: Meter
    resolver: Any
    depth: int = 0

    def mend(self, schema: Any, value: Any) -> _Mended:
        self.budget.spend(steps_to_read(schema))
        if self.depth > _MOST_DEPTH:
            raise OverBudget
        if not isinstance(schema, dict):
            return _Mended(value, faults=int(schema is False))
        if value is None and declares_null(schema):
            return _Mended(value)
        inner = self._inside(schema)
        mended = inner._by_own_keywords(schema, value)
        for step in inner._subschema_steps(schema):
            mended = mended.then(step(mended.value))
        if mended.has_wrong_type:
            return _Mended(value, faults=1, has_wrong_type=True)
        if isinstance(value, str) and mended.changes:  # what was read may hold slips too
            return _Mended(value, mended.changes).then(inner.mend(schema, mended.value))
        return mended

    def _inside(self, schema: JsonObject) -> "_Walk":
        resolver = self.resolver
        if resolver and isinstance(schema.get("$id"), str):
            resolver = resolver.in_subresource(DRAFT202012.create_resource(schema))
        return _Walk(self.budget, resolver, self.depth + 1)

    def _by_own_keywords(self, schema: JsonObject, value: Any) -> _Mended:
        listed = choices(schema)
        self.budget.spend(len(listed))
        # zod writes an optional value as a union with `{"not": {}}`, which nothing meets.
        allowed = frozenset() if schema.get("not") == {} else allowed_types(schema)
        if isinstance(value, str) and "string" not in allowed:
            self.budget.spend(len(value) // _CHARACTERS_PER_STEP)
            value = read_json(value)
            return _Mended(value, changes=1, has_wrong_type=not types_of(value) & allowed)
        if not types_of(value) & allowed:
            return _Mended(value, has_wrong_type=True)
        if isinstance(value, dict):
            return self._object(schema, value)
        if isinstance(value, list):
            return self._array(schema, value)
        return _Mended(value, faults=int(bool(listed) and value not in listed))

    def _object(self, schema: JsonObject, value: JsonObject) -> _Mended:
        declared = schema.get("properties") or {}
        others = True if "patternProperties" in schema else schema.get("additionalProperties")
        required = required_of(schema).keys()
        parts = {key: self.mend(declared.get(key, others), each) for key, each in value.items()}
        kept = {
            key: part
            for key, part in parts.items()
            if key in required or not (part.value is None and part.has_wrong_type)
        }
        return _Mended(
            {key: part.value for key, part in kept.items()},
            changes=len(parts) - len(kept) + sum(part.changes for part in kept.values()),
            faults=len(required - kept.keys()) + sum(part.faults for part in kept.values()),
        )

    def _array(self, schema: JsonObject, value: list[Any]) -> _Mended:
        first, rest = schema.get("prefixItems", []), schema.get("items")
        if isinstance(rest, list):  # a tuple, as drafts before 2020 write one
            first, rest = rest, schema.get("additionalItems")
        parts = list(map(self.mend, chain(first, repeat(rest)), value))
        return _Mended(
            [part.value for part in parts], sum(part.changes for part in parts), sum(part.faults for part in parts)
        )

    def _subschema_steps(self, schema: JsonObject) -> Iterator[partial[_Mended]]:
        """One for each further schema that the same value must meet."""
        if self.resolver and isinstance(reference := schema.get("$ref"), str):
            yield partial(self._by_reference, reference)
        for each in schema.get("allOf", ()):
            yield partial(self.mend, each)
        for union in ("anyOf", "oneOf"):
            if schema.get(union):
                yield partial(self._by_best_branch, schema[union])

    def _by_reference(self, reference: str, value: Any) -> _Mended:
        try:
            found = self.resolver.lookup(reference)
        except Unresolvable:
            return _Mended(value)
        return replace(self, resolver=found.resolver).mend(found.contents, value)

    def _by_best_branch(self, branches: list[Any], value: Any) -> _Mended:
        """The branch that fits best, with the fewest changes. A string stays one if any branch allows strings."""
        tries = [self.mend(branch, value) for branch in branches if branch is not False]
        is_text = isinstance(value, str)
        return min(
            tries, key=lambda each: (each.has_wrong_type, is_text and each.changes > 0, each.faults, each.changes)
        )
