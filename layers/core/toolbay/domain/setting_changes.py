"""Which settings a write changes, under their names in the API, and with no value that could be a secret."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from pydantic.alias_generators import to_camel

from toolbay.domain.connectors import SETTINGS, Connector, OAuthClient
from toolbay.domain.excerpts import CUT
from toolbay.domain.keys import Key
from toolbay.domain.projects import Project
from toolbay.domain.rules import Rule
from toolbay.domain.site import origin_of
from toolbay.domain.times import iso_or_none

Changes = tuple["SettingChange", ...]


_VALUE_CHARACTERS = 1_000
_MOST_RULES = 20
_URLS = "url", "documentUrl", "oauth.issuer", "oauth.authorizationUrl", "oauth.tokenUrl"
_OAUTH_NAMES = {"given_issuer": "issuer", "sealed_secret": "clientSecret"}
_SECRETS = "oauth.clientSecret", "command"  # a command's arguments may hold a key


@dataclass(frozen=True, slots=True)
class SettingChange:
    setting: str
    before: Any = None
    after: Any = None
    is_secret: bool = field(default=False, kw_only=True)  # then it has no values

    def as_json(self) -> dict[str, Any]:
        return {"setting": self.setting} | ({} if self.is_secret else {"before": self.before, "after": self.after})


def between(before: Mapping[str, Any], after: Mapping[str, Any]) -> Changes:
    pairs = ((name, before.get(name), after.get(name)) for name in {**before, **after})
    return tuple(_change(name, old, new) for name, old, new in pairs if old != new)


def of_connector(before: Connector | None, after: Connector | None) -> Changes:
    """One that is made or deleted is compared with one that has only defaults."""
    either = before or after
    assert either
    blank = Connector(either.key, generation="", display_name=either.key, provider_id=either.key)
    return between(_connector_settings(before or blank), _connector_settings(after or blank))


def of_project(before: Project, after: Project) -> Changes:
    names = [each.name for each in fields(Project) if each.name not in ("id", "rules", "has_restricted_records")]
    return between(*({to_camel(name): getattr(project, name) for name in names} for project in (before, after)))


def of_key(key: Key, *, is_new: bool) -> Changes:
    settings = {"name": key.name or None, "role": key.role, "readOnly": key.read_only or None, "tools": key.tools}
    settings["expiresAt"] = iso_or_none(key.expires_at)
    return between({}, settings) if is_new else between(settings, {})


def of_rules(before: Sequence[Rule], after: Sequence[Rule], *, most: int | None = _MOST_RULES) -> Changes:
    """A rule is numbered as it stands afterwards, or as it stood if it is gone."""
    old, new = ([rule.given_fields() for rule in rules] for rules in (before, after))
    old_texts, new_texts = ([json.dumps(rule, sort_keys=True) for rule in rules] for rules in (old, new))
    steps = SequenceMatcher(None, old_texts, new_texts, autojunk=False).get_opcodes()
    changes = [
        SettingChange(
            f"rule {1 + (was if now is None else now)}",
            None if was is None else _shortened(old[was]),
            None if now is None else _shortened(new[now]),
        )
        for kind, old_start, old_end, new_start, new_end in steps
        if kind != "equal"
        for was, now in zip_longest(range(old_start, old_end), range(new_start, new_end))
    ]
    if most is not None and len(changes) > most:
        changes[most:] = [SettingChange(f"{len(changes) - most} more rules", CUT, CUT)]
    return tuple(changes)


def _connector_settings(connector: Connector) -> dict[str, Any]:
    settings = {to_camel(name): getattr(connector, name) for name in SETTINGS if name not in ("oauth", "aws")}
    oauth = asdict(connector.oauth or OAuthClient())
    del oauth["issuer"]  # the gateway pins that itself
    oauth["authorization_params"] = dict(oauth["authorization_params"])
    settings |= {f"oauth.{_OAUTH_NAMES.get(name) or to_camel(name)}": value for name, value in oauth.items()}
    settings |= {
        f"aws.{to_camel(name)}": value for name, value in (asdict(connector.aws) if connector.aws else {}).items()
    }
    return {"kind": connector.given_kind, **settings, "command": connector.command}


def _change(name: str, before: Any, after: Any) -> SettingChange:
    if name in _SECRETS:
        return SettingChange(name, is_secret=True)
    if name in _URLS:
        return SettingChange(name, _origin_only(before), _origin_only(after))
    if isinstance(before, tuple) and isinstance(after, tuple) and len(str((before, after))) > _VALUE_CHARACTERS:
        common = set(before) & set(after)
        if common:
            before, after = ((CUT, *(each for each in side if each not in common)) for side in (before, after))
    return SettingChange(name, _shortened(before), _shortened(after))


def _origin_only(url: str | None) -> str | None:
    """Some services put their key in the path, and others in the query."""
    if url is None:
        return None
    origin = origin_of(url) or ""
    return origin if url.rstrip("/").lower() == origin else f"{origin}/{CUT}"


def _shortened(value: Any) -> Any:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) <= _VALUE_CHARACTERS:
        return json.loads(text)  # with lists for tuples, as it will be read back
    return (value if isinstance(value, str) else text)[:_VALUE_CHARACTERS] + CUT
