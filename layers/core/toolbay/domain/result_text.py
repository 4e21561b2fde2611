"""A tool's result as a model reads it: one text to page through or search, and its JSON if it is that."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from pydantic_core import from_json, to_json

from toolbay.domain.budgets.answer_budget import memory_to_parse
from toolbay.domain.excerpts import CUT, literal
from toolbay.domain.limits import MIB
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject

_PARSING_BYTES = 200 * MIB  # beside the result itself
_OUTLINE_DEPTH = 4
_OUTLINE_FIELDS = 30
_LONG_STRING = 200


@dataclass(frozen=True, slots=True)
class ResultText:
    text: str  # of its blocks, then its structured content, unless that only repeats them
    data: dict[str, Any] | list[Any] | None

    @classmethod
    def of(cls, result: ToolResult) -> Self:
        text = "\n".join(_text_of(block) for block in result.content if not is_media(block))
        structured, parsed = result.structured, _parse(text)
        # Server frameworks wrap whatever a tool returns in an object with one field.
        wrapped = next(iter(structured.values())) if isinstance(structured, dict) and len(structured) == 1 else None
        if structured is None or wrapped == text:
            return cls(text, parsed)
        if parsed is None or parsed not in (structured, wrapped):
            text = "\n".join(filter(None, (text, _json(_without_repeated_body(structured, text, parsed)))))
        return cls(text, structured if isinstance(structured, dict | list) else parsed)

    def outline(self, characters: int) -> str:
        """The shape of its JSON, as deep as fits. An array shows its length and its first item."""
        outlines = (_outline(self.data, depth) for depth in range(_OUTLINE_DEPTH, 0, -1))
        return next((each for each in outlines if len(each) <= characters), _outline(self.data, 1)[:characters] + CUT)

    def find(self, wanted: str, most: int) -> list[int]:
        """The offsets of the first matches, in any letter case."""
        return [match.start() for match in islice(re.finditer(re.escape(wanted), self.text, re.IGNORECASE), most)]


def characters_of(result: ToolResult) -> int:
    blocks = sum(len(_text_of(block)) for block in result.content if not is_media(block))
    return blocks + (0 if result.structured is None else len(_json(result.structured)))


def is_media(block: JsonObject) -> bool:
    """Whether a model is given it as a picture or a sound, and not as characters."""
    resource = block.get("resource")
    if isinstance(resource, dict) and "blob" in resource:
        return str(resource.get("mimeType")).startswith(("image/", "audio/"))
    return block.get("type") in ("image", "audio")


def _without_repeated_body(structured: Any, text: str, parsed: object) -> Any:
    """An API's answer is both the text and the `body` beside its status and headers."""
    if isinstance(structured, dict) and structured.get("body") and structured["body"] in (text, parsed):
        return {name: value for name, value in structured.items() if name != "body"}
    return structured


def _text_of(block: JsonObject) -> str:
    match block:
        case {"type": "text", "text": str(text)} | {"type": "resource", "resource": {"text": str(text)}}:
            return text
    return _json(block)


def _json(value: object) -> str:
    return to_json(value).decode()


def _parse(text: str) -> dict[str, Any] | list[Any] | None:
    if re.match(r"\s*[\[{]", text) and memory_to_parse(data := text.encode(errors="replace")) <= _PARSING_BYTES:
        with suppress(ValueError):
            parsed: dict[str, Any] | list[Any] = from_json(data, allow_inf_nan=False)
            return parsed
    return None


def _outline(value: Any, depth: int) -> str:
    match value:
        case dict() if value and depth:
            shown = islice(value.items(), _OUTLINE_FIELDS)
            fields = [
                f"{key if key.isidentifier() else literal(key)}: {_outline(each, depth - 1)}" for key, each in shown
            ]
            more = [f"{CUT}{len(value) - len(fields):,} more"] if len(value) > len(fields) else []
            return f"{{{', '.join(fields + more)}}}"
        case dict():
            return f"{{{CUT}}}" if value else "{}"
        case list():
            return f"[{len(value):,} of {_outline(value[0], depth)}]" if value else "[]"
        case str():
            return f"string of {len(value):,} characters" if len(value) > _LONG_STRING else "string"
        case bool():
            return "boolean"
    return "null" if value is None else "number"
