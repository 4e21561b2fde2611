"""What was typed into the fields of `schema_forms`, as JSON."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from toolbay.domain.errors import BadRequest
from toolbay.domain.schemas.json_types import read_json
from toolbay.domain.schemas.validation import Fault
from toolbay.domain.tools import JsonObject
from toolbay.web.dashboard.schema_forms import MOMENT, FormField, field_at

_BLANK = object()  # unlike None, which a person may type as null


class WrongField(BadRequest):
    def __init__(self, field: FormField, reason: str) -> None:
        super().__init__(words := f"{field.label} {reason}", for_people=words)
        self.field_id = field.id


def values_in(fields: Sequence[FormField], form: Mapping[str, str]) -> JsonObject:
    """A field that was left blank is left out, and so is an optional group with nothing in it."""
    values = {each.path[-1]: _value(each, form) for each in fields}
    return {name: value for name, value in values.items() if value is not _BLANK}


def refusal_of(fault: Fault, fields: Sequence[FormField]) -> BadRequest:
    if field := field_at(fields, fault.path):
        return WrongField(field, f"is not valid: {fault.reason}.")
    place = f" at {'.'.join(map(str, fault.path))}" if fault.path else ""
    return BadRequest(words := f"What you gave is not valid{place}: {fault.reason}.", for_people=words)


def _value(field: FormField, form: Mapping[str, str]) -> object:
    typed = form.get(field.id, "")
    match field.control:
        case "group":
            return values_in(field.members, form) or ({} if field.is_needed else _BLANK)
        case "checkbox":
            return field.id in form
        case "choices" | "lines":
            ticked = [value for at, (value, _) in enumerate(field.choices) if f"{field.id}-{at}" in form]
            lines = [
                line if field.kind == "string" else _number(field, line) for line in typed.splitlines() if line.strip()
            ]
            return ticked or lines or ([] if field.is_needed else _BLANK)
    if typed.strip():
        return _typed_value(field, typed)
    if field.is_needed and not field.may_be_blank:
        raise WrongField(field, "is required.")
    return typed if field.is_needed else _BLANK


def _typed_value(field: FormField, typed: str) -> object:
    match field.control:
        case "choice":
            return {str(at): value for at, (value, _) in enumerate(field.choices)}.get(typed, _BLANK)
        case "number":
            return _number(field, typed)
        case "moment":
            return _moment(field, typed)
        case "json":
            if (value := read_json(typed)) == typed:
                raise WrongField(field, 'must be JSON, such as "text" in its quotes, [1, 2] or {"a": 1}.')
            return value
    return typed


def _number(field: FormField, typed: str) -> float:
    with suppress(ValueError):
        return int(typed)
    with suppress(ValueError):
        if math.isfinite(number := float(typed)):
            return number
    raise WrongField(field, "must be a number.")


def _moment(field: FormField, typed: str) -> str:
    try:
        moment = datetime.fromisoformat(typed.strip())
    except ValueError:
        raise WrongField(field, f"must be a date and a time. {MOMENT}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat().replace("+00:00", "Z")
