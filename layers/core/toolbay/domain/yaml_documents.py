"""Reads YAML as the JSON data that its author meant, and writes it."""

import re
from functools import cache
from typing import Any

import yaml
from yaml.composer import Composer

from toolbay.domain.errors import BadRequest

_MOST_VALUES = 1_000_000  # each takes some 400 bytes while it is read
_MOST_REPEATED_VALUES = 1_000_000

# PyYAML follows YAML 1.1, where `no` is false, `0755` is 493 and `2025-01-01` is a date. Here they stay text.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"0|-?[1-9][0-9]*",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class WrittenFloat(float):
    """A number that keeps its spelling, so that `--python 3.10` does not become 3.1."""

    def __init__(self, text: str) -> None:
        self.text = text


class _Loader(Composer, yaml.CSafeLoader):
    """libyaml scans, for speed. The nodes are made in Python, where they can be counted."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [(f"tag:yaml.org,2002:{kind}", re.compile(rf"({form})\Z")) for kind, form in _SCALARS.items()]
    }

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)
        self._values = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise yaml.MarkedYAMLError(problem=f"it has more than {_MOST_VALUES:,} values. Give it as JSON")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """A key is text as it was written, even one that reads as `true` or `1.10`."""
        self.flatten_mapping(node)
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=key.start_mark)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}

    def construct_document(self, node: yaml.Node) -> Any:
        if _repeated_values(node) > _MOST_REPEATED_VALUES:
            raise yaml.MarkedYAMLError(problem="its aliases repeat too much to read", problem_mark=node.start_mark)
        return super().construct_document(node)


_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: WrittenFloat(node.value))


class _UniqueKeysLoader(_Loader):
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                problem = f"{name[:60]!r} is given twice. Remove one, or if an item of a list begins here, add a dash"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return node


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # a list's dashes stand in from its key

    def represent_text(self, text: str) -> yaml.ScalarNode:
        needs_quotes = not text.isprintable() or re.fullmatch(_SCALARS["float"], text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if needs_quotes else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def parse_yaml(text: str, path: object, *, unique_keys: bool = False) -> Any:
    """`path` names the text in an error."""
    return parse_yaml_with_nodes(text, path, unique_keys=unique_keys)[0]


def parse_yaml_with_nodes(text: str, path: object, *, unique_keys: bool = False) -> tuple[Any, yaml.Node | None]:
    """The data, and the tree that has each value's place and spelling."""
    try:
        loader = (_UniqueKeysLoader if unique_keys else _Loader)(text)
        root = loader.get_single_node()
        return root and loader.construct_document(root), root
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{path}, line {mark.line + 1}, column {mark.column + 1}" if mark else path
        # A secret that starts with * or ! is read as an alias or a tag, which the library quotes.
        problem = re.sub(r"(alias|tag|handle) .*", r"\1", error.problem or "")
        if mark and problem.startswith("found character"):
            problem = problem.replace("character", f"character {text[mark.index : mark.index + 1]!r}")
        if mark and (odd := re.search(r"(^ *|[:-])\xa0", text[: mark.index + 1], re.MULTILINE)):
            problem += (
                f". Line {text.count(chr(10), 0, odd.end()) + 1} has a no-break space, where YAML needs a plain one"
            )
        elif mark and re.search(r"\*\Z|\$\Z", text[: mark.index]):
            problem += ". Put a value with * or ${ in quotes"
        raise BadRequest(f"{place}: not valid YAML: {problem}.") from None
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, TypeError, AttributeError):
        raise BadRequest(f"{path} holds a control character, or a value that is too deep or odd to read.") from None


def as_yaml(value: object) -> str:
    """Text that this module and any YAML 1.1 reader give back as the same data."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def _repeated_values(root: yaml.Node) -> int:
    """How many values the aliases add. Thirty lines of them can stand for a billion."""

    @cache
    def size(node: yaml.Node) -> int:
        if isinstance(node, yaml.MappingNode):
            return 1 + sum(size(key) + size(value) for key, value in node.value)
        return 1 + sum(map(size, node.value)) if isinstance(node, yaml.SequenceNode) else 1

    return size(root) - size.cache_info().currsize
