"""One tool, as its server defined it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from toolbay.domain import limits
from toolbay.domain.ids import json_digest
from toolbay.domain.schemas.keywords import JsonObject as JsonObject
from toolbay.domain.schemas.keywords import list_at, object_at, properties_of, required_of, resolve, text_at

REQUEST_TEMPLATE = "x-toolbay-request"  # the field in which an API's tool has its method, path and parameters

_REVIEWED_FIELDS = ("name", "title", "description", "inputSchema", "outputSchema", "annotations", REQUEST_TEMPLATE)
_COMPOSERS = ("allOf", "anyOf", "oneOf")
_ANY_ARGUMENTS: JsonObject = {"type": "object"}
_MOST_HEADER_PATH_CHARACTERS = 64 * limits.KIB


@dataclass(frozen=True)
class Tool:
    """A definition is kept as it came, so each property copes with a field of the wrong type."""

    definition: JsonObject

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def title(self) -> str:
        return text_at(self.definition, "title") or text_at(self.annotations, "title")

    @property
    def description(self) -> str:
        return text_at(self.definition, "description")

    @property
    def input_schema(self) -> JsonObject:
        return object_at(self.definition, "inputSchema") if "inputSchema" in self.definition else _ANY_ARGUMENTS

    @property
    def parameters(self) -> JsonObject:
        return properties_of(self.input_schema)

    @property
    def required_parameters(self) -> set[str]:
        return set(required_of(self.input_schema))

    @cached_property
    def header_schema(self) -> JsonObject:
        """The input schema if it may mirror arguments into headers. Few do, and walking one at each call is slow."""
        return self.input_schema if _mirrors_headers(self.input_schema) else {}

    @cached_property
    def account_argument(self) -> str:
        """The name of the gateway's own argument. A tool that has an `account` of its own keeps it."""
        return "toolbay_account" if "account" in _argument_names(self.input_schema) else "account"

    @property
    def claims_read_only(self) -> bool:
        return self.annotations.get("readOnlyHint") is True

    @property
    def claims_destructive(self) -> bool:
        return self.annotations.get("destructiveHint") is True

    @property
    def reviewed_part(self) -> JsonObject:
        """The fields that a model reads or that policy trusts. A change in any of them is a new version."""
        return {field: self.definition[field] for field in _REVIEWED_FIELDS if field in self.definition}

    @cached_property
    def version(self) -> str:
        return json_digest(self.reviewed_part)[:32]

    @property
    def annotations(self) -> JsonObject:
        return object_at(self.definition, "annotations")


def _mirrors_headers(schema: JsonObject) -> bool:
    """Whether it has an `x-mcp-header`, and is small enough for the SDK, which spells out the path to each one."""
    path_characters = parts = 0
    waiting: list[tuple[Any, int, int]] = [(schema, 1, 1)]
    while waiting:
        part, depth, path_length = waiting.pop()
        if (parts := parts + len(part)) > limits.TOOL_BYTES // 2 or depth > limits.TOOL_DEPTH:
            return False
        if isinstance(part, dict) and "x-mcp-header" in part:
            path_characters += path_length
        children = part.items() if isinstance(part, dict) else (("", each) for each in part)
        waiting += [
            (each, depth + 1, path_length + len(key)) for key, each in children if isinstance(each, dict | list)
        ]
    return 0 < path_characters <= _MOST_HEADER_PATH_CHARACTERS


def _argument_names(schema: JsonObject) -> set[str]:
    """Also those of the schemas that this one is composed of."""
    names: set[str] = set()
    waiting: list[Any] = [schema]
    seen = set()
    while waiting:
        if isinstance(part := waiting.pop(), dict) and id(part) not in seen:
            seen.add(id(part))
            names.update(properties_of(part))
            waiting += [each for key in _COMPOSERS for each in list_at(part, key)]
            waiting.append(resolve(schema, part.get("$ref")))
    return names
