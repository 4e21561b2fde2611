"""From a file to checked data, or to an error that names the place and the cause."""

import io
import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from toolbay.domain.errors import BadRequest
from toolbay.domain.excerpts import field_path
from toolbay.domain.unique_keys import refusing_repeats
from toolbay.domain.yaml_documents import parse_yaml

# Editors allow comments and trailing commas. A JSON5 parser would too, but it reads "C:\Users" as "C:Users".
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])")


class Shape(BaseModel):
    """A part of a file. Its fields are spelled in camelCase or snake_case, and unknown ones are ignored."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True, frozen=True)


_Shape = TypeVar("_Shape", bound=Shape)


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        return io.StringIO(data.decode(json.detect_encoding(data)), newline=None).read()
    except OSError as error:
        raise BadRequest(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadRequest(f"{path}, line {line}: the text is not UTF-8. Save the file as UTF-8.") from None


def read_env_file(path: Path) -> dict[str, str]:
    return without_none(dotenv_values(stream=io.StringIO(read_text(path))))


def read_document(path: Path, *, unique_keys: bool = False) -> Any:
    """Of a key that is given twice the last counts, as in other programs. With `unique_keys`, that is an error."""
    text = read_text(path)
    if not text.strip():
        raise BadRequest(f"{path} is empty.")
    if path.suffix.lower() in (".yaml", ".yml"):
        return parse_yaml(text, path, unique_keys=unique_keys)
    if path.suffix.lower() != ".toml":
        return parse_json(text, path, unique_keys=unique_keys)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadRequest(f"{path} is not valid TOML: {error}.") from None


def parse_json(text: str, path: Path, first_line: int = 1, *, unique_keys: bool = False) -> Any:
    try:
        plain = _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text))
        return json.loads(plain, object_pairs_hook=refusing_repeats(str(path)) if unique_keys else None)
    except json.JSONDecodeError as error:
        place = f"{path}, line {first_line + error.lineno - 1}, column {error.colno}"
        raise BadRequest(f"{place}: not valid JSON. {error.msg.removesuffix(' at')}.") from None
    except (RecursionError, ValueError):
        raise BadRequest(f"{path} holds a value that is too deeply nested or too long to read.") from None


def check(shape: type[_Shape], value: object) -> _Shape:
    """A null counts as left out. The message never quotes a value, which may be a secret."""
    if not isinstance(value, dict):
        raise BadRequest("It is not an object.")
    try:
        return shape.model_validate(without_none(value))
    except ValidationError as error:
        first = error.errors()[0]
        raise BadRequest(f"{field_path(first['loc'])}: {first['msg']}.") from None


def value_at(document: object, place: str) -> object:
    """The value at a place such as `mcp.servers`, or None."""
    for name in filter(None, place.split(".")):
        document = document.get(name) if isinstance(document, dict) else None
    return document


def without_none(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _blank(match: re.Match[str]) -> str:
    """Spaces in its place, so that an error's line and column are those of the file."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])
