"""The addresses of the dashboard's pages."""

from urllib.parse import urlencode

from toolbay.domain.names import mcp_name


def address(path: str, **query: object) -> str:
    """Parameters that are empty are left out."""
    given = urlencode({name: value for name, value in query.items() if value}, safe="/")
    return f"{path}?{given}" if given else path


def connector_path(key: str, *below: str) -> str:
    return "/".join(["/dashboard/connectors", key, *below])


def tool_path(key: str, tool_name: str) -> str:
    """By its MCP name, the only one that is always safe in a path."""
    return f"/dashboard/tools/{mcp_name(key, tool_name)}"


def intent_path(link_id: str, *below: str) -> str:
    return "/".join(["/dashboard/connect", link_id, *below])


def call_path(call_id: str, *below: str) -> str:
    return "/".join(["/dashboard/calls", call_id, *below])
