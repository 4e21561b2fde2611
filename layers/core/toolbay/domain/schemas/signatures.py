"""A tool's arguments as a signature in TypeScript's manner, which models read well and is a tenth of a JSON Schema.

{owner: string, state?: "open"|"closed", labels?: string[], author?: {…}, …3 more}
"""

from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

from toolbay.domain.budgets.step_budget import OverBudget, StepBudget
from toolbay.domain.excerpts import CUT, literal, plain_or_quoted, shorten
from toolbay.domain.schemas.json_types import choices
from toolbay.domain.schemas.keywords import list_at, object_at, properties_of, required_of, resolve, without
from toolbay.domain.tools import JsonObject

_STEPS = 100_000
_STEPS_PER_PART = 20
_MOST_NESTING = 24  # of references, unions and arrays, which may hold themselves
_MOST_REQUIRED = 100
_TYPES = ("string", "number", "integer", "boolean", "object", "array")


class _Detail(NamedTuple):
    depth: int  # of objects
    choices: int
    note_characters: int = 0  # of each argument's description
    optional: int = 1000  # arguments of each object


_WITH_NOTES = (_Detail(4, 40, 160), _Detail(3, 20, 60))
_WITHOUT_NOTES = (
    _Detail(4, 40),
    _Detail(3, 20),
    _Detail(2, 12),
    _Detail(1, 12),
    _Detail(1, 6, optional=24),
    _Detail(1, 6, optional=12),
    _Detail(1, 3, optional=4),
    _Detail(1, 3, optional=0),
)


def signature(schema: JsonObject, characters: int, *, with_notes: bool = False) -> str:
    """The most detailed form that fits. Required arguments are named even if they do not."""
    required = map(plain_or_quoted, list(required_of(schema))[:_MOST_REQUIRED])
    written = f"{{{', '.join([*(f'{name}: {CUT}' for name in required), CUT])}}}"  # if no form can be worked out
    for detail in (*_WITH_NOTES, *_WITHOUT_NOTES) if with_notes else _WITHOUT_NOTES:
        with suppress(OverBudget):
            written = _Writer(schema, detail).arguments()
            if len(written) <= characters:
                break
    return written


class _Writer:
    def __init__(self, root: JsonObject, detail: _Detail) -> None:
        self._root, self._detail, self._budget = root, detail, StepBudget(_STEPS)

    def arguments(self) -> str:
        written = "|".join(self._alternatives(self._root | {"type": "object"}, self._detail.depth, 0))
        return "{}" if written == "object" else written

    def _alternatives(self, part: Any, depth: int, nesting: int) -> list[str]:
        if nesting > _MOST_NESTING:
            return [CUT]
        schema = self._resolved(part, nesting)
        if keyword := next((each for each in ("anyOf", "oneOf") if list_at(schema, each)), None):
            shared = without(schema, keyword)
            branches = (self._merged(shared, self._resolved(each, nesting)) for each in schema[keyword])
            found = [each for branch in branches for each in self._alternatives(branch, depth, nesting + 1)]
        elif values := choices(schema):
            found = [literal(value) for value in values[: self._detail.choices + 1] if value is not None]
        else:
            found = [self._typed(schema, name, depth, nesting) for name in _types(schema)]
        distinct = list(dict.fromkeys(found))
        return [*distinct[: self._detail.choices], CUT] if distinct[self._detail.choices :] else distinct

    def _typed(self, schema: JsonObject, name: str, depth: int, nesting: int) -> str:
        if name == "object":
            return self._object(schema, depth, nesting)
        if name == "array":
            if positions := list_at(schema, "prefixItems") or list_at(schema, "items"):
                return f"[{', '.join(self._type(each, depth, nesting) for each in positions)}]"
            items = self._alternatives(schema.get("items"), depth, nesting + 1) or ["null"]
            return f"({'|'.join(items)})[]" if items[1:] else f"{items[0]}[]"
        kind = schema.get("format")
        return f"string({plain_or_quoted(kind, 30)})" if name == "string" and isinstance(kind, str) else name

    def _type(self, part: Any, depth: int, nesting: int) -> str:
        return "|".join(self._alternatives(part, depth, nesting + 1)) or "null"

    def _object(self, schema: JsonObject, depth: int, nesting: int) -> str:
        required, properties = required_of(schema), properties_of(schema)
        self._budget.spend(len(required) + len(properties))
        values = object_at(schema, "additionalProperties")
        if not (properties or required or values):
            return "object"
        if depth == 0:
            return f"{{{CUT}}}"
        optional = [name for name in properties if name not in required]
        names = [*list(required)[:_MOST_REQUIRED], *optional[: self._detail.optional]]
        fields = [self._field(name, properties.get(name), name in required, depth - 1, nesting) for name in names]
        if values:
            fields.append(f"[key]: {self._type(values, depth - 1, nesting)}")
        if left_out := len(required) + len(optional) - len(names):
            fields.append(f"{CUT}{left_out} more")
        return f"{{{', '.join(fields)}}}"

    def _field(self, name: str, part: Any, is_required: bool, depth: int, nesting: int) -> str:
        written = f"{plain_or_quoted(name)}{'' if is_required else '?'}: {self._type(part, depth, nesting)}"
        if not (self._detail.note_characters and isinstance(part, dict)):
            return written
        if part.get("default") not in (None, "", [], {}, False):
            written += f" = {literal(part['default'], 40)}"
        note = part.get("description")
        if isinstance(note, str) and (note := shorten(note, self._detail.note_characters).replace("*/", "* /")):
            written += f" /* {note} */"
        return written

    def _resolved(self, part: Any, nesting: int) -> JsonObject:
        """Merged with its `allOf`, and with what it refers to within the schema."""
        self._budget.spend(_STEPS_PER_PART + (len(part) if isinstance(part, dict) else 0))
        if not isinstance(part, dict) or nesting > _MOST_NESTING:
            return {}
        others = list_at(part, "allOf")
        if "$ref" in part:
            others = [resolve(self._root, part["$ref"]), *others]
        own = without(part, "$ref", "allOf")
        return reduce(self._merged, (self._resolved(each, nesting + 1) for each in others), own)

    def _merged(self, first: JsonObject, second: JsonObject) -> JsonObject:
        merged = first | second
        if properties := properties_of(first) | properties_of(second):
            merged["properties"] = properties
        merged["required"] = list_at(first, "required") + list_at(second, "required")
        self._budget.spend(len(merged) + len(properties) + len(merged["required"]))
        return merged


def _types(schema: JsonObject) -> list[str]:
    """Without null, as an argument that may be null may nearly always be left out."""
    if declared := list_at(schema, "type") or ([schema["type"]] if "type" in schema else []):
        return [name if name in _TYPES else "any" for name in declared[: len(_TYPES) + 1] if name != "null"]
    return ["object" if "properties" in schema else "array" if "items" in schema else "any"]
