"""Embedding the published index's tools, for up to a minute in each job."""

import time
from contextlib import suppress

from toolbay.domain.jobs import EmbedTools
from toolbay.domain.publication import Embedding
from toolbay.search.vectors import VECTORS_FORMAT, Encoder, Vectors, embed
from toolbay.services import jobs
from toolbay.services.blobs import store_blobs
from toolbay.services.gateway import Gateway
from toolbay.services.indexing.plan import documents_of, load_snapshots, read_plan
from toolbay.storage.archive import Damaged, index_blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced
from toolbay.storage.records import retry_races

SLICE_SECONDS = 60
_LEASE_SECONDS = 2 * SLICE_SECONDS


def embed_tools(gateway: Gateway, job: EmbedTools) -> None:
    layout = Layout(job.project_id)
    if (encoder := gateway.encoder()) is None or _is_done(gateway, layout, encoder):
        return
    lease = layout.embedding_lease.create(time.time(), expires_at=time.time() + _LEASE_SECONDS)
    try:
        gateway.records.commit(lease)
    except Raced:
        return  # the worker that holds the lease checks again when it has finished
    try:
        worked = _embed_a_slice(gateway, layout, encoder)
    finally:
        gateway.records.commit(layout.embedding_lease.delete())
    if worked and not _is_done(gateway, layout, encoder):
        jobs.send(gateway, [job])


def _is_done(gateway: Gateway, layout: Layout, encoder: Encoder) -> bool:
    publication, last = gateway.records.value(layout.publication), gateway.records.value(layout.embedding)
    if publication is None:
        return True
    return last is not None and last.complete and (last.index, last.model) == (publication.index, encoder.identity)


def _embed_a_slice(gateway: Gateway, layout: Layout, encoder: Encoder) -> bool:
    """False if the index is about to be replaced. The build that does so queues this job again."""
    deadline = time.monotonic() + SLICE_SECONDS
    publication, plan = gateway.records.value(layout.publication), read_plan(gateway, layout)
    if publication is None or publication.plan != plan.digest:
        return False
    snapshots = load_snapshots(gateway, layout.project_id, plan)
    if not all(account.snapshots[0] in snapshots for account in plan.accounts):
        return False
    documents = documents_of(plan.sources(snapshots))
    earlier = _earlier_vectors(gateway, layout)
    vectors = embed(documents, encoder, earlier, lambda: time.monotonic() < deadline and not gateway.stopping.is_set())
    _publish(gateway, layout, publication.index, vectors)
    return True


def _earlier_vectors(gateway: Gateway, layout: Layout) -> Vectors | None:
    with suppress(Damaged):
        if last := gateway.records.value(layout.embedding):
            return Vectors(gateway.archive(layout.project_id).index_state(last.vectors, VECTORS_FORMAT)[0])
    return None


@retry_races
def _publish(gateway: Gateway, layout: Layout, index: str, vectors: Vectors) -> None:
    blob = index_blob(vectors.state, VECTORS_FORMAT)
    record = layout.embedding.put(Embedding(index, vectors.model, blob.digest, vectors.complete))
    gateway.records.commit(record, store_blobs(gateway, layout, blob))
