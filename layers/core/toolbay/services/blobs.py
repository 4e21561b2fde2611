"""Storing blobs so that the garbage collector cannot delete one that is coming into use."""

import time

from toolbay.domain.publication import Collection
from toolbay.services.gateway import Gateway
from toolbay.storage.archive import Blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Check, Raced

RESULT_SECONDS = 24 * 3600


def store_blobs(gateway: Gateway, layout: Layout, *blobs: Blob) -> Check:
    """Store the blobs, and return a condition to include in the write that first refers to them."""
    archive = gateway.archive(layout.project_id)
    collection = gateway.records.get_or(layout.collection, Collection())
    condemned = collection.value.condemned if time.time() < collection.value.condemned_until else ()
    if any(archive.name(blob.folder, blob.digest) in condemned for blob in blobs):
        raise Raced
    for blob in blobs:
        archive.put(blob)
    return collection.unchanged()


def results_folder(project_id: str) -> str:
    return f"results/{project_id}/"
