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
    if schema.get("additionalProperties") is False and schema.get("properties") == {}:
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
        schema = _as_file(with_hint(schema, f"Sent as {media_type}."))
    return BodyArgument(body, schema, declared.get("required") is True)


def _of_form_data(schemas: Schemas, fields: list[JsonObject], offered: list[str]) -> BodyArgument:
    schema: JsonObject = {"type": "object", "properties": {each["name"]: schema_of(schemas, each) for each in fields}}
    if required := [each["name"] for each in fields if each.get("required") is True]:
        schema["required"] = required
    needs_parts = any(map(_holds_files, schema["properties"].values()))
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
    parts = {name: _written_out(each, definitions) for name, each in properties_of(flat).items()}
    files = {name: each for name, each in parts.items() if _holds_files(each)}
    if not files:
        return body, schema
    body["files"] = list(files)
    changed = {
        name: each | {"items": _as_file({})} if "items" in each else _as_file(each) for name, each in files.items()
    }
    return body, flat | {"properties": properties_of(flat) | changed}


def _written_out(schema: JsonObject, definitions: JsonObject) -> JsonObject:
    def target(part: JsonObject) -> JsonObject:
        return object_at(definitions, part.get("$ref", "").removeprefix(DEFINITIONS)) | without(part, "$ref")

    whole = target(schema)
    return whole | {"items": target(object_at(whole, "items"))} if "items" in whole else whole


def _holds_files(schema: JsonObject) -> bool:
    choices = [schema, *list_at(schema, "anyOf")]
    return any(_is_binary(each) or _is_binary(object_at(each, "items")) for each in choices)


def _is_binary(schema: JsonObject) -> bool:
    return schema.get("format") == "binary" or ("contentMediaType" in schema and "contentEncoding" not in schema)


def _as_file(schema: JsonObject) -> JsonObject:
    return with_hint({name: schema[name] for name in ("description",) if name in schema}, _FILE_HINT) | _FILE


def _preference(media_type: str) -> int:
    """JSON carries arguments as they are. A merge patch looks like the resource, which other patches do not."""
    kind = essence(media_type)
    ranks = kind == _JSON, "merge-patch+json" in kind, is_json(kind), kind == "*/*", is_multipart(kind), kind == FORM
    return (*ranks, True).index(True)
