"""A JSON object from the command line: NAME=VALUE pairs, the object itself, or `-` for the input."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from toolbay.domain.errors import BadRequest


def read_arguments(words: list[str], find_parameters: Callable[[], Mapping[str, Any]]) -> dict[str, Any]:
    """`find_parameters` gives the schema of each name, and is asked only for pairs."""
    if words == ["-"] or (len(words) == 1 and words[0].lstrip().startswith("{")):
        try:
            arguments = json.loads(sys.stdin.buffer.read() if words == ["-"] else words[0])
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"The arguments are not valid JSON: {error}.") from None
        if not isinstance(arguments, dict):
            raise BadRequest("The arguments must be a JSON object.")
        return arguments
    if not all("=" in word for word in words):
        raise BadRequest("Give the arguments as NAME=VALUE pairs, or as one JSON object.")
    parameters = find_parameters() if words else {}
    pairs = (word.split("=", 1) for word in words)
    return {parameter: _value(text, parameters.get(parameter)) for parameter, text in pairs}


def _value(text: str, schema: object) -> object:
    """`zip=01234` and `title=2024` stay text where the tool takes text."""
    if not _takes_text(schema):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _takes_text(schema: object) -> bool:
    match schema:
        case {"type": "string"}:
            return True
        case {"type": list(choices)} | {"anyOf": list(choices)} | {"oneOf": list(choices)}:
            return any(choice == "string" or _takes_text(choice) for choice in choices)
    return False
