"""Finds the servers in an MCP client's config, and applies what the rest of the file says of each."""
# ruff: noqa: RUF012 (pydantic copies a field's default)

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from toolbay.domain.errors import BadRequest
from toolbay_cli.files.client_server import ServerReader
from toolbay_cli.files.dialects import Dialect
from toolbay_cli.files.documents import Shape, check, read_env_file, value_at
from toolbay_cli.files.entries import Entry, LeftOut, entry
from toolbay_cli.files.variables import InputSources, Variables, expand_home
from toolbay_cli.files.workspace import workspace_of


class _Input(Shape):
    id: str
    description: str = ""
    default: str = ""


class _Project(Shape):
    mcp_servers: dict[str, Any] = {}
    disabled_mcp_servers: list[str] = []


class _Config(Shape):
    inputs: list[_Input] = Field([], validation_alias=AliasChoices("inputs", AliasPath("mcp", "inputs")))
    projects: dict[str, _Project] = {}


def read_client_config(
    document: Mapping[str, Any], dialect: Dialect, path: Path, sources: InputSources
) -> Iterator[Entry]:
    config = check(_Config, {} if "" in dialect.places else document)
    workspace = workspace_of(path, sources.environment)
    sources = _with_env_files(sources, [workspace / expand_home(name) for name in dialect.env_files])
    inputs = {each.id: partial(_answer, each, sources) for each in config.inputs}
    reader = ServerReader(dialect, Variables(sources, dialect.variables, workspace, path.absolute().parent, inputs))

    # Claude Code keeps each project's own servers in the user's file, and they override the user's.
    here = config.projects.get(str(Path.cwd()), _Project())
    in_project = replace(reader, variables=replace(reader.variables, workspace=Path.cwd()))
    listed = [(name, fields) for name, fields in _servers(document, dialect) if name not in here.mcp_servers]
    listed += here.mcp_servers.items()
    names = [name for name, _ in listed]
    for name, fields in listed:
        read = in_project.read if name in here.mcp_servers else reader.read
        rules = list(dialect.rules(document, name, names))
        yield entry(name, partial(read, {"disabled": True} if name in here.disabled_mcp_servers else fields, rules))
    homes = {name: place for place, project in config.projects.items() for name in project.mcp_servers}
    for name in sorted(homes.keys() - set(names)):
        yield entry(name, partial(LeftOut, f"It belongs to the project in {homes[name]}. Import from that folder."))


def _servers(document: Mapping[str, Any], dialect: Dialect) -> list[tuple[str, object]]:
    by_name: dict[str, object] = {}
    in_lists: list[object] = []
    for place in dialect.places:
        match value_at(document, place):
            case dict(servers):
                by_name |= {name: each for name, each in servers.items() if f"{place}.{name}" not in dialect.places}
            case list(servers) if dialect.has_lists:
                in_lists += servers
            case found if found is not None:
                raise BadRequest(f"{place}: Input should be a valid dictionary.")
    return [*by_name.items(), *((_name(fields, place), fields) for place, fields in enumerate(in_lists, start=1))]


def _name(fields: object, position: int) -> str:
    match fields:
        case {"name": str(name)} | {"uses": str(name)}:
            return name
    return f"server {position}"


def _with_env_files(sources: InputSources, paths: list[Path]) -> InputSources:
    found = [read_env_file(path) for path in paths if path.is_file()]
    return replace(sources, environment=ChainMap(dict(sources.environment), *found))


def _answer(wanted: _Input, sources: InputSources) -> str:
    return sources.given(wanted.id) or wanted.default or sources.require(wanted.id, wanted.description)
