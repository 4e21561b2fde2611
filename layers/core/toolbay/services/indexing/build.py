"""Building a project's index from its snapshots, and publishing it by one conditional write."""

import logging
import time
from dataclasses import replace

from toolbay.domain.errors import Unavailable
from toolbay.domain.jobs import BuildIndex, EmbedTools
from toolbay.domain.publication import Publication
from toolbay.domain.tool_table import TOOL_TABLE_FORMAT, ToolTable
from toolbay.search.build import build_index
from toolbay.search.index import INDEX_FORMAT
from toolbay.services import jobs
from toolbay.services.blobs import store_blobs
from toolbay.services.gateway import Gateway
from toolbay.services.indexing import quotas
from toolbay.services.indexing.plan import Plan, documents_of, load_snapshots, read_plan
from toolbay.storage.archive import Blob, index_blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced
from toolbay.storage.records import version_of

logger = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 30  # however fast changes come, an index is published this often
_ATTEMPTS = 10


def seconds_behind(gateway: Gateway, job: BuildIndex) -> float:
    """How long the change that queued a job has been missing from the index."""
    publication = gateway.records.value(Layout(job.project_id).publication)
    is_published = publication is not None and (job.inputs or 0) <= publication.inputs
    return 0 if is_published else max(0, time.time() - job.queued_at)


def build_if_last(gateway: Gateway, job: BuildIndex) -> None:
    """Each change queues a build. All but the last of a burst are skipped, so the burst costs one build."""
    layout = Layout(job.project_id)
    inputs_item, publication_item = gateway.backend.table.get([layout.inputs.address, layout.publication.address])
    inputs = version_of(inputs_item)
    if publication := publication_item and layout.publication.decode(publication_item).value:
        has_successor = job.inputs is not None and job.inputs < inputs
        if publication.inputs == inputs or (has_successor and time.time() < publication.at + _LONGEST_WAIT_SECONDS):
            return
    build(gateway, layout)


def build(gateway: Gateway, layout: Layout, *, even_if_same: bool = False) -> None:
    for _ in range(_ATTEMPTS):
        try:
            _build_once(gateway, layout, even_if_same=even_if_same)
        except Raced:
            continue
        if gateway.model:
            jobs.follow_up(gateway, EmbedTools(layout.project_id))
        return
    raise Unavailable("Other builders kept publishing first.")


def _build_once(gateway: Gateway, layout: Layout, *, even_if_same: bool) -> None:
    """The pointer is read before the data and moved only from where it was, so the index never goes backward."""
    published = gateway.records.get(layout.publication)
    inputs = gateway.records.count(layout.inputs)
    plan = read_plan(gateway, layout)
    if published and published.value.plan == plan.digest and not even_if_same:
        if published.value.inputs != inputs:
            caught_up = replace(published.value, inputs=inputs, at=time.time())
            gateway.records.commit(layout.publication_progress.put(caught_up, expect=published.version))
        return
    tool_table, index = _make_blobs(gateway, layout, plan, published.value if published else None)
    publication = Publication(inputs, plan.digest, tool_table.digest, index.digest, time.time())
    fence = store_blobs(gateway, layout, tool_table, index)
    gateway.records.commit(layout.publication.put(publication, expect=version_of(published)), fence)
    logger.info("Published an index of %d connectors for project %s.", len(plan.snapshots), layout.project_id)


def _make_blobs(gateway: Gateway, layout: Layout, plan: Plan, published: Publication | None) -> tuple[Blob, Blob]:
    snapshots = load_snapshots(gateway, layout.project_id, plan)
    if quotas.reject_snapshots(gateway, layout, plan, snapshots, published):
        raise Raced  # the plan has just changed
    sources = plan.sources(snapshots)
    index = build_index(documents_of(sources))
    return index_blob(ToolTable.of(sources).state, TOOL_TABLE_FORMAT), index_blob(index.state, INDEX_FORMAT)
