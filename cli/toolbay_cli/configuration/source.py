"""The text of a configuration file: its values with their ${NAME} references filled in, and the line of each."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from toolbay.domain.errors import BadRequest
from toolbay.domain.excerpts import field_path
from toolbay.domain.yaml_documents import parse_yaml_with_nodes
from toolbay_cli.files.documents import read_text

Place = tuple[str | int, ...]

_REFERENCE = re.compile(r"(?P<escape>\$\$\{)|\$\{(?:(?P<name>[A-Za-z_][A-Za-z0-9_]*)\})?")
_WITHOUT_BRACES = re.compile(r"\$[A-Z][A-Z0-9]*(_[A-Z0-9]+)*")  # as in a shell; it would be saved as the secret itself
_ESCAPED_NAME = re.compile(rf"\$+{_WITHOUT_BRACES.pattern}")
_SHORTEST_SECRET = 6  # to hide a shorter value would garble ordinary words
_MOST_MISTAKES = 20


class Source:
    """It gathers mistakes, so that one run names them all."""

    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        self.path, self._environment = path, environment
        self._data, root = parse_yaml_with_nodes(read_text(path), path, unique_keys=True)
        if not (isinstance(root, yaml.MappingNode) and self._data):
            raise BadRequest(f"{path} has no sections. Give project, connectors, rules or users.")
        self._root = root
        self._mistakes: dict[Place, tuple[int, str]] = {}
        self._variables: dict[str, str] = {}

    def values(self) -> dict[str, Any]:
        """Settings are left as text, so that a group named 2024 stays one, and the setting's own type reads it."""
        values: dict[str, Any] = self._value(self._data, self._root, ())
        return values

    def note_mistake(self, place: Sequence[str | int], cause: str) -> None:
        """Only the first at each place, as a second would follow from it."""
        self._mistakes.setdefault(tuple(place), (self._find(place)[0].start_mark.line + 1, cause))

    def raise_mistakes(self) -> None:
        if not self._mistakes:
            return
        lines = [f"{self.path}, line {line}: {cause}" for line, cause in sorted(self._mistakes.values())]
        more = [f"And {len(lines) - _MOST_MISTAKES:,} more."] if len(lines) > _MOST_MISTAKES else []
        raise BadRequest(self.hide_secrets("\n".join([*lines[:_MOST_MISTAKES], *more, "Nothing was applied."])))

    def written_at(self, place: Sequence[str | int]) -> str | None:
        """A single value as the file spells it, with its references."""
        node = self._find(place)[1]
        return str(node.value) if isinstance(node, yaml.ScalarNode) else None

    def hide_secrets(self, text: str) -> str:
        for name, value in sorted(self._variables.items(), key=lambda each: -len(each[1])):
            if len(value) >= _SHORTEST_SECRET:
                for spelling in (value, json.dumps(value, ensure_ascii=False)[1:-1]):
                    text = text.replace(spelling, f"${{{name}}}")
        return text

    def _value(self, value: Any, node: yaml.Node, place: Place) -> Any:
        if place[:1] == ("connectors",) and place[2:] in (("tools",), ("examples",)) and isinstance(value, list | dict):
            return value  # the words of a server, or about one
        if isinstance(value, dict):
            nodes = {key.value: each for key, each in node.value}
            return {name: self._value(each, nodes[name], (*place, name)) for name, each in value.items()}
        if isinstance(value, list) and isinstance(node, yaml.SequenceNode):
            return [self._value(each, node.value[at], (*place, at)) for at, each in enumerate(value)]
        if not (value is None or isinstance(value, str | int | float)):
            self.note_mistake(place, f"{field_path(place)} has a YAML tag. Write a plain value.")
            return None
        if value is None and not node.value:
            # As when a list's last item was deleted. Taken as the default, it could open a connector to everyone.
            self.note_mistake(
                place, f"{field_path(place)} has no value. Give it one, such as [] or {{}}, or leave it out."
            )
        is_schema = place[:1] == ("rules",) and place[2:3] == ("arguments",)
        return value if value is None or (is_schema and not isinstance(value, str)) else self._filled(node.value, place)

    def _filled(self, text: str, place: Place) -> str:
        if _ESCAPED_NAME.fullmatch(text):
            return text[1:]
        found = [each for each in _REFERENCE.finditer(text) if not each["escape"]]
        values = {each["name"]: self._environment.get(each["name"], "").strip() for each in found if each["name"]}
        if not all(each["name"] for each in found) or _WITHOUT_BRACES.fullmatch(text):
            self.note_mistake(
                place, f"{field_path(place)}: write a reference as ${{NAME}}, or double the $ to mean the sign itself."
            )
        elif unset := " and ".join(name for name, value in values.items() if not value):
            self.note_mistake(place, f"{field_path(place)} needs the environment variable {unset}, which is not set.")
        self._variables |= values
        return _REFERENCE.sub(lambda each: "${" if each["escape"] else values.get(each["name"]) or each[0], text)

    def _find(self, place: Sequence[str | int]) -> tuple[yaml.Node, yaml.Node | None]:
        """The deepest key or item on the way there, and the value if it is in the file."""
        start: yaml.Node = self._root
        node: yaml.Node = self._root
        for step in place:
            if isinstance(node, yaml.MappingNode) and (pairs := [each for each in node.value if each[0].value == step]):
                start, node = pairs[-1]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                start = node = node.value[step]
            else:
                return start, None
        return start, node


def escaped(text: str) -> str:
    """So that it is read back as it is."""
    return f"${text}" if _ESCAPED_NAME.fullmatch(f"${text}") else text.replace("${", "$${")
