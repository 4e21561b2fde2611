"""The gateway's own tools that an endpoint offers."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pydantic import BaseModel

from toolbay.domain.calls import Call
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject
from toolbay.web.requests import Request

Run = Callable[[Request, JsonObject], ToolResult]

READ_ONLY_CLOSED_WORLD = {"readOnlyHint": True, "openWorldHint": False}


class GatewayTool(NamedTuple):
    definition: JsonObject
    run: Run


class ToolSet(NamedTuple):
    instructions: str
    definitions: Callable[[Request], list[JsonObject]]  # of those that it lists
    by_name: dict[str, GatewayTool]
    run_by_mcp_name: Callable[[Request, Call], ToolResult]  # a connector's tool


def gateway_tool(**definition: Any) -> Callable[[Run], GatewayTool]:
    return lambda run: GatewayTool(definition, run)


def by_name(tools: Iterable[GatewayTool]) -> dict[str, GatewayTool]:
    return {each.definition["name"]: each for each in tools}


def schema_of(model: type[BaseModel], **defaults: object) -> JsonObject:
    """Without pydantic's titles and nulls, which cost tokens and which some model APIs refuse."""
    schema = model.model_json_schema()
    for name, field in schema["properties"].items():
        field.update(field.pop("anyOf", [{}])[0])
        field.pop("title")
        if (default := defaults.get(name, field.pop("default", None))) not in (None, "", {}):
            field["default"] = default
    return {key: schema[key] for key in ("type", "properties", "required") if key in schema}
