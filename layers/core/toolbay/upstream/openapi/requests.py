"""A call's arguments as an HTTP request, which stays on its operation's path and keeps the account's credential."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from toolbay.domain.excerpts import plain_or_quoted
from toolbay.domain.headers import is_sendable_name
from toolbay.domain.openapi.templates import BODY, PLACEHOLDER, Parameter, Place, Template, has_dot_segment
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import InvalidParams
from toolbay.upstream.net.http import USER_AGENT
from toolbay.upstream.openapi.bodies import request_content
from toolbay.upstream.openapi.styles import as_pairs, as_segment, percent_encoded

_URL_CHARACTERS = 60_000  # httpx2 refuses more than 65,536
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")

_Given = list[tuple[Parameter, Any]]


def build_request(template: Template, base: str, arguments: JsonObject, own: Mapping[str, str]) -> httpx2.Request:
    """`own` are the account's and the gateway's headers. Raises `InvalidParams`."""
    _check_names(template, arguments)
    defaults = {each["argument"]: each["default"] for each in template["parameters"] if "default" in each}
    arguments = defaults | {name: value for name, value in arguments.items() if value is not None}

    def given_in(place: Place) -> _Given:
        found = ((each, arguments.get(each["argument"])) for each in template["parameters"] if each["place"] == place)
        return [(each, value) for each, value in found if value is not None or place == "path"]

    body = template.get("body")
    content = request_content(body, arguments[BODY]) if body and arguments.get(BODY) is not None else {}
    headers = {"user-agent": USER_AGENT, "accept": template.get("accept", "*/*"), "accept-encoding": "gzip"}
    headers |= _headers(given_in("header")) | {name.lower(): value for name, value in own.items()}
    headers |= content.pop("headers", {}) | _cookies(given_in("cookie"), headers.get("cookie", ""))
    url = _url(base, template["path"], given_in("path"), given_in("query"))
    return httpx2.Request(template["method"], url, headers=httpx2.Headers(headers, encoding="utf-8"), **content)


def _check_names(template: Template, arguments: JsonObject) -> None:
    """An argument with no place in the request would be lost unseen, as when a body's field is given beside it."""
    known = [*(each["argument"] for each in template["parameters"]), *([BODY] if "body" in template else [])]
    if unknown := [name for name, value in arguments.items() if name not in known and value is not None]:
        takes = ", ".join(map(plain_or_quoted, known)) or "none"
        mend = " The request's own fields go inside body." if "body" in template else ""
        raise InvalidParams(f"The tool has no argument {plain_or_quoted(unknown[0])}. It takes: {takes}.{mend}")


def _url(base: str, declared: str, in_path: _Given, in_query: _Given) -> str:
    values = {each["name"]: _path_value(each, value) for each, value in in_path}
    pieces = PLACEHOLDER.split(declared)  # every second one is a placeholder's name
    filled = "".join(values[each] if at % 2 else quote(each, safe="/?&=:@$,;+!*'()%") for at, each in enumerate(pieces))
    path, _, fixed_query = filled.partition("?")
    if has_dot_segment(path):
        raise InvalidParams('A value in the path may not be "." or "..", or have either between slashes.')
    pairs = [pair for each, value in in_query for pair in as_pairs(each["name"], value, each, percent_encoded)]
    root = urlsplit(base)
    query = "&".join(filter(None, (root.query, fixed_query, *map("=".join, pairs))))
    url = root._replace(path=root.path.rstrip("/") + path, query=query, fragment="").geturl()
    if len(url) > _URL_CHARACTERS:
        raise InvalidParams(f"The arguments make a URL of more than {_URL_CHARACTERS:,} characters.")
    return url


def _path_value(parameter: Parameter, value: Any) -> str:
    """A slash is encoded too. Bare, or with no value at all, the path could be another operation's."""
    text = "" if value is None else as_segment(parameter["name"], value, parameter, percent_encoded)
    if not text:
        raise InvalidParams(f"{plain_or_quoted(parameter['argument'])} is part of the path, so it needs a value.")
    return text


def _headers(given: _Given) -> dict[str, str]:
    headers = {}
    for parameter, value in given:
        if not is_sendable_name(parameter["name"]):
            raise InvalidParams(f"{plain_or_quoted(parameter['argument'])} is a header that only the gateway sets.")
        if _CONTROL.search(text := as_segment(parameter["name"], value, parameter, str)):
            raise InvalidParams(
                f"{plain_or_quoted(parameter['argument'])} is sent as a header, so it must be one line."
            )
        headers[parameter["name"].lower()] = text.strip()
    return headers


def _cookies(given: _Given, own: str) -> dict[str, str]:
    taken = {pair.partition("=")[0].strip() for pair in own.split(";")}
    pairs = [pair for each, value in given for pair in as_pairs(each["name"], value, each, percent_encoded)]
    line = "; ".join(filter(None, (own, *(f"{name}={value}" for name, value in pairs if name not in taken))))
    return {"cookie": line} if line else {}
