"""A document's schemas as JSON Schema 2020-12, for what a client sends. Each is converted once, when it is needed."""

import re
from collections import deque
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from toolbay.domain.ids import short_hash
from toolbay.domain.openapi.documents import Document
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

    def _convert(self, source: Any, depth: int) -> JsonObject:
        if not isinstance(source, dict) or depth > _MOST_DEPTH:
            return {}
        schema = {name: each for name, each in source.items() if name in _PLAIN and _is_usable(name, each)}
        for name in sorted(source.keys() - _PLAIN):
            each = source[name]
            if name in HOLDS_A_SCHEMA and isinstance(each, dict | bool):
                schema[name] = each if isinstance(each, bool) else self._convert(each, depth + 1)
            elif name in HOLDS_A_LIST_OF_SCHEMAS and isinstance(each, list) and each:
                schema[name] = [self._convert(part, depth + 1) for part in each]
            elif name in _BY_NAME and is_well_formed(name, each):
                kept = {key: part for key, part in each.items() if not self._is_read_only(part)}
                schema[name] = {key: self._convert(part, depth + 1) for key, part in kept.items()}
        if required := [name for name in list_at(source, "required") if self._is_sent(source, name)]:
            schema["required"] = list(dict.fromkeys(required))
        if isinstance(reference := source.get("$ref"), str) and (name := self._name_of(reference)):
            schema["$ref"] = DEFINITIONS + name
        return _in_todays_keywords(source, schema)

    def _is_sent(self, parent: JsonObject, name: object) -> bool:
        return isinstance(name, str) and not self._is_read_only(object_at(parent, "properties").get(name))

    def _is_read_only(self, source: object) -> bool:
        """Such a property is only in answers, even where it is listed as required."""
        if not isinstance(source, dict):
            return False
        target = self._sources.get(self._names.get(str(source.get("$ref")), "")) or resolve(
            self._root, source.get("$ref")
        )
        return source.get("readOnly", isinstance(target, dict) and target.get("readOnly")) is True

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
    """A pattern that not every client reads is left out here, and the API itself checks it."""
    return is_well_formed(keyword, value) and not (keyword == "default" and value is None)


def _in_todays_keywords(source: JsonObject, schema: JsonObject) -> JsonObject:
    if source.get("type") == "file":
        schema |= {"type": "string", "format": "binary"}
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
