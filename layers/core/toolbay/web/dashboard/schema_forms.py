"""A JSON Schema as a form's fields: a tool's arguments, or a server's question."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from toolbay.domain.schemas.flattening import flattened
from toolbay.domain.schemas.json_types import choices
from toolbay.domain.schemas.keywords import list_at, properties_of, required_of
from toolbay.domain.schemas.samples import SchemaReader, takes, type_of
from toolbay.domain.tools import JsonObject

Control = Literal["text", "number", "moment", "checkbox", "choice", "choices", "lines", "json", "group"]

MOMENT = "As in 2026-01-31 14:30 +01:00. Without a zone, it is UTC."

_INPUT_TYPES = {"email": "email", "uri": "url", "date": "date"}
_MOST_FIELDS = 200
_MOST_DEPTH = 3  # of groups; what lies deeper is typed as JSON
_MOST_CHOICES = 300
_TEXT_CHARACTERS = 1_000


@dataclass(frozen=True, slots=True, kw_only=True)
class FormField:
    id: str  # by position, as a server's own name for it could be `csrf`
    path: tuple[str, ...]
    label: str
    hint: str
    kind: str  # the schema's type, or that of its items
    control: Control
    input_type: str = "text"
    is_required: bool  # within its group
    is_needed: bool  # it is required, and so is each group that it is in
    may_be_blank: bool = False  # although it is needed
    start: Any = None  # the value that it has at first
    choices: Sequence[tuple[Any, str]] = ()  # each value, with its title
    members: Sequence["FormField"] = ()

    @property
    def start_text(self) -> str:
        if self.control == "choice":
            return next((str(at) for at, (value, _) in enumerate(self.choices) if value == self.start), "")
        values = self.start if self.control == "lines" and isinstance(self.start, list) else [self.start]
        as_json = self.control == "json"
        texts = (
            each if isinstance(each, str) and not as_json else json.dumps(each, ensure_ascii=False) for each in values
        )
        return "" if self.start is None else "\n".join(texts)

    def and_members(self) -> Iterator["FormField"]:
        yield self
        for member in self.members:
            yield from member.and_members()


def of_tool(schema: JsonObject) -> list[FormField]:
    """Required ones first, with values that make a valid call. Optional ones start blank, and so are not sent."""
    return _Fields(schema, is_tool=True).members(flattened(schema), "argument", (), is_needed=True)


def of_question(question: JsonObject) -> list[FormField]:
    """In the server's order, with its defaults."""
    schema = question["requestedSchema"]
    return _Fields(schema, is_tool=False).members(schema, "answer", (), is_needed=True)


def field_at(fields: Sequence[FormField], path: Sequence[str | int]) -> FormField | None:
    """The innermost that holds what lies at this path."""
    around = [each for field in fields for each in field.and_members() if each.path == tuple(path[: len(each.path)])]
    return around[-1] if around else None


class _Fields:
    def __init__(self, root: JsonObject, *, is_tool: bool) -> None:
        self._reader, self._is_tool, self._room = SchemaReader(root), is_tool, _MOST_FIELDS

    def members(self, schema: JsonObject, prefix: str, path: tuple[str, ...], *, is_needed: bool) -> list[FormField]:
        required = required_of(schema)
        parts = list(
            enumerate(
                (dict.fromkeys(required) | properties_of(schema) if self._is_tool else properties_of(schema)).items()
            )
        )
        parts = parts[:_MOST_FIELDS]
        self._room -= len(parts)
        return [
            self._field(
                self._reader.plain(part),
                f"{prefix}-{at}",
                (*path, name),
                name in required,
                is_needed and name in required,
            )
            for at, (name, part) in parts
        ]

    def _field(
        self, schema: JsonObject, field_id: str, path: tuple[str, ...], is_required: bool, is_needed: bool
    ) -> FormField:
        kind, default = type_of(schema), schema.get("default")
        default = default if default is not None and takes(schema, default) else None
        start = (self._reader.sample(schema) if is_needed else None) if self._is_tool else default
        told = (
            f"By default {json.dumps(default, ensure_ascii=False)[:100]}."
            if default is not None and start is None
            else ""
        )
        field = FormField(
            id=field_id,
            path=path,
            label=(path[-1] if self._is_tool else str(schema.get("title") or path[-1]))[:_TEXT_CHARACTERS],
            hint=f"{str(schema.get('description') or '')[:_TEXT_CHARACTERS]} {told}".strip(),
            kind=kind or "any",
            control="json",
            is_required=is_required,
            is_needed=is_needed,
            start=start,
        )
        return self._with_control(field, schema)

    def _with_control(self, field: FormField, schema: JsonObject) -> FormField:
        if listed := _choices(schema):
            return replace(field, control="choice", choices=listed)
        match field.kind:
            case "boolean" if field.is_needed or not self._is_tool:
                return replace(field, control="checkbox")
            case "boolean":
                return replace(field, control="choice", choices=[(True, "Yes"), (False, "No")])
            case "integer" | "number":
                return replace(field, control="number", input_type="number")
            case "array":
                return self._list(field, self._reader.plain(schema.get("items")))
            case "object" if 0 < len(properties_of(schema)) <= self._room and len(field.path) <= _MOST_DEPTH:
                return replace(
                    field,
                    control="group",
                    members=self.members(schema, field.id, field.path, is_needed=field.is_needed),
                )
            case "string" | "any" if field.kind == "string" or not self._is_tool:
                return _text(field, str(schema.get("format")))
        return field

    def _list(self, field: FormField, items: JsonObject) -> FormField:
        if listed := _choices(items):
            return replace(field, control="choices", choices=listed)
        kind = type_of(items) or ("any" if self._is_tool else "string")
        has_blank_line = isinstance(field.start, list) and "" in field.start
        return (
            replace(field, control="lines", kind=kind)
            if kind in ("string", "integer", "number") and not has_blank_line
            else field
        )


def _text(field: FormField, text_format: str) -> FormField:
    if text_format == "date-time":  # browsers have no field for a time with its zone
        return replace(field, control="moment", hint=f"{field.hint} {MOMENT}".strip())
    return replace(
        field, control="text", input_type=_INPUT_TYPES.get(text_format, "text"), may_be_blank=field.start == ""
    )


def _choices(schema: JsonObject) -> list[tuple[Any, str]]:
    values, titles = choices(schema), list_at(schema, "enumNames")
    options = list_at(schema, "oneOf") or list_at(schema, "anyOf")
    if not values and options and all(isinstance(each, dict) and "const" in each for each in options):
        values, titles = [each["const"] for each in options], [each.get("title") or each["const"] for each in options]
    named = zip(values, titles if len(titles) == len(values) else values, strict=True)
    return (
        [(value, str(title)[:200]) for value, title in named if value is not None]
        if len(values) <= _MOST_CHOICES
        else []
    )
