"""Jinja, with everything escaped, and the files that its pages load."""

import json
import re
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from toolbay.domain.budgets.indented_json import indented_json
from toolbay.domain.ids import digest
from toolbay.domain.invisible import made_visible
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject
from toolbay.web.dashboard import wording
from toolbay.web.dashboard.paths import address, call_path, connector_path, tool_path

STATIC_TYPES = {"dashboard.css": "text/css", "dashboard.js": "text/javascript", "logo.svg": "image/svg+xml"}

_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+")
_SHOWN_CHARACTERS = 60_000  # a few of these, escaped at their worst, still fit Lambda's answer


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("toolbay.web.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals.update(
        address=address, static=_static_address, connector_path=connector_path, tool_path=tool_path, call_path=call_path
    )
    made.filters.update(
        moment=_moment,
        counted=_counted,
        pretty=_pretty,
        cut=_cut,
        visible=made_visible,
        blocks=_blocks,
        label=wording.label,
        outcome=wording.outcome,
        plainly=wording.plainly,
        for_people=wording.for_people,
    )
    return made


@cache
def static_file(name: str) -> str:
    return files("toolbay.web.dashboard").joinpath("static", name).read_text(encoding="utf-8")


@cache
def _static_address(name: str) -> str:
    """It changes with the file, so a browser may keep the file for ever."""
    return address(f"/dashboard/static/{name}", v=digest(static_file(name).encode())[:12])


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def _pretty(value: object) -> str:
    return indented_json(value) or json.dumps(value, ensure_ascii=False)


def _cut(text: str) -> str:
    rest = len(text) - _SHOWN_CHARACTERS
    return text if rest <= 0 else f"{text[:_SHOWN_CHARACTERS]}\n({_counted(rest, 'more character')} not shown)"


def _blocks(content: list[JsonObject]) -> tuple[str, list[str], list[JsonObject]]:
    """A result's text, the addresses of its pictures, and whatever else it has."""
    pictures, others = [], []
    for block in content:
        if _PICTURE.fullmatch(source := f"data:{block.get('mimeType')};base64,{block.get('data')}"):
            pictures.append(source)
        elif block.get("type") != "text":
            others.append(block)
    return ToolResult(content).text, pictures, others
