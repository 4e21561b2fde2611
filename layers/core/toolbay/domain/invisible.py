"""Showing a person exactly what they approve, with the characters that a font does not draw."""

import json
import re

from toolbay.domain.budgets.indented_json import indented_json

_BEYOND_ASCII = re.compile(r"[^\n -~]")
# What `isprintable` lets through and a font does not draw: Unicode's default-ignorable code points, then blank symbols.
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef"
    r"\u2800\ufffc\U00013441\U00013442\U00016fe4\U0001d159]"
)


def made_visible(text: str) -> str:
    """Zero-width characters, tags, variation selectors and marks that reorder a line become JSON's escapes."""
    invisible = (each for each in set(_BEYOND_ASCII.findall(text)) if not each.isprintable() or _BLANK.match(each))
    return text.translate({ord(each): json.dumps(each)[1:-1] for each in invisible})


def visible_json(value: object) -> str:
    """Indented, unless that would make it very long."""
    return made_visible(indented_json(value) or json.dumps(value, ensure_ascii=False))
