"""An API's OpenAPI or Swagger document, as the one server of its file."""

from pathlib import Path
from typing import Any

from toolbay.domain.connectors import Auth
from toolbay.domain.errors import BadRequest, PayloadTooLarge
from toolbay.domain.excerpts import shorten
from toolbay.domain.openapi.conversion import Conversion, convert
from toolbay.domain.openapi.documents import check_size, parse_document
from toolbay.domain.schemas.keywords import object_at
from toolbay_cli.files.entries import Api, Entry, Server, key_for
from toolbay_cli.terminal import count

_USUAL_NAMES = ("openapi", "swagger", "api", "spec", "schema", "api-docs")


def read_api(path: Path, url: str, auth: Auth | None) -> Entry:
    """It is converted here too, so that a dry run shows what is skipped, and a bad one leaves no connector behind."""
    document, found = read_api_document(path)
    title = shorten(str(object_at(document, "info").get("title") or path.stem), 200)
    name = title if path.name.lower().partition(".")[0] in _USUAL_NAMES else path.stem
    source = Api(url, document, auth, title, found.credential_hint, (*found.advice_on(url), *found.warnings))
    return Entry(key_for(name), key_for(name), Server(source, f"{count(len(found.tools), 'operation')} in the file"))


def read_api_document(path: Path) -> tuple[Any, Conversion]:
    try:
        check_size(path.stat().st_size)
        document = parse_document(path.read_bytes())
        return document, convert(document)
    except OSError as error:
        raise BadRequest(f"Cannot read {path}: {error.strerror}.") from None
    except (BadRequest, PayloadTooLarge) as error:
        raise BadRequest(f"{path}: {error}") from None
