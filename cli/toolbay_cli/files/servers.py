"""Tells the formats apart, and reads the servers of a file in any of them."""

from collections.abc import Iterable
from pathlib import Path

from toolbay.domain.errors import BadRequest
from toolbay.domain.openapi.documents import is_document
from toolbay_cli.files.catalog import read_catalog, read_tool_list
from toolbay_cli.files.client_config import read_client_config
from toolbay_cli.files.dialects import dialect_of
from toolbay_cli.files.documents import read_document
from toolbay_cli.files.entries import Entry, with_distinct_keys
from toolbay_cli.files.registry import is_registry_listing, read_registry_listing
from toolbay_cli.files.variables import InputSources


def read_servers(path: Path, sources: InputSources) -> list[Entry]:
    document = read_document(path)
    try:
        entries = with_distinct_keys(_entries(document, path, sources))
    except BadRequest as error:
        raise BadRequest(f"{path}: {error}") from None
    if not entries:
        raise BadRequest(f"{path} lists no servers.")
    return entries


def _entries(document: object, path: Path, sources: InputSources) -> Iterable[Entry]:
    if is_document(document):
        raise BadRequest("It is an API's document. Add --url with the API's base, as the document's own is not used.")
    match document:
        case {"servers": list(servers)} | ([{"key": _}, *_] as servers):
            return read_catalog(servers)
        case {"server": dict(listing)} | dict(listing) if is_registry_listing(listing):
            return [read_registry_listing(listing, sources)]
        case {"result": dict(result)} | dict(result) if isinstance(result.get("tools"), list):
            return [read_tool_list(result, path.stem)]
        case [{"name": _}, *_]:
            return [read_tool_list({"tools": document}, path.stem)]
        case dict() if dialect := dialect_of(document, path):
            return read_client_config(document, dialect, path, sources)
    raise BadRequest(
        'Found no "mcpServers", "servers", "mcp_servers", "mcp", "context_servers", "extensions", "remotes", '
        '"packages" or "tools". '
        "The file must be an MCP client's config, a server.json, a catalog or a saved tools/list result."
    )
