"""An OpenAPI or Swagger document: reading one, and following its references. No reference is ever fetched."""

import json
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from toolbay.domain import limits
from toolbay.domain.errors import BadRequest, PayloadTooLarge
from toolbay.domain.excerpts import literal
from toolbay.domain.schemas.keywords import list_at, resolve
from toolbay.domain.tools import JsonObject

_MOST_HOPS = 20
_LOOKALIKES = {
    "asyncapi": "an AsyncAPI document",
    "openrpc": "an OpenRPC document",
    "swaggerVersion": "a Swagger 1 document",
    "discoveryVersion": "a Google Discovery document",
    "item": "a Postman collection",
    "mcpServers": "an MCP client's config",
    "tools": "a list of MCP tools",
    "__schema": "a GraphQL schema",
    "$schema": "a JSON Schema",
    "error": "an error message",
    "message": "an error message",
}


class Unconvertible(Exception):
    """One operation cannot be a tool. The message ends a sentence that names it."""


@dataclass(frozen=True, slots=True)
class Document:
    root: JsonObject

    @classmethod
    def of(cls, value: object) -> Self:
        if not is_document(value):
            raise not_a_document(_seems_to_be(value))
        assert isinstance(value, dict)
        version = str(value.get("openapi") or value.get("swagger"))
        if version.partition(".")[0] != ("3" if "openapi" in value else "2"):
            raise BadRequest(f"The document's version is {literal(version)}. Toolbay reads Swagger 2.0 and OpenAPI 3.")
        return cls(value)

    @property
    def is_swagger(self) -> bool:
        return "openapi" not in self.root

    @property
    def base_path(self) -> str:
        """What the document puts before each path. It serves only for advice: the connector's url decides."""
        first = next(iter(list_at(self.root, "servers")), None)
        given = first.get("url") if isinstance(first, dict) else self.root.get("basePath")
        try:
            return "" if not isinstance(given, str) or "{" in given else urlsplit(given).path.rstrip("/")
        except ValueError:
            return ""

    def follow(self, value: object) -> JsonObject:
        """The object itself, or the one that it refers to. Fields beside a `$ref` win over that one's."""
        for _ in range(_MOST_HOPS):
            if not isinstance(value, dict):
                raise Unconvertible("a part of it is not an object")
            if not isinstance(reference := value.get("$ref"), str):
                return value
            if not isinstance(target := resolve(self.root, reference), dict):
                raise Unconvertible(f"it refers to {literal(reference)}, which is not in the document")
            value = target | {name: each for name, each in value.items() if name != "$ref"}
        raise Unconvertible("its references go round in a circle")


def is_document(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("openapi") or value.get("swagger"), str | int | float)


def not_a_document(seems_to_be: str) -> BadRequest:
    return BadRequest(f"This is no OpenAPI or Swagger document: it seems to be {seems_to_be}.")


def check_size(size: int) -> None:
    if size > limits.DOCUMENT_BYTES:
        raise PayloadTooLarge(f"An API's document may take at most {limits.DOCUMENT_BYTES // limits.MIB} MiB.")


def parse_document(data: bytes) -> Any:
    """JSON or YAML, whatever its name or its label says."""
    check_size(len(data))
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadRequest(f"The document is not UTF-8 text, at line {line}. Save it as UTF-8.") from None
    first = text.lstrip()[:1]
    if first in ("", "<"):
        raise not_a_document("a web page or XML. Give the document itself, as JSON or YAML" if first else "empty")
    if first not in "{[/":  # a slash begins a comment, which is JSON's fault to name
        from toolbay.domain.yaml_documents import parse_yaml

        # Through JSON, as a tag such as !!binary makes values that JSON does not have.
        text = json.dumps(parse_yaml(text, "The document"), default=str)
    if text.count("{") + text.count("[") > limits.REQUEST_CONTAINERS:
        raise PayloadTooLarge(f"A document may hold at most {limits.REQUEST_CONTAINERS:,} objects and arrays.")
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"The document is not valid JSON: {error}.") from None


def _seems_to_be(value: object) -> str:
    if not isinstance(value, dict):
        return "a list" if isinstance(value, list) else "plain text"
    if "paths" in value:
        return 'a part of one, as it has no "openapi" or "swagger" field'
    other = f"other data, with the fields {literal(list(value)[:5])}" if value else "empty"
    return next((words for field, words in _LOOKALIKES.items() if field in value), other)
