"""Writes the OpenAPI document from the handlers' routes. `make openapi` runs this, and a test fails on any drift."""

import json
import re
from importlib import import_module
from pathlib import Path
from typing import Any, get_origin

from aws_lambda_powertools.event_handler import Response
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

import toolbay
from toolbay.domain.keys import Caller
from toolbay.services.waiting.responses import must_be_deciding_key
from toolbay.web.api import Route
from toolbay.web.responses import ErrorAnswer

FILE = Path(__file__).parents[1] / "layers/core/toolbay/web/openapi.json"

# The other functions speak MCP, OAuth and HTML, which have descriptions of their own.
REST_FUNCTIONS = "list_connectors", "search_tools", "call_tool", "manage"

_WHO = {
    Caller.must_be_admin: "For admins.",
    Caller.must_be_manager: "For admins whose key is not read-only.",
    Caller.must_be_writer: "Not for read-only keys, or keys with `tools`.",
    must_be_deciding_key: "Not for read-only keys, keys with `tools`, or OAuth access tokens.",
    Caller.must_not_be_narrowed: "Not for keys with `tools`.",
}
_SHARED_PARAMETERS = {
    "projectId": {
        "name": "projectId",
        "in": "query",
        "description": "Left out, it is the key's project.",
        "schema": {"type": "string", "format": "uuid"},
    },
    "actingUser": {
        "name": "Toolbay-User",
        "in": "header",
        "description": "Lets an admin key act as this member.",
        "schema": {"type": "string", "minLength": 1},
    },
}

Json = dict[str, Any]


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def routes() -> list[Route]:
    handlers = (import_module(f"toolbay_functions.{name}.app").handler for name in REST_FUNCTIONS)
    return [route for handler in handlers for route in handler.routes]


def document() -> str:
    schemas: Json = {}
    paths: Json = {}
    for route in routes():
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    error = {"description": "An error.", "content": {"application/json": {"schema": _schema(ErrorAnswer, schemas)}}}
    components = {
        "schemas": dict(sorted(schemas.items())),
        "parameters": _SHARED_PARAMETERS,
        "responses": {"Error": error},
        "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
    }
    info = {"title": "Toolbay", "version": toolbay.__version__, "description": "Fields and enum values may be added."}
    return json.dumps({"openapi": "3.1.0", "info": info, "paths": paths, "components": components}, indent=1) + "\n"


def _operation(route: Route, schemas: Json) -> Json:
    models = route.function.__annotations__
    operation: Json = {"operationId": route.operation_id, "summary": route.function.__doc__}
    if route.needs:
        operation["description"] = _WHO[route.needs]
    operation["security"] = [{"apiKey": []}] * route.needs_key + [{}] * route.public
    operation["parameters"] = _parameters(route)
    if "body" in models:
        content = {"application/json": {"schema": _schema(models["body"], schemas, "validation")}}
        operation["requestBody"] = {"required": True, "content": content}
    error = {"$ref": "#/components/responses/Error"}
    redirect = {"302": {"description": "It is at the Location, for a minute."}} if route.redirects else {}
    operation["responses"] = {str(route.status): _answer(route, schemas), **redirect, "4XX": error, "5XX": error}
    return operation


def _parameters(route: Route) -> list[Json]:
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)\}", route.path)
    ]
    if model := route.function.__annotations__.get("query"):
        for name, schema in model.model_json_schema(schema_generator=_WithoutFieldTitles)["properties"].items():
            described = {"description": schema.pop("description")} if "description" in schema else {}
            given = schema["anyOf"][0] if "anyOf" in schema else schema  # a query has no way to say null
            parameters.append({"name": name, "in": "query", **described, "schema": given})
    shared = [{"$ref": f"#/components/parameters/{name}"} for name in _SHARED_PARAMETERS]
    return parameters + shared * route.needs_key


def _answer(route: Route, schemas: Json) -> Json:
    model = route.function.__annotations__["return"]
    if model is None:
        return {"description": "Done."}
    schema = {} if get_origin(model) is Response else _schema(model, schemas)
    return {"description": "The answer.", "content": {route.media_type: {"schema": schema}}}


def _schema(model: Any, schemas: Json, mode: JsonSchemaMode = "serialization") -> Json:
    """Its named parts are added to `schemas`."""
    found, definitions = TypeAdapter.json_schemas(
        [("it", mode, TypeAdapter(model))],
        ref_template="#/components/schemas/{model}",
        schema_generator=_WithoutFieldTitles,
    )
    for name, schema in definitions.get("$defs", {}).items():
        if schemas.setdefault(name, schema) != schema:
            raise ValueError(f"Two different models are named {name}.")
    return found["it", mode]


if __name__ == "__main__":
    FILE.write_text(document(), encoding="utf-8")
