"""Which of a project's tools the model has yet to write examples for, and in which order."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from toolbay.domain.examples import GeneratedExamples, text_digest
from toolbay.domain.publication import Publication
from toolbay.domain.times import DAY
from toolbay.domain.tool_table import ConnectorTools
from toolbay.domain.tools import Tool
from toolbay.services.catalog import published
from toolbay.services.gateway import Gateway
from toolbay.services.indexing.plan import load_sources, read_plan
from toolbay.storage import example_layout
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Put
from toolbay.storage.records import Shelf, Slot

_FIRST_RETRY_SECONDS = 60
_OUTDATED_SECONDS = 7 * DAY  # a text that comes back within this time costs nothing
_REWRITES_A_DAY = 5  # so that a description that holds the time of day cannot use up the daily cap


@dataclass(frozen=True, slots=True)
class Task:
    """One tool's text that has no examples from the model."""

    slot: Slot[GeneratedExamples]
    service: str
    tool: Tool
    is_shared: bool
    has_others: bool  # an admin's, or those of an earlier text
    failures: int
    due_at: float

    def record(self, examples: tuple[str, ...]) -> GeneratedExamples:
        """With no examples, it records a failure."""
        failures = 0 if examples else self.failures + 1
        return GeneratedExamples(self.tool.name, self.is_shared, time.time(), examples, failures)


def retry_at(failed: GeneratedExamples) -> float:
    return min(failed.at, time.time()) + min(_FIRST_RETRY_SECONDS << failed.failures - 1, DAY)


def read_backlog(gateway: Gateway, layout: Layout, publication: Publication) -> tuple[int, list[Task]]:
    """Return the number of distinct texts, and those left to do. Examples of texts that are gone begin to expire."""
    project_id = layout.project_id
    plan = read_plan(gateway, layout, published.tool_table_or_empty(gateway, project_id, publication))
    shared = {(each.generation, each.snapshot) for each in plan.accounts if not each.is_personal}
    generated = example_layout.read_generated(gateway.records, project_id)
    sources = {source.connector.history_id: source for source in load_sources(gateway, project_id, plan)[0]}
    total, tasks, writes = 0, list[Task](), list[Put]()
    for history_id in sorted({*sources, *generated}):
        shelf, known = example_layout.generated(project_id, history_id), generated.get(history_id, {})
        source = sources.get(history_id)
        texts = _texts(source, shared) if source else {}
        total += len(texts)
        writes += _expiries(shelf, known, texts)
        tasks += _tasks(shelf, known, texts, source) if source else ()
    # A tool that is gone but still indexed may come back with no new index, and so with no run to end its expiry.
    versions = {version for source in sources.values() for version in source.tools}
    if all(plan.published.versions[row] in versions for row in range(len(plan.published))):
        gateway.backend.table.append(writes)
    return total, sorted(tasks, key=lambda task: (task.failures, task.has_others))


Texts = dict[str, tuple[Tool, bool]]  # by digest: a tool that has it, and whether a shared account lists that tool


def _texts(source: ConnectorTools, shared_snapshots: set[tuple[str, str]]) -> Texts:
    generation = source.connector.generation
    listed = (versions for digest, versions in source.snapshots.items() if (generation, digest) in shared_snapshots)
    shared = {version for versions in listed for version in versions}
    shared_last = sorted(source.distinct_tools(), key=lambda tool: tool.version in shared)
    return {text_digest(tool): (tool, tool.version in shared) for tool in shared_last}


def _expiries(shelf: Shelf[GeneratedExamples], known: example_layout.ByText, texts: Texts) -> Iterator[Put]:
    for digest, record in known.items():
        if (is_outdated := digest not in texts) != record.is_outdated:
            expires_at = time.time() + _OUTDATED_SECONDS if is_outdated else None
            yield shelf[digest].put(replace(record, is_outdated=is_outdated), expires_at=expires_at)


def _tasks(
    shelf: Shelf[GeneratedExamples], known: example_layout.ByText, texts: Texts, source: ConnectorTools
) -> Iterator[Task]:
    rewrites: dict[str, list[float]] = defaultdict(list)
    for digest, record in known.items():
        if digest not in texts and record.examples and 0 <= time.time() - record.at < DAY:
            rewrites[record.tool_name].append(record.at)
    for digest, (tool, is_shared) in texts.items():
        last, recent = known.get(digest), rewrites[tool.name]
        if last and last.examples:
            continue
        due_at = max(retry_at(last) if last else 0, min(recent) + DAY if len(recent) >= _REWRITES_A_DAY else 0)
        service, has_others = source.connector.display_name, tool.version in source.examples
        yield Task(shelf[digest], service, tool, is_shared, has_others, last.failures if last else 0, due_at)
