"""How a tool's arguments become an HTTP request. It is stored in the tool, so a call needs no document."""

import re
from typing import Any, Literal, NotRequired
from urllib.parse import unquote

from typing_extensions import TypedDict

Place = Literal["path", "query", "header", "cookie"]

BODY = "body"
FORM = "application/x-www-form-urlencoded"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class Style(TypedDict):
    style: str  # one of OpenAPI 3's, `tabDelimited` for Swagger's `tsv`, or `json`
    explode: bool


class Parameter(Style):
    argument: str
    name: str
    place: Place
    default: NotRequired[Any]  # of a required one, which a call may therefore leave out


class Body(TypedDict):
    mediaType: str
    styles: NotRequired[dict[str, Style]]  # of a form's fields
    contentTypes: NotRequired[dict[str, str]]  # of its parts
    files: NotRequired[list[str]]


class Template(TypedDict):
    method: str
    path: str
    parameters: list[Parameter]
    body: NotRequired[Body]
    accept: NotRequired[str]


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json")) or "x-amz-json" in media_type


def is_multipart(media_type: str) -> bool:
    return essence(media_type).startswith("multipart/")


def has_dot_segment(path: str) -> bool:
    """As any server on the way might read it: some decode a slash or a backslash first, or drop what follows a `;`."""
    return any(segment.partition(";")[0] in (".", "..") for segment in re.split(r"[/\\]", unquote(path)))
