"""Reading a schema for a form: one part without its references, and a value that the part would take."""

import math
from typing import Any

from toolbay.domain.schemas.json_types import allowed_types, choices, types_of
from toolbay.domain.schemas.keywords import list_at, properties_of, required_of, resolve, without
from toolbay.domain.tools import JsonObject

_MOST_STEPS = 5_000
_MOST_DEPTH = 12
_MOST_REPEATS = 200  # of a sample's characters
_MOST_ITEMS = 5
_FORMATS = {
    "date": "2026-01-31",
    "date-time": "2026-01-31T14:30:00Z",
    "time": "14:30:00Z",
    "email": "name@example.com",
    "uri": "https://example.com",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


class SchemaReader:
    """A schema is as its server sent it, so any part may have any type, and the whole may be endless."""

    def __init__(self, root: JsonObject) -> None:
        self._root, self._steps = root, _MOST_STEPS

    def plain(self, part: object, depth: int = 0) -> JsonObject:
        """With what it refers to merged in, and likewise its only alternative to null."""
        self._steps -= 1
        if not isinstance(part, dict) or depth > _MOST_DEPTH or self._steps < 0:
            return {}
        merged, others = without(part, "$ref", "allOf"), list_at(part, "allOf")[:_MOST_DEPTH]
        for keyword in "anyOf", "oneOf":
            real = [
                each for each in list_at(part, keyword) if not (isinstance(each, dict) and each.get("type") == "null")
            ]
            if len(real) == 1:
                merged, others = without(merged, keyword), [*others, *real]
        for other in ([resolve(self._root, part["$ref"])] if "$ref" in part else []) + others:
            found = self.plain(other, depth + 1)
            self._steps -= len(properties_of(found)) // 10
            both = {
                "properties": properties_of(found) | properties_of(merged),
                "required": [*required_of(found), *required_of(merged)],
            }
            merged = found | merged | {keyword: value for keyword, value in both.items() if value}
        return merged

    def sample(self, part: object, depth: int = 0) -> Any:
        """The least that it would take, as far as that can be told. Patterns are not read."""
        schema = self.plain(part)
        given = [schema.get("default"), *list_at(schema, "examples"), *choices(schema)]
        if fitting := [each for each in given if each is not None and takes(schema, each)]:
            return fitting[0]
        if depth > _MOST_DEPTH or self._steps < 0:
            return None
        if alternatives := list_at(schema, "anyOf") or list_at(schema, "oneOf"):
            return self.sample({"allOf": [without(schema, "anyOf", "oneOf"), alternatives[0]]}, depth + 1)
        match type_of(schema):
            case "integer" | "number" as kind:
                return _number(schema, is_whole=kind == "integer")
            case "boolean":
                return False
            case "array":
                return [
                    self.sample(schema.get("items"), depth + 1) for _ in range(_least(schema, "minItems", _MOST_ITEMS))
                ]
            case "object":
                return {name: self.sample(properties_of(schema).get(name), depth + 1) for name in required_of(schema)}
        return _FORMATS.get(str(schema.get("format"))) or "x" * _least(schema, "minLength", _MOST_REPEATS)


def type_of(schema: JsonObject) -> str | None:
    """The one type that it has besides null, or None if it has several."""
    allowed = allowed_types(schema) - {"null"}
    if allowed == {"integer", "number"}:
        return "number"
    if len(allowed) == 1:
        return next(iter(allowed))
    return "object" if "type" not in schema and properties_of(schema) else None


def takes(schema: JsonObject, value: Any) -> bool:
    """By type and by choices, as many defaults are wrong."""
    return bool(types_of(value) & allowed_types(schema)) and value in (choices(schema) or [value])


def _least(schema: JsonObject, keyword: str, most: int) -> int:
    return min(value, most) if isinstance(value := schema.get(keyword), int) else 0


def _number(schema: JsonObject, *, is_whole: bool) -> float:
    def bound(keyword: str) -> float | None:
        value = schema.get(keyword)
        return value if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**53 else None

    above, below = bound("exclusiveMinimum"), bound("exclusiveMaximum")
    low, high = bound("minimum") if above is None else above, bound("maximum") if below is None else below
    lowest = -math.inf if low is None else math.ceil(low) if above is None else math.floor(low) + 1
    highest = math.inf if high is None else math.floor(high) if below is None else math.ceil(high) - 1
    if lowest > highest and not is_whole and low is not None and high is not None:
        return (low + high) / 2
    return max(lowest, min(0, highest))
