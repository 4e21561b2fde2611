"""Reads a posted form, with or without files."""

from email.parser import BytesParser
from email.policy import HTTP
from urllib.parse import parse_qsl

from toolbay.domain import limits
from toolbay.domain.errors import BadRequest, PayloadTooLarge
from toolbay.web.requests import HttpRequest

_MOST_PARTS = 100


def read_form(visit: HttpRequest) -> tuple[dict[str, str], dict[str, bytes]]:
    """The fields, and the files that were chosen."""
    content_type = visit.header("content-type") or ""
    if not content_type.startswith("multipart/form-data"):
        return dict(parse_qsl(visit.body().decode(errors="replace"), keep_blank_values=True)), {}
    try:
        body = visit.body()
    except PayloadTooLarge:
        raise PayloadTooLarge(
            f"A page can upload at most {limits.REQUEST_BYTES // limits.MIB} MiB, so nothing was done. "
            "Give a larger document by its URL, or with toolbay import."
        ) from None
    if body.lower().count(b"\ncontent-") > 2 * _MOST_PARTS:
        raise BadRequest(f"A form may have at most {_MOST_PARTS} fields.")
    message = BytesParser(policy=HTTP).parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    fields, files = {}, {}
    for part in message.iter_parts():
        name, data = str(part.get_param("name", header="content-disposition")), part.get_payload(decode=True)
        if isinstance(data, bytes) and part.get_filename() is None:
            fields[name] = data.decode(errors="replace")
        elif isinstance(data, bytes) and part.get_filename():
            files[name] = data
    return fields, files
