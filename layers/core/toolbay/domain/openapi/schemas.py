"""A document's schemas as JSON Schema 2020-12, for what a client sends. Each is converted once, when it is needed."""

import re
from collections import deque
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from toolbay.domain.ids import short_hash
from toolbay.domain.openapi.documents import Document
from toolbay.domain.schemas.json_types import allowed_types, types_of
from toolbay.domain.schemas.keywords import list_at, object_at, resolve
from toolbay.domain.schemas.syntax import HOLDS_A_LIST_OF_SCHEMAS, HOLDS_A_SCHEMA, is_well_formed
from toolbay.domain.tools import JsonObject

DEFINITIONS = "#/$defs/"

_MOST_DEPTH = 24  # two levels of JSON each, within a tool's 64
_MOST_HOPS = 20
_NAMED = re.compile(r"#/(?:definitions|components/schemas)/([\w.-]{1,200})", re.ASCII)
_BY_NAME = ("properties", "patternProperties", "dependentSchemas")
_PLAIN = {
    *("title", "description", "type", "format", "enum", "const", "default", "deprecated", "pattern", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "uniqueItems"),
    *("minItems", "maxItems", "minProperties", "maxProperties", "dependentRequired"),
    *("contentEncoding", "contentMediaType"),
}


@dataclass(frozen=True, slots=True)
class _Definition:
    schema: JsonObject
    needs: list[str]
    size: int


class Schemas:
    def __init__(self, document: Document) -> None:
        self._root = document.root
        self._sources: dict[str, Any] = {}
        self._names: dict[str, str] = {}
        self._definitions: dict[str, _Definition] = {}
        self.missing: dict[str, None] = {}  # references that lead nowhere, or out of the document

    def argument(self, source: object) -> JsonObject:
        """An argument shows its own type and fields, so a reference at its top is written out."""
        schema = self._convert(source, 0)
        for _ in range(_MOST_HOPS):
            if "$ref" not in schema:
                break
            target = self._definition(schema["$ref"].removeprefix(DEFINITIONS)).schema
            if any(name in target for name in schema.keys() & {"properties", "required", "allOf", "anyOf"}):
                break
            schema = target | {name: each for name, each in schema.items() if name != "$ref"}
        return schema

    def reached_from(self, schema: JsonObject, most_bytes: int) -> tuple[dict[str, JsonObject], int]:
        """The definitions that it needs, and their size. The nearest come first, and one with no room allows all."""
        reached: dict[str, JsonObject] = {}
        size, waiting = 0, deque(_references_in(schema))
        while waiting:
            if (name := waiting.popleft()) in reached:
                continue
            definition = self._definition(name)
            fits = size + definition.size <= most_bytes
            reached[name] = definition.schema if fits else {}
            size += len(name) + (definition.size if fits else 0)
            waiting += definition.needs if fits else ()
        return reached, size

    def _definition(self, name: str) -> _Definition:
        if name not in self._definitions:
            schema = self._convert(self._sources[name], 0)
            self._definitions[name] = _Definition(
                schema, _references_in(schema), len(str(schema).encode(errors="replace"))
            )
        return self._definitions[name]

    def _convert(self, source: Any, depth: int, unsent: frozenset[str] = frozenset()) -> JsonObject:
        """`unsent` are the properties that the schemas around it, through `allOf`, have only in answers."""
        if not isinstance(source, dict) or depth > _MOST_DEPTH:
            return {}
        unsent |= self._read_only_names(source)
        schema = {name: each for name, each in source.items() if name in _PLAIN and _is_usable(name, each)}
        for name in sorted(source.keys() - _PLAIN):
            each = source[name]
            if name in HOLDS_A_SCHEMA and isinstance(each, dict | bool):
                schema[name] = each if isinstance(each, bool) else self._convert(each, depth + 1)
            elif name in HOLDS_A_LIST_OF_SCHEMAS and isinstance(each, list) and each:
                schema[name] = [self._convert(part, depth + 1, unsent) for part in each]
            elif name in _BY_NAME and is_well_formed(name, each):
                kept = {key: part for key, part in each.items() if key not in unsent}
                schema[name] = {key: self._convert(part, depth + 1) for key, part in kept.items()}
        if required := [name for name in list_at(source, "required") if isinstance(name, str) and name not in unsent]:
            schema["required"] = list(dict.fromkeys(required))
        if isinstance(reference := source.get("$ref"), str) and (name := self._name_of(reference)):
            schema["$ref"] = DEFINITIONS + name
        return _in_todays_keywords(source, schema)

    def _read_only_names(self, source: JsonObject) -> set[str]:
        """Such a property is only in answers, even where it is listed as required."""
        return {
            name
            for part in self._all_of(source)
            for name, each in object_at(part, "properties").items()
            if next((it["readOnly"] for it in self._all_of(each) if "readOnly" in it), False) is True
        }

    def _all_of(self, source: object) -> list[JsonObject]:
        """The schema, and the nearest of those that it refers to or is composed of."""
        parts = [source] if isinstance(source, dict) else []
        for part in parts:
            if len(parts) < _MOST_HOPS and ("$ref" in part or "allOf" in part):
                others = resolve(self._root, part.get("$ref")), *list_at(part, "allOf")[:_MOST_HOPS]
                parts += [each for each in others if isinstance(each, dict)]
        return parts

    def _name_of(self, reference: str) -> str:
        if reference not in self._names:
            target = resolve(self._root, reference)
            if not isinstance(target, dict) or target is self._root:
                self.missing[reference] = None
                return ""
            named = _NAMED.fullmatch(reference)
            last = re.sub(r"[^A-Za-z0-9_.-]+", "_", unquote(reference).rpartition("/")[2])[:60]
            name = named[1] if named and named[1] not in self._sources else f"{last}_{short_hash(ascii(reference), 8)}"
            self._names[reference], self._sources[name] = name, target
        return self._names[reference]


