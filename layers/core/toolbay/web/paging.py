"""Pages that are as long as Lambda allows, as many clients read only the first."""

from collections.abc import Iterable
from typing import Annotated, TypeVar

from pydantic import Field

from toolbay.domain import limits
from toolbay.domain.errors import BadRequest
from toolbay.domain.results import encoded_size
from toolbay.storage.records import Page

T = TypeVar("T")

OffsetCursor = Annotated[str, Field(pattern=r"^[0-9]{1,9}$", description="The previous page's nextCursor.")]


def offset_of(cursor: str | None) -> int:
    if cursor and not (cursor.isdecimal() and len(cursor) < 10):
        raise BadRequest("cursor is not valid. Give the nextCursor of the previous page.")
    return int(cursor or 0)


def page_of(rest: Iterable[T], start: int) -> Page[T]:
    """`rest` has the entries from the offset `start` on."""
    found, size = list[T](), 0
    for entry in rest:
        if (size := size + encoded_size(entry)) > limits.ENCODED_ANSWER_BYTES:
            return Page(found, str(start + len(found)))
        found.append(entry)
    return Page(found, None)
