"""The tools that a caller can see, as a catalog file that `toolbay import` reads."""

import json
from pathlib import Path
from typing import Any

from toolbay.client import Client
from toolbay.domain.errors import BadRequest, NotFound
from toolbay_cli.files.documents import read_text

_EXPORTED_SETTINGS = ("providerId", "displayName", "description", "category", "readOnlyTools")


def catalog_of(client: Client) -> dict[str, list[dict[str, Any]]]:
    return {"servers": [_exported(client, each["id"]) for each in client.connectors() if each["connected"]]}


def _exported(client: Client, key: str) -> dict[str, Any]:
    connector = client.connector(key)
    settings = {name: value for name, value in connector.items() if name in _EXPORTED_SETTINGS and value}
    settings |= {} if (groups := connector.get("groups")) is None else {"groups": groups}
    examples = _examples(client, key)
    return {"key": key, **settings, **({"examples": examples} if examples else {}), "tools": list(client.snapshot(key))}


def _examples(client: Client, key: str) -> dict[str, list[str]]:
    """An admin's own, and the model's for the other tools."""
    try:
        found = client.examples(key)
    except NotFound:  # a gateway of the first release has no such route
        return {}
    return dict(sorted((found["generated"] | found["examples"]).items()))


def may_replace(file: Path) -> bool:
    """Not if it seems to be a project's configuration, or an MCP client's."""
    try:
        found = json.loads(read_text(file)) if file.is_file() else None
    except (BadRequest, ValueError):
        return file.suffix not in (".yaml", ".yml")
    return not (found and isinstance(found, dict)) or isinstance(found.get("servers"), list)