def _is_usable(keyword: str, value: object) -> bool:
    """A pattern that not every client reads, or that is written as `/…/`, is left for the API itself to check."""
    if keyword == "pattern" and re.fullmatch(r"/.*/[a-z]*", str(value)):
        return False
    return is_well_formed(keyword, value) and not (keyword == "default" and value is None)


def _in_todays_keywords(source: JsonObject, schema: JsonObject) -> JsonObject:
    if source.get("type") == "file":
        schema |= {"type": "string", "format": "binary"}
    if "enum" in schema and not any(map(allowed_types(schema).intersection, map(types_of, schema["enum"]))):
        del schema["enum"]  # no value could meet both, as when an array lists the choices for its items
    if isinstance(example := source.get("example"), str | int | float) and len(str(example)) <= 100:
        schema["examples"] = [example]
    for bound, exclusive in ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum"):
        if source.get(exclusive) is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if "oneOf" in schema and "anyOf" not in schema:  # a discriminator tells branches apart that overlap
        schema["anyOf"] = schema.pop("oneOf")
    return _or_null(schema) if True in (source.get("nullable"), source.get("x-nullable")) else schema


def _or_null(schema: JsonObject) -> JsonObject:
    if schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const"}:
        words = {name: schema.pop(name) for name in ("title", "description") if name in schema}
        branches = schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]
        return words | {"anyOf": [*branches, {"type": "null"}]}
    if "type" in schema:
        schema["type"] = list(dict.fromkeys([*(list_at(schema, "type") or [schema["type"]]), "null"]))
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


def _references_in(schema: JsonObject) -> list[str]:
    """In a converted schema. Only keywords are looked at, as a property or a default may be named `$ref` too."""
    found, waiting = [], deque([schema])
    while waiting:
        for name, each in waiting.popleft().items():
            if name == "$ref":
                found.append(each.removeprefix(DEFINITIONS))
            elif name in _BY_NAME:
                waiting += each.values()
            elif name in HOLDS_A_LIST_OF_SCHEMAS:
                waiting += each
            elif name in HOLDS_A_SCHEMA and isinstance(each, dict):
                waiting.append(each)
    return list(dict.fromkeys(found))
