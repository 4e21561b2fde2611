"""A server's question as a form's fields, and those fields as its answer. Any part of its schema may have any type."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from toolbay.domain.errors import BadRequest
from toolbay.domain.tools import JsonObject, Tool

_INPUT_TYPES = {"email": "email", "uri": "url", "date": "date"}
_MOMENT = "As in 2026-01-31 14:30 +01:00. Without a zone, it is UTC."


@dataclass(frozen=True, slots=True)
class FormField:
    id: str  # by position, as a server's own name for it could be `csrf`
    name: str
    label: str
    hint: str
    kind: str  # the schema's type
    input_type: str
    is_moment: bool  # browsers have no field for a time with its zone
    is_required: bool
    default: Any
    choices: list[tuple[Any, str]]  # each value, with its title

    def is_default(self, value: object) -> bool:
        return value in self.default if isinstance(self.default, list) else bool(value == self.default)


def fields_of(question: JsonObject) -> list[FormField]:
    form, fields = Tool({"inputSchema": question["requestedSchema"]}), []
    for position, (name, given) in enumerate(form.parameters.items()):
        schema = given if isinstance(given, dict) else {}
        kind, is_moment = str(schema.get("type", "string")), schema.get("format") == "date-time"
        fields.append(
            FormField(
                id=f"answer-{position}",
                name=name,
                label=str(schema.get("title") or name),
                hint=f"{schema.get('description') or ''} {_MOMENT if is_moment else ''}".strip(),
                is_moment=is_moment,
                kind=kind,
                input_type="number"
                if kind in ("number", "integer")
                else _INPUT_TYPES.get(str(schema.get("format")), "text"),
                is_required=name in form.required_parameters,
                default=schema.get("default"),
                choices=_choices(schema.get("items") if kind == "array" else schema),
            )
        )
    return fields


def content_of(question: JsonObject, form: Mapping[str, str]) -> JsonObject:
    """A field that was left blank is left out."""
    values = {each.name: _value(each, form) for each in fields_of(question)}
    return {name: value for name, value in values.items() if value is not None}


def _choices(schema: object) -> list[tuple[Any, str]]:
    match schema:
        case {"enum": list(values), "enumNames": list(titles)} if len(values) == len(titles):
            return list(zip(values, map(str, titles), strict=True))
        case {"enum": list(values)}:
            return [(value, str(value)) for value in values]
        case {"oneOf": list(options)} | {"anyOf": list(options)}:
            constants = (each for each in options if isinstance(each, dict) and "const" in each)
            return [(each["const"], str(each.get("title") or each["const"])) for each in constants]
    return []


def _value(field: FormField, form: Mapping[str, str]) -> object:
    typed = form.get(field.id, "")
    if field.kind == "boolean":
        return field.id in form
    if field.kind == "array":
        ticked = [value for position, (value, _) in enumerate(field.choices) if f"{field.id}-{position}" in form]
        return ticked or typed.splitlines() or ([] if field.is_required else None)
    if not typed.strip():
        if field.is_required:
            raise BadRequest(f"{field.label} is required.")
        return None
    if field.choices:
        return {str(position): value for position, (value, _) in enumerate(field.choices)}.get(typed)
    if field.is_moment:
        return _moment(field, typed)
    return _number(field, typed) if field.input_type == "number" else typed


def _number(field: FormField, typed: str) -> float:
    with suppress(ValueError):
        return int(typed)
    with suppress(ValueError):
        if math.isfinite(number := float(typed)):
            return number
    raise BadRequest(f"{field.label} must be a number.")


def _moment(field: FormField, typed: str) -> str:
    try:
        moment = datetime.fromisoformat(typed.strip())
    except ValueError:
        raise BadRequest(f"{field.label} must be a date and a time. {_MOMENT}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat().replace("+00:00", "Z")
