"""Having the operator's model write examples, for a few minutes in each job.

It has a queue and workers of its own, so a slow model delays nothing else. Each answer is stored as it comes. A failure
ends in a pause, never in a failed job, and the schedule takes the work up again.
"""

import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from toolbay.domain.errors import ToolbayError
from toolbay.domain.examples import ExampleProgress
from toolbay.domain.jobs import GenerateExamples
from toolbay.domain.publication import BuildRequest, Publication
from toolbay.domain.times import DAY
from toolbay.llm.chat import ANSWER_SECONDS, Chat, Throttled, Unusable
from toolbay.services import jobs
from toolbay.services.gateway import Gateway
from toolbay.services.indexing.example_backlog import Task, read_backlog, retry_at
from toolbay.services.indexing.example_prompt import ask_for_examples
from toolbay.storage import example_layout
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced, Write
from toolbay.storage.records import Stored

logger = logging.getLogger(__name__)

SLICE_SECONDS = 240  # each slice ends in one build
_FIRST_WAIT_SECONDS = 1
_LONGEST_WAIT_SECONDS = 20  # within a job; a longer one becomes a pause
_LEASE_SECONDS = ANSWER_SECONDS + _LONGEST_WAIT_SECONDS + 10
_FAILURES_BEFORE_A_PAUSE = 5
_FIRST_PAUSE_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 1800


def queue_if_due(gateway: Gateway, layout: Layout) -> None:
    if _due_work(gateway, layout):
        jobs.follow_up(gateway, GenerateExamples(layout.project_id))


def generate_examples(gateway: Gateway, job: GenerateExamples, chat: Chat) -> bool:
    """Say whether the job ended in a pause because the model keeps failing."""
    layout = Layout(job.project_id)
    if (due := _due_work(gateway, layout)) is None:
        return False
    publication, progress = due
    run = _Run(gateway, layout, chat, progress)
    with suppress(Raced):  # another worker has the lease
        run.work(publication)
    queue_if_due(gateway, layout)
    return run.is_paused_by_failures


def _is_switched_on(gateway: Gateway, layout: Layout) -> bool:
    project = gateway.records.value(layout.project) if gateway.settings.llm_model else None
    return project is not None and project.generate_examples


def _due_work(gateway: Gateway, layout: Layout) -> tuple[Publication, Stored[ExampleProgress]] | None:
    if not _is_switched_on(gateway, layout) or (publication := gateway.records.value(layout.publication)) is None:
        return None
    progress, now = gateway.records.get_or(example_layout.progress(layout.project_id), ExampleProgress()), time.time()
    next_run = progress.value.next_run(publication.roster, now)
    return (publication, progress) if next_run is not None and next_run <= now else None


class _Run:
    """One job's work. Each write renews its lease, and raises `Raced` if that has been lost."""

    def __init__(self, gateway: Gateway, layout: Layout, chat: Chat, progress: Stored[ExampleProgress]) -> None:
        self._gateway, self._layout, self._chat, self._stored = gateway, layout, chat, progress
        self._tasks: deque[Task] = deque()
        self._later: list[float] = []  # when each task that must wait is due
        self.is_paused_by_failures = False

    @property
    def _progress(self) -> ExampleProgress:
        return self._stored.value

    def work(self, publication: Publication) -> None:
        deadline = time.monotonic() + SLICE_SECONDS
        self._save(due_at=0)  # so that after a crash it is due as soon as the lease ends
        total, tasks = read_backlog(self._gateway, self._layout, publication)
        now = time.time()
        self._tasks += (task for task in tasks if task.due_at <= now)
        self._later += (task.due_at for task in tasks if task.due_at > now)
        self._save(tool_table=publication.roster, tools=total, done=total - len(tasks), paused_until=0, problem=None)
        while self._tasks and self._may_go_on() and self._count_request():
            self._ask(self._tasks.popleft())
            if time.monotonic() > deadline:
                break
        self._finish()

    def _may_go_on(self) -> bool:
        is_stopped = self._progress.paused_until or self._gateway.stopping.is_set()
        return not is_stopped and _is_switched_on(self._gateway, self._layout)

    def _count_request(self) -> bool:
        """Before it is sent, so that not even a crash lets one go uncounted. False if the day's are used up."""
        today, cap = int(time.time() // DAY), self._gateway.settings.llm_daily_requests
        used = self._progress.requests if self._progress.day == today else 0
        if used >= cap:
            problem = f"The {cap:,} requests that TOOLBAY_LLM_DAILY_REQUESTS allows in a day have been made."
            self._save(paused_until=(today + 1) * DAY, problem=problem)
            return False
        self._save(day=today, requests=used + 1)
        return True

    def _ask(self, task: Task) -> None:
        try:
            examples = ask_for_examples(self._chat, task.service, task.tool)
        except Throttled as error:
            self._tasks.appendleft(task)
            self._back_off(error, error.seconds)
        except ToolbayError as error:
            # The tool goes to the back, in case it is the cause.
            self._later.append(retry_at(failed := task.record(())))
            self._save(task.slot.put(failed), problem=str(error))
            if not isinstance(error, Unusable):
                self._back_off(error, None)
            elif not task.failures:  # the same tool's failing again says nothing about the model
                self._back_off(error, 0)
        else:
            done = self._progress.done + 1
            self._save(task.slot.put(task.record(examples)), done=done, failures=0, is_unindexed=True)

    def _back_off(self, error: ToolbayError, seconds: float | None) -> None:
        failures = self._progress.failures + 1
        self._save(failures=failures, problem=str(error))
        wait = seconds if seconds is not None else _FIRST_WAIT_SECONDS << min(failures - 1, _FAILURES_BEFORE_A_PAUSE)
        if failures < _FAILURES_BEFORE_A_PAUSE and wait <= _LONGEST_WAIT_SECONDS:
            self._gateway.stopping.wait(wait if self._tasks else 0)
            return
        doubled = _FIRST_PAUSE_SECONDS << max(0, failures - _FAILURES_BEFORE_A_PAUSE)
        pause = min(max(doubled, wait), _LONGEST_PAUSE_SECONDS)
        self._save(paused_until=time.time() + pause)
        self.is_paused_by_failures = True
        logger.warning("Examples for project %s wait for %d seconds. %s", self._layout.project_id, pause, error)

    def _finish(self) -> None:
        """Give up the lease, and have the index take in what was written."""
        progress = self._progress
        ending = {
            "leased_until": 0,
            "due_at": 0 if self._tasks else min(self._later, default=None),
            "problem": progress.problem if self._later or progress.paused_until else None,
        }
        if progress.is_unindexed:
            request, build = jobs.request_build(self._layout, BuildRequest())
            self._save(request, example_layout.revision(self._layout.project_id).add(), is_unindexed=False, **ending)
            jobs.follow_up(self._gateway, build)
        else:
            self._save(**ending)

    def _save(self, *writes: Write, **changes: Any) -> None:
        progress = replace(self._progress, **{"leased_until": time.time() + _LEASE_SECONDS, **changes})
        self._gateway.records.commit(put := self._stored.replace(progress), *writes)
        self._stored = replace(self._stored, value=progress, version=put.version)
