"""Reading a resource and fetching a prompt. To rules, keys and calls, each is a read-only tool of its connector."""

from toolbay.domain import limits
from toolbay.domain.connectors import Connector
from toolbay.domain.tools import JsonObject, Tool


class Method(Tool):
    """Its name is an MCP method, and its arguments are that request's parameters."""


def _method(name: str, required: list[str], /, **properties: JsonObject) -> Method:
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return Method({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": True}})


READ_RESOURCE = _method("resources/read", ["uri"], uri={"type": "string", "maxLength": limits.URI_CHARACTERS})
GET_PROMPT = _method(
    "prompts/get",
    ["name"],
    name={"type": "string"},
    arguments={"type": "object", "additionalProperties": {"type": "string"}},
)
COMPLETE = _method("completion/complete", [])  # it cannot be called by name, and rules know it as one of the others


def methods_of(connector: Connector) -> dict[str, Method]:
    carried = (READ_RESOURCE, connector.resources), (GET_PROMPT, connector.prompts)
    return {method.name: method for method, is_on in carried if is_on and connector.has_server}
