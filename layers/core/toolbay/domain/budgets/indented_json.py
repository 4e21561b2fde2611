"""JSON laid out for a person to read."""

import json

from toolbay.domain import limits

_MOST_CHARACTERS = limits.MIB


def indented_json(value: object, *, sort_keys: bool = False) -> str | None:
    """None if it would be too long. Each line repeats its indent, so deep nesting can multiply a value's size."""
    pieces, characters = [], 0
    for piece in json.JSONEncoder(indent=2, sort_keys=sort_keys, ensure_ascii=False).iterencode(value):
        if (characters := characters + len(piece)) > _MOST_CHARACTERS:
            return None
        pieces.append(piece)
    return "".join(pieces)
