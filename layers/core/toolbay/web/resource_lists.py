"""Pages of resources, templates and prompts, for REST and MCP."""

from collections.abc import Iterable
from itertools import islice

from toolbay.domain import limits
from toolbay.domain.errors import BadRequest
from toolbay.domain.results import encoded_size
from toolbay.domain.tools import JsonObject
from toolbay.storage.records import Page


def page_of(entries: Iterable[JsonObject], cursor: str | None) -> Page[JsonObject]:
    """Many clients read only the first page, so a page is as long as Lambda allows."""
    if cursor and not (cursor.isdecimal() and len(cursor) < 10):
        raise BadRequest("cursor is not valid. Give the nextCursor of the previous page.")
    start, found, size = int(cursor or 0), list[JsonObject](), 0
    for entry in islice(entries, start, None):
        if (size := size + encoded_size(entry)) > limits.ENCODED_ANSWER_BYTES:
            return Page(found, str(start + len(found)))
        found.append(entry)
    return Page(found, None)
