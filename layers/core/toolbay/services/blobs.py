"""Storing blobs so that the garbage collector cannot delete one that is coming into use."""

import time

from toolbay.domain.ids import new_id, short_hash
from toolbay.domain.publication import Collection
from toolbay.domain.times import DAY
from toolbay.services.gateway import Gateway
from toolbay.storage.archive import Blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Delete, Raced

RESULT_SECONDS = DAY
CONDEMNED_SECONDS = 120
_PIN_SECONDS = 15 * 60


def store_blobs(gateway: Gateway, layout: Layout, *blobs: Blob) -> Delete:
    """Store the blobs, and return a write to include in the commit that first refers to them.

    A writer pins its blobs and then reads what is condemned. The collector condemns and then reads the pins. So one
    always sees the other, and no record is shared between writers.
    """
    archive, now = gateway.archive(layout.project_id), time.time()
    names, slot = [archive.name(blob.folder, blob.digest) for blob in blobs], layout.pins[new_id()]
    gateway.backend.table.append([pin := slot.put(names, expires_at=now + _PIN_SECONDS)])
    collection = gateway.records.get_or(layout.collection, Collection()).value
    if is_deleting(collection) and any(short_name(name) in collection.condemned for name in names):
        raise Raced
    for blob in blobs:
        archive.put(blob)
    return slot.delete(expect=pin.version)


def is_deleting(collection: Collection) -> bool:
    return 0 < collection.condemned_until - time.time() <= 2 * CONDEMNED_SECONDS  # a later end came from a wrong clock


def short_name(name: str) -> str:
    """So that many thousands fit in one record. Two blobs that share one only affect when the other is deleted."""
    return short_hash(name, 8)


def results_folder(project_id: str) -> str:
    return f"results/{project_id}/"
