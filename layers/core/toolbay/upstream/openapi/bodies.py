"""A call's `body` argument as the bytes of a request: JSON, a form, parts, or one file."""

import binascii
import json
import mimetypes
import secrets
from base64 import b64decode
from typing import Any, NamedTuple

from toolbay.domain.excerpts import plain_or_quoted
from toolbay.domain.openapi.templates import BODY, FORM, Body, Style, essence, is_json, is_multipart
from toolbay.upstream.errors import InvalidParams
from toolbay.upstream.openapi.styles import as_pairs, as_text, percent_encoded

_EXPLODED: Style = {"style": "form", "explode": True}
_AS_JSON: Style = {"style": "json", "explode": False}


class _File(NamedTuple):
    filename: str | None
    content: bytes
    media_type: str | None


def request_content(body: Body, value: Any) -> dict[str, Any]:
    """As arguments of `httpx2.Request`, with the content type among its `headers`."""
    media_type = body["mediaType"]
    if is_multipart(media_type):
        parts = [part for name, each in _fields(value) for part in _parts(body, name, each)]
        boundary = secrets.token_hex(16)
        content: dict[str, Any] = {"files": parts} if parts else {"content": f"--{boundary}--\r\n".encode()}
        return content | {"headers": {"content-type": f"{essence(media_type)}; boundary={boundary}"}}
    if is_json(media_type):
        data = json.dumps(value, ensure_ascii=False).encode()
    elif essence(media_type) == FORM:
        pairs = (pair for name, each in _fields(value) for pair in _form_field(body, name, each))
        data = "&".join(map("=".join, pairs)).encode()
    else:
        file = _file(BODY, value)
        data, media_type = file.content, file.media_type or media_type
    return {"content": data, "headers": {"content-type": media_type}}


def _fields(value: Any) -> list[tuple[str, Any]]:
    if not isinstance(value, dict):
        raise InvalidParams("body must be an object, as it is sent as a form.")
    return [(name, each) for name, each in value.items() if each is not None]


def _form_field(body: Body, name: str, value: Any) -> list[tuple[str, str]]:
    """With no style of its own, an object is JSON."""
    wants_json = isinstance(value, dict) or is_json(body.get("contentTypes", {}).get(name, ""))
    style = body.get("styles", {}).get(name) or (_AS_JSON if wants_json else _EXPLODED)
    return as_pairs(name, value, style, percent_encoded)


def _parts(body: Body, name: str, value: Any) -> list[tuple[str, _File]]:
    declared = body.get("contentTypes", {}).get(name, "")
    media_type = declared if _is_one_media_type(declared) else None
    items = value if isinstance(value, list) else [value]
    if name in body.get("files", ()):
        return [(name, _named(_file(f"{BODY}.{plain_or_quoted(name)}", each), name, media_type)) for each in items]
    if style := body.get("styles", {}).get(name):
        return [(key, _File(None, each.encode(), None)) for key, each in as_pairs(name, value, style, str)]
    return [
        (name, _File(None, as_text(each).encode(), media_type or _type_of(each)))
        for each in ([value] if is_json(declared) else items)
    ]


def _type_of(value: Any) -> str | None:
    return "application/json" if isinstance(value, dict | list) else None


def _named(file: _File, field: str, declared_type: str | None) -> _File:
    """Servers take a part with no filename for a plain field."""
    filename = file.filename or field
    media_type = file.media_type or declared_type or mimetypes.guess_type(filename)[0] or "application/octet-stream"
    return _File(filename, file.content, media_type)


def _file(argument: str, value: Any) -> _File:
    match value:
        case str():
            return _File(None, value.encode(), None)
        case {"text": str(text)} if not value.get("base64"):
            content = text.encode()
        case {"base64": str(encoded)} if not value.get("text"):
            content = _decoded(argument, encoded)
        case _:
            raise InvalidParams(f"{argument} must be a string, or an object with either text or base64.")
    media_type = str(value.get("mimeType") or "")
    if media_type and not _is_one_media_type(media_type):
        raise InvalidParams(f"{argument}.mimeType must be one media type, such as image/png.")
    return _File(str(value.get("filename") or ""), content, media_type)


def _decoded(argument: str, encoded: str) -> bytes:
    bare = "".join(encoded.split()).rstrip("=")
    try:
        return b64decode(bare + "=" * (-len(bare) % 4), altchars="-_", validate=True)
    except (binascii.Error, ValueError):
        raise InvalidParams(f"{argument}.base64 is not base64.") from None


def _is_one_media_type(text: str) -> bool:
    return "/" in text and text.isascii() and text.isprintable() and not {"*", ","} & set(text)
