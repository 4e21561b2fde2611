"""Reading the records that all of a project's views share.

Thousands of small items are slow to read, so the builder also keeps a compressed copy for a large project. The copy is
named by its revision, and so is never read once it is out of date. It stays in the table, as it holds sealed secrets.
"""

import zlib
from base64 import b64decode, b64encode
from typing import NamedTuple

from toolbay.domain import limits
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout

_CONNECTORS_WORTH_PACKING = 100
_PART_CHARACTERS = limits.RECORD_BYTES - limits.KIB
_MOST_PARTS = 10  # a transaction holds 4 MB


class SharedRecords(NamedTuple):
    """Each as it is stored, with its format, so that the copy gives a release no record that it would refuse."""

    project: list[str]
    publication: list[str]
    embedding: list[str]
    connectors: list[str]
    accounts: list[str]


def read(gateway: Gateway, layout: Layout) -> SharedRecords:
    table = gateway.backend.table
    single = table.get([layout.project.address, layout.publication.address, layout.embedding.address])
    shelves = layout.connectors, layout.accounts(None)
    several = [table.query(each.partition, each.prefix, after=None, limit=None, backward=False) for each in shelves]
    return SharedRecords(
        *([item.data] if item else [] for item in single), *([item.data for item in items] for items in several)
    )


def read_copy(gateway: Gateway, layout: Layout, revision: int) -> SharedRecords | None:
    if not (parts := gateway.records.values(layout.packed_records(revision))):
        return None
    try:
        text = zlib.decompress(b64decode("".join(parts))).decode()
    except zlib.error:  # a query can see a transaction half done
        return None
    return SharedRecords(*(group.split("\n") if group else [] for group in text.split("\0")))  # JSON holds neither


def update_copy(gateway: Gateway, layout: Layout) -> None:
    records = gateway.records
    revision = records.count(layout.revision)
    current = layout.packed_records(revision)
    if records.scan(current, limit=1):
        return
    records.delete_all(records.scan(layout.packed_records()))
    if records.count(layout.connector_count) < _CONNECTORS_WORTH_PACKING:
        return
    text = b64encode(zlib.compress("\0".join(map("\n".join, read(gateway, layout))).encode())).decode()
    parts = [text[start : start + _PART_CHARACTERS] for start in range(0, len(text), _PART_CHARACTERS)]
    if len(parts) <= _MOST_PARTS and records.count(layout.revision) == revision:
        records.commit(*(current[str(number)].put(part) for number, part in enumerate(parts)))
