"""A project as a configuration file, with a ${NAME} reference wherever a secret may be."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from toolbay.client import Client, ConnectorAnswer
from toolbay.domain.connectors import Connector, default_oauth_client
from toolbay.domain.errors import BadRequest
from toolbay.domain.projects import DEFAULT_RESULT_CHARACTERS
from toolbay.domain.yaml_documents import as_yaml, parse_yaml
from toolbay.providers.catalog import providers
from toolbay.web.management.connector_settings import settings_answer
from toolbay_cli.configuration.shape import ConfigFile
from toolbay_cli.configuration.source import escaped
from toolbay_cli.files.documents import read_text
from toolbay_cli.listing import added_keys

_HEADING = "# A Toolbay project, for `toolbay apply`. A setting that is left out has its default.\n"
_PROJECT_DEFAULTS: dict[str, object] = {
    "resultCharacters": DEFAULT_RESULT_CHARACTERS,
    "generateExamples": False,
    "callsPerMinute": None,
    "returnOrigins": [],
}
_URLS = "url", "documentUrl", "issuer", "authorizationUrl", "tokenUrl"
_MAY_BE_A_KEY = re.compile(r"(?<=/)(?!\.well-known)[^/]{16,}(?<!\.json)(?<!\.yaml)(?<!\.yml)(?=/|$)")
_MOST_INLINE_CHARACTERS = 2_000


@dataclass(slots=True)
class Export:
    """`tools_folder` is where long lists of tools go, beside the file. Without one, all are in the file itself."""

    client: Client
    tools_folder: str | None
    side_files: dict[Path, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)  # what each stands for, by name
    commands: list[str] = field(default_factory=list)  # the keys of stdio connectors
    with_accounts: list[str] = field(default_factory=list)

    def text(self) -> str:
        client = self.client
        project: Mapping[str, Any] = client.project()
        keys = sorted(added_keys(client))
        users = sorted((each["user"], each["groups"]) for each in client.users() if each["groups"])
        named = {name: project[name] for name in ("name", "public", "catalog")}
        sections = {
            "project": _escaped(
                named | _without(_PROJECT_DEFAULTS, {name: project[name] for name in _PROJECT_DEFAULTS})
            ),
            "connectors": {key: self._connector(client.connector(key)) for key in keys},
            "rules": _escaped(client.rules()["rules"]),
            "users": {user: {"groups": _escaped(groups)} for user, groups in users},
        }
        return _HEADING + "\n".join(as_yaml({name: section}) for name, section in sections.items())

    def _connector(self, connector: ConnectorAnswer) -> dict[str, Any]:
        key, kind = connector["connectionKey"], connector["kind"]
        entry = self._settings(key, _without(_defaults(connector), connector))
        if (oauth := connector["oauth"]) is not None:
            defaults = {"scopes": [], "authorizationParams": {}, "assumePkce": False, "grant": "authorization_code"}
            defaults = (
                dict.fromkeys(("clientId", *_URLS))
                | defaults
                | {"sendResource": default_oauth_client(kind).send_resource}
            )
            entry["oauth"] = self._settings(key, _without(defaults, oauth))
            if oauth["hasClientSecret"]:
                entry["oauth"]["clientSecret"] = self._reference(key, "client secret", "its OAuth client's secret")
        if kind == "stdio":
            self.commands.append(key)
        elif connector["auth"] in ("headers", "oauth") and entry.get("oauth", {}).get("grant") is None:
            self.with_accounts.append(key)
        if examples := self.client.examples(key)["examples"]:
            entry["examples"] = examples
        entry |= self._tools(key) if kind in ("search_only", "openapi", "lambda") else {}
        return ({} if kind == "remote" else {"kind": kind}) | {name: each for name, each in entry.items() if each != {}}

    def _settings(self, key: str, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: self._url(key, name, value) if name in _URLS else _escaped(value)
            for name, value in settings.items()
            if name != "oauth"
        }

    def _url(self, key: str, setting: str, url: str) -> str:
        """Some services put their key in the path, and others in the query."""
        parts, what = urlsplit(url), re.sub("([A-Z])", r" \1", setting)
        if url in {each.url for each in providers().values()}:
            return url
        path = _MAY_BE_A_KEY.sub(
            lambda _: self._reference(key, f"{what} part", f"a part of its {setting}"), escaped(parts.path)
        )
        pairs = [pair.partition("=") for pair in parts.query.split("&") if pair]
        query = "&".join(
            f"{escaped(name)}={value and self._reference(key, f'{what} {name}', f'{name} in its {setting}')}"
            if equals
            else self._reference(key, f"{what} query", f"the query of its {setting}")
            for name, equals, value in pairs
        )
        return url.partition("//")[0] + f"//{parts.netloc}{path}" + (f"?{query}" if query else "")

    def _reference(self, key: str, words: str, meaning: str) -> str:
        first = name = re.sub(r"^(?=[0-9])|[^A-Z0-9]+", "_", f"{key} {words}".upper())
        while name in self.variables:
            name = f"{first}_{len(self.variables)}" if name == first else f"{name}_"
        self.variables[name] = f"{key}: {meaning}"
        return f"${{{name}}}"

    def _tools(self, key: str) -> dict[str, Any]:
        found = self.client.uploaded_tools(key)
        if not found["tools"]:
            return {}
        hint = {"credentialHint": _escaped(found["credentialHint"])} if "credentialHint" in found else {}
        text = json.dumps({"tools": found["tools"]}, indent=2, ensure_ascii=False)
        if self.tools_folder is None or len(text) <= _MOST_INLINE_CHARACTERS:
            return hint | {"tools": found["tools"]}
        path = Path(self.tools_folder, f"{key}.json")
        self.side_files[path] = f"{text}\n"
        return hint | {"tools": escaped(path.as_posix())}


def may_replace(file: Path) -> bool:
    try:
        sections = parse_yaml(read_text(file), file) if file.is_file() else None
    except BadRequest:
        return False
    return sections is None or (isinstance(sections, dict) and sections.keys() <= ConfigFile.model_fields.keys())


def _defaults(connector: ConnectorAnswer) -> dict[str, object]:
    key, known = connector["connectionKey"], providers().get(connector["providerId"])
    defaults = settings_answer(Connector(key, generation="", display_name=key, provider_id=key))
    if known:
        defaults |= {"displayName": known.name, "category": known.category, "description": known.description}
    return defaults


def _without(defaults: Mapping[str, object], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are among the defaults' names, and have another value."""
    return {name: settings[name] for name, default in defaults.items() if settings.get(name, default) != default}


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _escaped(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return escaped(value) if isinstance(value, str) else value
