"""Checks a call's arguments against its tool's schema, which is untrusted: it may be wrong, remote or endless."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT202012

from toolbay.domain import limits
from toolbay.domain.budgets.metered_validators import ErrorFilter, Meter, errors_within, metered
from toolbay.domain.budgets.weighted_cache import WeightedCache
from toolbay.domain.schemas.leniency import is_surely_wrong
from toolbay.domain.tools import JsonObject

LEAST_STEPS = 500_000
MOST_STEPS = 4_000_000
STEPS_PER_CHARACTER = 32  # of the arguments, as large ones rightly take longer
_MOST_ID_CHARACTERS = 1_000
_CACHED_CHARACTERS = 4 * limits.MIB
_MESSAGE_LENGTH = 300
_PATH_LENGTH = 1_000


class Undecided(Exception):
    """The check could not finish: the schema cannot be used, or the budget ran out before any fault was found."""


class Fault(str):
    """A message that names the failing path and the reason, with both apart for a form."""

    path: tuple[str | int, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class CompiledSchema:
    schema: JsonObject
    resolver: Any = None  # of references; None if they are too costly to follow
    validator: Validator | None = None  # None if the schema cannot be used


_compiled = WeightedCache[CompiledSchema](_CACHED_CHARACTERS)


def budget_for(arguments: JsonObject) -> Meter:
    return Meter(min(LEAST_STEPS + STEPS_PER_CHARACTER * len(repr(arguments)), MOST_STEPS))


def judge(schema: JsonObject, arguments: JsonObject, budget: Meter | None = None) -> Fault | None:
    """The failing path and why it fails, or None if the arguments meet the schema. Raise `Undecided` if unknown."""
    return _fault(schema, arguments, budget, keep=None)


def find_fault(schema: JsonObject, arguments: JsonObject, budget: Meter | None = None) -> Fault | None:
    """Like `judge`, but finds only what is surely wrong. Whatever is in doubt is left to the server."""
    try:
        return _fault(schema, arguments, budget, keep=is_surely_wrong)
    except Undecided:
        return None


def compiled(schema: JsonObject) -> CompiledSchema:
    """Cached by the schema's identity, which costs nothing, or else by its text. A schema must never be changed."""
    if known := _compiled.get(id(schema)):
        return known
    text = json.dumps(schema)
    weight = len(text) + limits.KIB
    known = _compiled.get(text) or _compiled.put(text, _compile(schema, text), weight)
    # While the cache holds the schema, no other can have its id.
    return _compiled.put(id(schema), replace(known, schema=schema), weight)


def _fault(schema: JsonObject, arguments: JsonObject, budget: Meter | None, keep: ErrorFilter | None) -> Fault | None:
    if (validator := compiled(schema).validator) is None:
        raise Undecided
    try:
        fault = best_match(errors_within(budget or budget_for(arguments), validator, arguments, keep))
    except Exception as error:  # jsonschema raises almost anything on a schema that is not quite one
        raise Undecided from error
    if fault is None:
        return None
    reason = fault.message[:_MESSAGE_LENGTH]
    found = Fault(f"arguments{fault.json_path.removeprefix('$')[:_PATH_LENGTH]}: {reason}")
    found.path, found.reason = tuple(fault.absolute_path), reason
    if fault.validator == "required" and isinstance(fault.validator_value, list) and isinstance(fault.instance, dict):
        found.path += tuple(name for name in fault.validator_value if name not in fault.instance)[:1]
    return found


def _compile(schema: JsonObject, text: str) -> CompiledSchema:
    resolver = validator = None
    with suppress(Exception):
        if _longest_id(schema) <= _MOST_ID_CHARACTERS:
            resolver = Registry().resolver_with_root(Resource.from_contents(schema, DRAFT202012))
            validator = _validator(schema, text)
    return CompiledSchema(schema, resolver, validator)


def _validator(schema: JsonObject, text: str) -> Validator | None:
    if '"patternProperties"' in text:  # jsonschema runs these through `re`, which a pattern can keep busy for ever
        return None
    draft: Any = metered(validator_for(schema, default=Draft202012Validator))
    of_schemas = draft(draft.META_SCHEMA, format_checker=FormatChecker(["regex"]), registry=Registry())
    if errors_within(Meter(MOST_STEPS), of_schemas, schema):
        return None
    validator: Validator = draft(schema, registry=Registry())  # an empty registry fetches nothing
    return validator


def _longest_id(part: Any) -> int:
    """Each id is joined to those around it, and all the results are kept, in one step that cannot be interrupted."""
    if isinstance(part, list):
        return max(map(_longest_id, part), default=0)
    if not isinstance(part, dict):
        return 0
    own = sum(len(value) for key in ("$id", "id") if isinstance(value := part.get(key), str))
    return own + max(map(_longest_id, part.values()), default=0)
