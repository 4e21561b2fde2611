"""A stranger's words as part of one line, where they cannot pass for the gateway's own layout."""

import json
import re
from collections.abc import Sequence

CUT = "…"

_PLAIN_NAME = re.compile(r"[\w$@./-]+")


def shorten(text: str, length: int) -> str:
    """One printable line, as a server's words may hold control characters or half of a surrogate pair."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text[: 4 * length]).split())
    return line if len(line) <= length and len(text) <= 4 * length else line[: length - 1] + CUT


def literal(value: object, characters: int = 100) -> str:
    written = json.dumps(value, ensure_ascii=False)
    if not written.isprintable():
        written = json.dumps(value)
    return written if len(written) <= characters else written[: characters - 1] + CUT


def plain_or_quoted(name: str, characters: int = 100) -> str:
    return name if len(name) <= characters and _PLAIN_NAME.fullmatch(name) else literal(name, characters)


def field_path(steps: Sequence[str | int]) -> str:
    """A place in a document, such as `rules[0].tools`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in steps).removeprefix(".")
