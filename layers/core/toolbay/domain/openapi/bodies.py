"""An operation's request body, as the `body` argument of its tool."""

from dataclasses import dataclass

from toolbay.domain import limits
from toolbay.domain.openapi.documents import Document
from toolbay.domain.openapi.parameters import schema_of, style_of
from toolbay.domain.openapi.schemas import DEFINITIONS, Schemas
from toolbay.domain.openapi.templates import FORM, Body, essence, is_json, is_multipart
from toolbay.domain.schemas.flattening import flattened
from toolbay.domain.schemas.keywords import list_at, object_at, properties_of, with_hint, without
from toolbay.domain.tools import JsonObject

_JSON, _MULTIPART = "application/json", "multipart/form-data"
_MOST_CHOICES = 20
_FILE: JsonObject = {
    "type": ["string", "object"],
    "properties": {name: {"type": "string"} for name in ("filename", "mimeType", "text", "base64")},
}
_FILE_HINT = "A file: its text, or an object with filename and either text or base64."


@dataclass(frozen=True, slots=True)
class BodyArgument:
    body: Body
    schema: JsonObject
    is_required: bool


def body_of(
    document: Document, schemas: Schemas, operation: JsonObject, parameters: list[JsonObject]
) -> BodyArgument | None:
    if not document.is_swagger:
        return _of_request_body(schemas, document.follow(operation.get("requestBody") or {}))
    offered = [str(each) for each in list_at(operation, "consumes") or list_at(document.root, "consumes")]
    if fields := [each for each in parameters if each["in"] == "formData"]:
        return _of_form_data(schemas, fields, offered)
    whole = next((each for each in parameters if each["in"] == "body"), None)
    return _of_request_body(schemas, whole | {"content": dict.fromkeys(offered or [_JSON], whole)}) if whole else None


def _of_request_body(schemas: Schemas, declared: JsonObject) -> BodyArgument | None:
    if not (content := object_at(declared, "content")):
        return None
    media_type = min(content, key=_preference)
    media = object_at(content, media_type)
    schema = schemas.argument(media.get("schema"))
    is_empty = schema.get("additionalProperties") is False and schema.get("properties") == {}
    if is_empty and declared.get("required") is not True:
        return None  # as on each of Stripe's reads
    if isinstance(description := declared.get("description"), str) and description:
        schema = schema | {"description": description}
    if "*" in essence(media_type):
        is_raw = _is_binary(schema) or not essence(media_type).endswith(("*/*", "application/*", "+json"))
        media_type = "application/octet-stream" if is_raw else _JSON
    body: Body = {"mediaType": media_type}
    if is_multipart(media_type) or essence(media_type) == FORM:
        body, schema = _as_form(schemas, body, schema, object_at(media, "encoding"))
    elif not is_json(media_type):
        fields = f", with the fields {', '.join(properties_of(schema))}" if properties_of(schema) else ""
        schema = _as_file(with_hint(schema, f"Sent as {' or '.join(content)}{fields}."))
    return BodyArgument(body, schema, declared.get("required") is True)


def _of_form_data(schemas: Schemas, fields: list[JsonObject], offered: list[str]) -> BodyArgument:
    schema: JsonObject = {"type": "object", "properties": {each["name"]: schema_of(schemas, each) for each in fields}}
    if required := [each["name"] for each in fields if each.get("required") is True]:
        schema["required"] = required
    needs_parts = any(
        _is_binary(each) or _is_binary(object_at(each, "items")) for each in schema["properties"].values()
    )
    only_parts = any(map(is_multipart, offered)) and FORM not in map(essence, offered)
    body, schema = _as_form(schemas, {"mediaType": _MULTIPART if needs_parts or only_parts else FORM}, schema, {})
    if styles := {each["name"]: style_of(each) for each in fields if each.get("type") == "array"}:
        body["styles"] = styles
    return BodyArgument(body, schema, bool(required))


def _as_form(schemas: Schemas, body: Body, schema: JsonObject, encoding: JsonObject) -> tuple[Body, JsonObject]:
    fields = {name: each for name, each in encoding.items() if isinstance(each, dict)}
    if styles := {name: style_of(each) for name, each in fields.items() if each.keys() & {"style", "explode"}}:
        body["styles"] = styles
    if types := {name: str(each["contentType"]) for name, each in fields.items() if "contentType" in each}:
        body["contentTypes"] = types
    if not is_multipart(body["mediaType"]):
        return body, schema
    definitions, _ = schemas.reached_from(schema, limits.TOOL_BYTES)
    flat = without(flattened(schema | {"$defs": definitions}), "$defs")
    parts = {name: _choices(each, definitions) for name, each in properties_of(flat).items()}
    changed = {}
    for name, choices in parts.items():
        words = {"description": choices[0]["description"]} if "description" in choices[0] else {}
        items = [
            item for each in choices if "items" in each for item in _choices(object_at(each, "items"), definitions)
        ]
        if any(map(_is_binary, items)):
            changed[name] = words | {"type": "array", "items": _as_file({})}
        elif any(map(_is_binary, choices)) or _is_unmarked_file(name, choices, types.get(name)):
            changed[name] = _as_file(words)
    if not changed:
        return body, schema
    body["files"] = list(changed)
    return body, flat | {"properties": properties_of(flat) | changed}


def _choices(schema: JsonObject, definitions: JsonObject) -> list[JsonObject]:
    """The schema, and the nearest of those that it refers to or is composed of."""
    found = [schema]
    for each in found:
        if len(found) < _MOST_CHOICES:
            target = object_at(definitions, each.get("$ref", "").removeprefix(DEFINITIONS))
            found += filter(None, (target, *list_at(each, "allOf"), *list_at(each, "anyOf")))
    return found


def _is_unmarked_file(name: str, choices: list[JsonObject], content_type: str | None) -> bool:
    """OpenAPI 3.1 gives a file no type, but only a content type. Some documents give it a string and no format."""
    if len(choices) > 1 or choices[0].keys() & {"properties", "enum", "contentEncoding"}:
        return False
    if "type" in choices[0]:
        return choices[0]["type"] == "string" and name == "file"
    return name == "file" or bool(content_type and not is_json(content_type))


def _is_binary(schema: JsonObject) -> bool:
    return schema.get("format") == "binary" or ("contentMediaType" in schema and "contentEncoding" not in schema)


def _as_file(schema: JsonObject) -> JsonObject:
    return with_hint({name: schema[name] for name in ("description",) if name in schema}, _FILE_HINT) | _FILE


def _preference(media_type: str) -> int:
    """JSON carries arguments as they are. A merge patch looks like the resource, which other patches do not."""
    kind = essence(media_type)
    ranks = kind == _JSON, "merge-patch+json" in kind, is_json(kind), kind == "*/*", is_multipart(kind), kind == FORM
    return (*ranks, True).index(True)
