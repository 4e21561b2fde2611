"""An operation's parameters, as arguments of its tool."""

from dataclasses import dataclass
from typing import get_args

from toolbay.domain.excerpts import literal
from toolbay.domain.headers import is_sendable_name
from toolbay.domain.openapi.documents import Document, Unconvertible
from toolbay.domain.openapi.schemas import Schemas
from toolbay.domain.openapi.templates import PLACEHOLDER, Parameter, Style, is_json
from toolbay.domain.schemas.keywords import list_at, object_at
from toolbay.domain.tools import JsonObject

_PLACES = get_args(Parameter.__annotations__["place"])
_SWAGGER_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
# The account or the template gives the first four. The others would turn a read into a write.
_NO_ARGUMENTS = {
    *("authorization", "cookie", "accept", "content-type"),
    *("proxy-authorization", "x-http-method", "x-http-method-override", "x-method-override"),
}


@dataclass(frozen=True, slots=True)
class Argument:
    parameter: Parameter
    schema: JsonObject
    is_required: bool


def declared_parameters(document: Document, path_item: JsonObject, operation: JsonObject) -> list[JsonObject]:
    """The operation's own replace those of its path."""
    found = {}
    for each in map(document.follow, (*list_at(path_item, "parameters"), *list_at(operation, "parameters"))):
        if not isinstance(each.get("name"), str) or not isinstance(each.get("in"), str):
            raise Unconvertible('one of its parameters has no "name" or no "in"')
        found[place_and_name(each)] = each
    return list(found.values())


def place_and_name(parameter: JsonObject) -> tuple[str, str]:
    place, name = str(parameter.get("in")), str(parameter.get("name"))
    return place, name.lower() if place == "header" else name


def arguments_of(schemas: Schemas, path: str, declared: list[JsonObject], taken: set[str]) -> list[Argument]:
    """A name goes to the path first, then to the query. A later parameter gets its place added, as in `id_query`."""
    in_path = {each["name"]: each for each in declared if each["in"] == "path"}
    ordered = [in_path.get(name, {"name": name, "in": "path"}) for name in dict.fromkeys(PLACEHOLDER.findall(path))]
    ordered += [each for place in _PLACES[1:] for each in declared if each["in"] == place and _is_argument(each)]
    if odd := [each["in"] for each in declared if each["in"] not in (*_PLACES, "body", "formData")]:
        raise Unconvertible(f"one of its parameters is in {literal(odd[0])}")
    arguments, taken, own_names = [], set(taken), {each["name"] for each in ordered}
    for each in ordered:
        name = each["name"]
        while name in taken or (name != each["name"] and name in own_names):
            name += f"_{each['in']}"
        taken.add(name)
        way = style_of(each)
        parameter = Parameter(
            argument=name, name=each["name"], place=each["in"], style=way["style"], explode=way["explode"]
        )
        argument = Argument(parameter, schema_of(schemas, each), each["in"] == "path" or each.get("required") is True)
        if argument.is_required and "default" in argument.schema:
            parameter["default"] = argument.schema["default"]
        arguments.append(argument)
    return arguments


def schema_of(schemas: Schemas, parameter: JsonObject) -> JsonObject:
    """Swagger writes a schema's keywords on the parameter itself."""
    media = next(iter(object_at(parameter, "content").values()), None)
    holder = media if isinstance(media, dict) else parameter
    schema = schemas.argument(holder.get("schema", parameter))
    description = parameter.get("description")
    return schema | {"description": description} if isinstance(description, str) and description else schema


def style_of(declared: JsonObject) -> Style:
    """Of a parameter, or of a form's field."""
    if any(map(is_json, object_at(declared, "content"))):
        return {"style": "json", "explode": False}
    usual = "simple" if declared.get("in") in ("path", "header") else "form"
    if "type" in declared and "schema" not in declared:
        listed_as = str(declared.get("collectionFormat"))
        return {"style": _SWAGGER_STYLES.get(listed_as, usual), "explode": listed_as == "multi"}
    style = str(declared.get("style", usual))
    return {"style": style, "explode": declared.get("explode", style == "form") is True}


def _is_argument(parameter: JsonObject) -> bool:
    name = parameter["name"]
    return parameter["in"] == "query" or (is_sendable_name(name) and name.lower() not in _NO_ARGUMENTS)
