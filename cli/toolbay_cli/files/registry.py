"""The MCP registry's `server.json`: one server, as a URL or as a package to run."""
# ruff: noqa: RUF012 (pydantic copies a field's default)

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from toolbay.domain.connectors import Command
from toolbay.domain.errors import BadRequest
from toolbay_cli.files.documents import Shape, check
from toolbay_cli.files.entries import Entry, Remote, Server, Stdio, entry
from toolbay_cli.files.masking import masked_command, masked_url
from toolbay_cli.files.variables import InputSources

# For each registry: how its packages are started, and what stands between a package's name and its version.
_RUNNERS = {
    "npm": (("npx", "-y"), "@"),
    "pypi": (("uvx",), "=="),
    "nuget": (("dnx", "--yes"), "@"),
    "oci": (("docker", "run", "-i", "--rm"), ":"),
}


class _Input(Shape):
    type: str = "positional"
    name: str = ""
    value_hint: str = ""
    description: str = ""
    value: str | None = None
    default: str | None = None
    is_required: bool = False
    variables: dict[str, "_Input"] = {}


class _Remote(Shape):
    type: str = Field("streamable-http", validation_alias=AliasChoices("type", "transport_type"))
    url: str
    headers: list[_Input] = []
    variables: dict[str, _Input] = {}


class _Package(Shape):
    registry_type: str
    identifier: str
    version: str = ""
    transport: dict[str, Any] = {}
    runtime_arguments: list[_Input] = []
    package_arguments: list[_Input] = []
    environment_variables: list[_Input] = []


class _Listing(Shape):
    title: str = ""
    description: str = ""
    remotes: list[_Remote] = []
    packages: list[_Package] = []


def is_registry_listing(document: Mapping[str, Any]) -> bool:
    return isinstance(document.get("name"), str) and bool({"remotes", "packages"} & document.keys())


def read_registry_listing(document: Mapping[str, Any], sources: InputSources) -> Entry:
    """`io.github.acme/weather` is called weather. A name that says nothing, as in `com.acme/mcp`, gives acme."""
    publisher, _, name = document["name"].rpartition("/")
    name = publisher.rpartition(".")[2] if publisher and name in ("mcp", "mcp-server", "server") else name
    return entry(name, partial(_read, document, sources))


def _read(document: Mapping[str, Any], sources: InputSources) -> Server:
    listing = check(_Listing, document)
    runnable = [
        package
        for package in listing.packages
        if package.registry_type in _RUNNERS and package.transport.get("type", "stdio") == "stdio"
    ]
    if listing.remotes:
        server = _remote(min(listing.remotes, key=lambda remote: remote.type == "sse"), sources)
    elif runnable:
        server = _stdio(runnable[0], sources)
    else:
        raise BadRequest(f"It has no remote, and no stdio package from {', '.join(_RUNNERS)}.")
    words = {"displayName": listing.title, "description": listing.description}
    return replace(server, settings={**server.settings, **{name: text for name, text in words.items() if text}})


def _remote(remote: _Remote, sources: InputSources) -> Server:
    headers = {each.name: value for each in remote.headers if (value := _value(each, sources)) is not None}
    url = _value(_Input(value=remote.url, variables=remote.variables, is_required=True), sources) or ""
    return Server(Remote(url, headers), masked_url(remote.url), {"transport": "sse"} if remote.type == "sse" else {})


def _stdio(package: _Package, sources: InputSources) -> Server:
    environment = {
        each.name: value
        for each in package.environment_variables
        if (value := _value(each, sources, sources.environment.get(each.name))) is not None
    }
    program, *arguments = _command(package, environment, sources)
    command = Command(program, tuple(arguments), str(Path.cwd()), sources.environment.get("PATH", ""))
    return Server(Stdio(command, environment), masked_command(_command(package, environment, _UNSHOWN)))


_UNSHOWN = InputSources({}, lambda _: "...")


def _command(package: _Package, environment: Iterable[str], sources: InputSources) -> list[str]:
    runner, separator = _RUNNERS[package.registry_type]
    is_pinned = package.version not in ("", "latest") and ":" not in package.identifier.rpartition("/")[2]
    name = package.identifier + (separator + package.version if is_pinned else "")
    given = [_words(each, sources) for each in package.runtime_arguments if not _repeats(each, runner)]
    # Some listings spell out the whole command, with the package in it. What follows it there is for the server.
    places = [place for place, words in enumerate(given) if [*map(_bare_name, words)] == [_bare_name(name)]]
    place = places[-1] if places else len(given)
    if places and _bare_name(name) == name.removeprefix("docker.io/"):  # only the argument can have a version
        name = given[place][0]
    options, arguments = [*chain(*given[:place])], [*chain(*given[place + 1 :])]
    if package.registry_type == "oci":
        options += [word for variable in environment if variable not in options for word in ("-e", variable)]
    arguments += [word for each in package.package_arguments for word in _words(each, sources)]
    return [*runner, *options, name, *(["--"] if arguments and package.registry_type == "nuget" else []), *arguments]


def _bare_name(package: str) -> str:
    """Without its version, tag or digest, and without the registry that Docker assumes."""
    return re.sub(r"^docker\.io/(library/)?|(?<=.)(@|==|:)[^/]*$", "", package)


def _repeats(argument: _Input, runner: tuple[str, ...]) -> bool:
    return (argument.name or argument.value) in runner


def _words(argument: _Input, sources: InputSources) -> list[str]:
    value = _value(argument, sources)
    if value is None:
        return []
    return [argument.name, value] if argument.type == "named" else [value]


def _value(wanted: _Input, sources: InputSources, inherited: str | None = None) -> str | None:
    if wanted.value is not None:
        return _fill(wanted.value, wanted, sources)
    name = (wanted.name or wanted.value_hint).lstrip("-")
    known = sources.given(name) or inherited or wanted.default
    return sources.require(name, wanted.description) if known is None and wanted.is_required else known


def _fill(text: str, wanted: _Input, sources: InputSources) -> str | None:
    """None if it needs a variable that is optional and was not given."""
    values = {
        name: _value(
            each.model_copy(update={"name": name, "is_required": each.is_required or wanted.is_required}), sources
        )
        for name, each in wanted.variables.items()
        if f"{{{name}}}" in text
    }
    if None in values.values():
        return None
    return re.sub(r"\{([^{}]+)\}", lambda match: values.get(match[1], match[0]) or "", text)
