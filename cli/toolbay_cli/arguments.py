"""A JSON object from the command line: NAME=VALUE pairs, the object itself, or `-` for the input."""

import sys
from collections.abc import Callable

from toolbay.domain.errors import BadRequest
from toolbay.domain.json_objects import json_object
from toolbay.domain.schemas.json_types import allowed_types, choices, read_json
from toolbay.domain.schemas.keywords import list_at, properties_of
from toolbay.domain.schemas.samples import SchemaReader
from toolbay.domain.tools import JsonObject


def read_arguments(words: list[str], find_schema: Callable[[], JsonObject]) -> JsonObject:
    """`find_schema` is asked only for pairs. By it, `zip=01234` and `title=2024` stay text where text is taken."""
    if words == ["-"] or (len(words) == 1 and words[0].lstrip().startswith("{")):
        # An empty input is a mistake: the command before the pipe may have failed.
        return json_object(
            (sys.stdin.buffer.read() or " ") if words == ["-"] else words[0], "The text of the arguments"
        )
    if not all("=" in word for word in words):
        raise BadRequest("Give the arguments as NAME=VALUE pairs, or as one JSON object.")
    schema = find_schema() if words else {}
    reader = SchemaReader(schema)
    parameters, pairs = properties_of(reader.plain(schema)), (word.split("=", 1) for word in words)
    return {name: text if _takes_text(reader, parameters.get(name)) else read_json(text) for name, text in pairs}


def _takes_text(reader: SchemaReader, part: object, depth: int = 0) -> bool:
    """Only if the schema says so. Where anything is allowed, `5` is a number."""
    schema = reader.plain(part, depth)
    if "type" in schema or choices(schema):
        return "string" in allowed_types(schema)
    return any(_takes_text(reader, each, depth + 1) for each in list_at(schema, "anyOf") + list_at(schema, "oneOf"))
