"""Building a project's index from its snapshots, and publishing it by one conditional write."""

import logging
import time
from contextlib import suppress
from dataclasses import replace

from toolbay.domain.errors import Unavailable
from toolbay.domain.ids import first_id_at, new_id
from toolbay.domain.jobs import BuildIndex, EmbedTools
from toolbay.domain.publication import BuildRequest, Publication
from toolbay.domain.tool_table import TOOL_TABLE_FORMAT, ConnectorTools, ToolTable
from toolbay.search.build import build_index
from toolbay.search.index import INDEX_FORMAT
from toolbay.services import jobs
from toolbay.services.blobs import store_blobs
from toolbay.services.catalog import published, shared_records
from toolbay.services.gateway import Gateway
from toolbay.services.indexing import generate, quotas
from toolbay.services.indexing.plan import Plan, documents_digest, documents_of, load_sources, read_plan
from toolbay.services.refresh import save
from toolbay.storage.archive import index_blob
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Check, Raced, Write
from toolbay.storage.records import version_of

logger = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 30  # however fast changes come, an index is published this often
_ATTEMPTS = 10
_RUNNING_SECONDS = 15 * 60


def seconds_behind(gateway: Gateway, job: BuildIndex) -> float:
    """How long the change that queued a job has been missing from the index."""
    is_waiting = job.request_id and gateway.records.get(Layout(job.project_id).build_requests[job.request_id])
    return max(0, time.time() - job.queued_at) if is_waiting else 0


def build_if_last(gateway: Gateway, job: BuildIndex) -> None:
    """Each change queues a build. All but the last of a burst are skipped, so the burst costs one build."""
    layout, records = Layout(job.project_id), gateway.records
    if job.request_id is not None:
        if records.get(layout.build_requests[job.request_id]) is None:
            return
        publication = records.value(layout.publication)
        is_recent = publication and abs(time.time() - publication.at) < _LONGEST_WAIT_SECONDS
        after = max(job.request_id, first_id_at(0))  # past the tentative requests, whose builds may never be queued
        if is_recent and records.scan(layout.build_requests, after=after, limit=1):
            return
    build(gateway, layout)


def build(gateway: Gateway, layout: Layout, *, even_if_same: bool = False) -> None:
    for _ in range(_ATTEMPTS):
        running = layout.running_builds[new_id()]
        gateway.backend.table.append([mark := running.put(time.time(), expires_at=time.time() + _RUNNING_SECONDS)])
        try:
            _build_once(gateway, layout, Check(running.address, mark.version), even_if_same=even_if_same)
        except Raced:
            continue
        finally:
            gateway.records.commit(running.delete())
        _queue_what_follows(gateway, layout)
        shared_records.update_copy(gateway, layout)
        return
    raise Unavailable("Other builders kept publishing first.")


def _build_once(gateway: Gateway, layout: Layout, still_running: Check, *, even_if_same: bool) -> None:
    """The pointer is read before the data and moved only from where it was, so the index never goes backward."""
    records = gateway.records
    stored = records.get(layout.publication)
    earlier = stored.value if stored else None
    requests = records.scan(layout.build_requests)
    plan = read_plan(gateway, layout, published.tool_table_or_empty(gateway, layout.project_id, earlier))
    if earlier and earlier.plan == plan.digest and not even_if_same:
        records.commit(layout.publication_progress.put(replace(earlier, at=time.time()), expect=version_of(stored)))
    elif earlier or plan.connectors:
        sources, lost = load_sources(gateway, layout.project_id, plan)
        if quotas.reject_snapshots(gateway, layout, plan, sources, lost):
            raise Raced  # the plan has just changed
        publication, pin = _store_index(gateway, layout, plan, sources, earlier, reuse=not even_if_same)
        _update_latest(gateway, layout, plan, sources, [each.value for each in requests])
        records.commit(layout.publication.put(publication, expect=version_of(stored)), pin, still_running)
        logger.info("Published an index of %d connectors for project %s.", len(sources), layout.project_id)
    records.delete_all(requests)


def _store_index(
    gateway: Gateway,
    layout: Layout,
    plan: Plan,
    sources: list[ConnectorTools],
    earlier: Publication | None,
    *,
    reuse: bool,
) -> tuple[Publication, Write]:
    """The postings are built only if the distinct tools or their examples have changed."""
    documents = documents_digest(sources)
    blobs = [index_blob(ToolTable.of(sources).state, TOOL_TABLE_FORMAT)]
    if reuse and earlier and earlier.documents == documents:
        index = earlier.index
    else:
        blobs.append(index_blob(build_index(documents_of(sources)).state, INDEX_FORMAT))
        index = blobs[1].digest
    publication = Publication(
        earlier.inputs if earlier else 0, plan.digest, blobs[0].digest, index, time.time(), documents
    )
    return publication, store_blobs(gateway, layout, *blobs)


def _update_latest(
    gateway: Gateway, layout: Layout, plan: Plan, sources: list[ConnectorTools], requests: list[BuildRequest]
) -> None:
    """Keep each connector's latest snapshot among the indexed ones. Users' own refreshes leave this to the build."""
    newest = {request.generation: request.snapshot for request in requests}
    for stored, source in zip(plan.connectors, sources, strict=True):
        connector, indexed = stored.value, source.snapshots
        choices = (
            newest.get(connector.generation),
            connector.latest_snapshot,
            max(indexed, key=lambda each: len(indexed[each])),
        )
        latest = next(each for each in choices if each is not None and each in indexed)
        if latest != connector.latest_snapshot:
            with suppress(Raced):  # it has been changed since, and the next build looks again
                gateway.records.commit(*save.with_latest(layout, stored, connector, latest, len(indexed[latest])))


def _queue_what_follows(gateway: Gateway, layout: Layout) -> None:
    """A request that came in during the build may have been skipped in favour of one that this build has met."""
    waiting = gateway.records.scan(layout.build_requests, limit=1, backward=True)
    builds = [BuildIndex(layout.project_id, layout.build_requests.name_of(each)) for each in waiting]
    jobs.follow_up(gateway, *builds, *([EmbedTools(layout.project_id)] if gateway.model else []))
    generate.queue_if_due(gateway, layout)
