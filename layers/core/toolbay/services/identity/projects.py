"""Making a project, and its settings."""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypedDict, Unpack

from toolbay.domain import setting_changes
from toolbay.domain.errors import BadRequest, NotFound
from toolbay.domain.jobs import RepairIndex
from toolbay.domain.keys import Caller, Token
from toolbay.domain.projects import Project
from toolbay.domain.site import origin_of
from toolbay.services import activity, jobs
from toolbay.services.gateway import Gateway
from toolbay.services.identity.keys import mint
from toolbay.storage import example_layout
from toolbay.storage.layout import PROJECT_IDS, Layout
from toolbay.storage.ports import Write
from toolbay.storage.records import Records, Stored, retry_races

FIRST_USER = "admin"


class ProjectChanges(TypedDict, total=False):
    name: str
    public: bool
    catalog: bool
    return_origins: tuple[str, ...]
    result_characters: int
    generate_examples: bool
    calls_per_minute: int | None


def create_project(records: Records, name: str) -> Token:
    """Create a project and return its first admin key. There is no caller, as no key may make a project."""
    if not 0 < len(name.strip()) <= 200 or not name.isprintable():
        raise BadRequest("A project's name must be one line of 1 to 200 characters.")
    project = Project(str(uuid.uuid4()), name.strip())
    admin = mint(project.id, FIRST_USER, "admin", name="First admin key", makes_keys=True)
    records.commit(
        Layout(project.id).reconciled_at.put(time.time()),
        PROJECT_IDS[project.id].create(project.id),
        Layout(project.id).project.create(project),
        *admin.writes,
    )
    return admin.token


def get_project(gateway: Gateway, caller: Caller) -> Project:
    caller.must_be_admin()
    return stored_project(gateway, caller.project_id).value


def is_indexing(gateway: Gateway, project_id: str) -> bool:
    """Whether a change has been made that the index has not taken in yet."""
    return bool(gateway.records.scan(Layout(project_id).build_requests, limit=1))


@retry_races
def update_project(
    gateway: Gateway, caller: Caller, check: Callable[[Project], None] | None = None, **changes: Unpack[ProjectChanges]
) -> Project:
    """`check` sees the very record that is replaced, and may refuse."""
    caller.must_be_manager()
    stored = stored_project(gateway, caller.project_id)
    if check:
        check(stored.value)
    project = changed_project(gateway, stored.value, **changes)
    logged = activity.entry(
        caller,
        "project.update",
        subject=", ".join(sorted(changes)),
        changes=setting_changes.of_project(stored.value, project),
    )
    starts_examples = project.generate_examples and not stored.value.generate_examples
    gateway.records.commit(
        stored.replace(project), *logged, *(_start_examples(gateway, project) if starts_examples else ())
    )
    if starts_examples:
        jobs.follow_up(gateway, RepairIndex(project.id))  # which queues the model's work
    return project


def changed_project(gateway: Gateway, before: Project, **changes: Unpack[ProjectChanges]) -> Project:
    """The project with these changes. Raises `BadRequest` if they are not allowed."""
    project = replace(before, **changes)
    if project.generate_examples and not (before.generate_examples or gateway.settings.llm_model):
        raise BadRequest(
            "generateExamples needs a language model, and this gateway has none. "
            "Its operator sets TOOLBAY_LLM_MODEL, or on AWS the parameter LlmModel."
        )
    return replace(project, return_origins=_origins(project.return_origins))


def stored_project(gateway: Gateway, project_id: str) -> Stored[Project]:
    if (project := gateway.records.get(Layout(project_id).project)) is None:
        raise NotFound("There is no project with that id.")
    return project


def count_restricted_record(gateway: Gateway, project_id: str, *, before: bool, after: bool) -> list[Write]:
    """Writes that go with a change in whether a connector or a user is restricted.

    The project's record says whether any is, which gives it a format that the first release refuses.
    """
    if before == after:
        return []
    counter, change = Layout(project_id).restricted_records, 1 if after else -1
    count = gateway.records.count(counter)
    if count and count + change:
        return [counter.add(change, expect=count)]
    stored = stored_project(gateway, project_id)
    return [counter.add(change, expect=count), stored.replace(replace(stored.value, has_restricted_records=after))]


def _start_examples(gateway: Gateway, project: Project) -> list[Write]:
    """This ends a pause, so that an admin can have the model tried again at once. The day's count stays."""
    progress = gateway.records.get(example_layout.progress(project.id))
    if progress is None or not progress.value.paused_until:
        return []
    return [progress.replace(replace(progress.value, paused_until=0, failures=0))]


def _origins(given: Sequence[str]) -> tuple[str, ...]:
    origins = []
    for position, text in enumerate(given):
        origin = origin_of(text)
        if origin is None or any(sign in text.partition("://")[2].removesuffix("/") for sign in "/?#*"):
            raise BadRequest(
                f"returnOrigins[{position}] must be an origin with no path, as in https://app.example.com.",
                for_people=f"Return origin {position + 1} must be a scheme and a host alone, as in https://app.example.com.",
            )
        origins.append(origin)
    return tuple(dict.fromkeys(origins))
