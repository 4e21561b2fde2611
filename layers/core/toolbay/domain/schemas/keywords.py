"""Reading a schema's keywords. One that holds the wrong type counts as absent."""

from typing import Any
from urllib.parse import unquote

JsonObject = dict[str, Any]


def list_at(schema: JsonObject, keyword: str) -> list[Any]:
    return value if isinstance(value := schema.get(keyword), list) else []


def object_at(schema: JsonObject, keyword: str) -> JsonObject:
    return value if isinstance(value := schema.get(keyword), dict) else {}


def text_at(schema: JsonObject, keyword: str) -> str:
    return value if isinstance(value := schema.get(keyword), str) else ""


def properties_of(schema: JsonObject) -> JsonObject:
    return object_at(schema, "properties")


def required_of(schema: JsonObject) -> dict[str, None]:
    """The names, each once and in their order."""
    return {name: None for name in list_at(schema, "required") if isinstance(name, str)}


def without(schema: JsonObject, *keywords: str) -> JsonObject:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def with_hint(schema: JsonObject, hint: str) -> JsonObject:
    description = schema.get("description")
    return schema | {"description": f"{description} {hint}" if isinstance(description, str) else hint}


def resolve(root: JsonObject, reference: object) -> Any:
    """What a reference such as `#/$defs/a` points to, or None."""
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    found: Any = root
    for step in unquote(reference).split("/")[1:]:
        if isinstance(found, list) and step.isdecimal() and len(step) < 9 and int(step) < len(found):
            found = found[int(step)]
        elif isinstance(found, dict):
            found = found.get(step.replace("~1", "/").replace("~0", "~"))
        else:
            return None
    return found
