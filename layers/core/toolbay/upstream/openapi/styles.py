"""OpenAPI's ways to write a value in a path, a query, a header or a form. They come from RFC 6570."""

import json
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from toolbay.domain.openapi.templates import Style

Escape = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "tabDelimited": "\t", "pipeDelimited": "|"}


def percent_encoded(text: str) -> str:
    return quote(text, safe="")


def as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # JSON Schema counts 7.0 as an integer, and APIs do not
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_segment(name: str, value: Any, style: Style, escape: Escape) -> str:
    """For a path or a header."""
    kind = style["style"]
    if kind == "matrix":
        return "".join(f";{key}={each}" for key, each in as_pairs(name, value, style, escape))
    if not style["explode"] or kind == "json":
        return "." * (kind == "label") + _joined(value, kind, escape)
    if isinstance(value, dict):
        parts = [f"{escape(key)}={escape(as_text(each))}" for key, each in _members(value)]
    else:
        parts = _items(value, escape)
    return "".join(f".{each}" for each in parts) if kind == "label" else ",".join(parts)


def as_pairs(name: str, value: Any, style: Style, escape: Escape) -> list[tuple[str, str]]:
    """For a query, a cookie or a form. Both halves are escaped."""
    kind = style["style"]
    if kind == "deepObject":
        return [(escape(key), escape(each)) for key, each in _bracketed(name, value)]
    if not style["explode"] or kind == "json":
        return [] if value in ([], {}) and kind != "json" else [(escape(name), _joined(value, kind, escape))]
    if isinstance(value, dict):
        return [(escape(key), item) for key, each in _members(value) for item in _items(each, escape)]
    return [(escape(name), item) for item in _items(value, escape)]


def _joined(value: Any, kind: str, escape: Escape) -> str:
    """A comma between items stays bare, which tells it from one inside an item."""
    if kind == "json":
        return escape(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    flat = [part for member in _members(value) for part in member] if isinstance(value, dict) else value
    return (escape(_DELIMITERS[kind]) if kind in _DELIMITERS else ",").join(_items(flat, escape))


def _items(value: Any, escape: Escape) -> list[str]:
    return [escape(as_text(each)) for each in (value if isinstance(value, list) else [value]) if each is not None]


def _members(value: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(key, each) for key, each in value.items() if each is not None]


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """OpenAPI defines one level. Deeper ones, and arrays, go as Stripe, Rails and Express read them."""
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", each)
    elif value is not None:
        yield name, as_text(value)
