"""Checks a call's arguments against its tool's schema, which is untrusted: it may be wrong, remote or endless."""

import json
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry

from toolbay.domain import limits
from toolbay.domain.budgets.metered_validators import Meter, errors_within, metered
from toolbay.domain.budgets.weighted_cache import WeightedCache
from toolbay.domain.tools import JsonObject

LEAST_STEPS = 500_000
MOST_STEPS = 4_000_000
STEPS_PER_CHARACTER = 32  # of the arguments, as large ones rightly take longer
_MOST_ID_CHARACTERS = 1_000
_CACHED_CHARACTERS = 4 * limits.MIB
_MESSAGE_LENGTH = 300
_PATH_LENGTH = 1_000

_validators = WeightedCache[tuple[JsonObject, Validator | None]](_CACHED_CHARACTERS)


class Undecided(Exception):
    """The check could not finish: the schema cannot be used, or the budget ran out before any fault was found."""


def find_fault(schema: JsonObject, arguments: JsonObject) -> str | None:
    """The failing path and why it fails. A check that cannot finish finds no fault: the server has the last word."""
    try:
        return judge(schema, arguments)
    except Undecided:
        return None


def judge(schema: JsonObject, arguments: JsonObject) -> str | None:
    """Like `find_fault`, but None means that the arguments meet the schema. Raise `Undecided` if that is unknown."""
    if (validator := _cached_validator(schema)) is None:
        raise Undecided
    try:
        steps = min(LEAST_STEPS + STEPS_PER_CHARACTER * len(repr(arguments)), MOST_STEPS)
        fault = best_match(errors_within(Meter(steps), validator, arguments))
    except Exception as error:  # jsonschema raises almost anything on a schema that is not quite one
        raise Undecided from error
    if fault is None:
        return None
    return f"arguments{fault.json_path.removeprefix('$')[:_PATH_LENGTH]}: {fault.message[:_MESSAGE_LENGTH]}"


def _cached_validator(schema: JsonObject) -> Validator | None:
    """Found by the schema's identity, which costs nothing, or else by its text. A schema must never be changed."""
    if known := _validators.get(id(schema)):
        return known[1]
    text = json.dumps(schema)
    weight = len(text) + limits.KIB
    _, validator = _validators.get(text) or _validators.put(text, (schema, _validator(schema, text)), weight)
    _validators.put(id(schema), (schema, validator), weight)  # while it holds the schema, no other can have its id
    return validator


def _validator(schema: JsonObject, text: str) -> Validator | None:
    """None for a schema that cannot be used."""
    if '"patternProperties"' in text:  # jsonschema runs these through `re`, which a pattern can keep busy for ever
        return None
    try:
        draft: Any = metered(validator_for(schema, default=Draft202012Validator))
        of_schemas = draft(draft.META_SCHEMA, format_checker=FormatChecker(["regex"]), registry=Registry())
        if _longest_id(schema) > _MOST_ID_CHARACTERS or errors_within(Meter(MOST_STEPS), of_schemas, schema):
            return None
        validator: Validator = draft(schema, registry=Registry())  # an empty registry fetches nothing
    except Exception:
        return None
    return validator


def _longest_id(part: Any) -> int:
    """Each id is joined to those around it, and all the results are kept, in one step that cannot be interrupted."""
    if isinstance(part, list):
        return max(map(_longest_id, part), default=0)
    if not isinstance(part, dict):
        return 0
    own = sum(len(value) for key in ("$id", "id") if isinstance(value := part.get(key), str))
    return own + max(map(_longest_id, part.values()), default=0)
