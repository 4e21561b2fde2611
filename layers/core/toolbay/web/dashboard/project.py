"""The project's settings."""

from pydantic.alias_generators import to_camel

from toolbay.domain.keys import Caller
from toolbay.domain.projects import Project
from toolbay.services.connectors import examples
from toolbay.services.identity import projects
from toolbay.web.dashboard import edits
from toolbay.web.dashboard.edits import Edits
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address
from toolbay.web.dashboard.routing import Pages
from toolbay.web.management.project import ProjectBody
from toolbay.web.wire import parse

pages = Pages()

_PROJECT = "/dashboard/project"


@pages.get(_PROJECT, needs=Caller.must_be_admin)
def show_project(page: Page) -> Answer:
    project = projects.get_project(page.gateway, page.caller)
    progress, model = examples.report_progress(page.gateway, project), page.gateway.settings.llm_model
    seen = edits.seen(_as_in_the_forms(project))
    return page.render("project.html", project=project, progress=progress, model=model, seen=seen)


@pages.post(_PROJECT, needs=Caller.must_be_manager, form_of=show_project)
def save_project(page: Page) -> Answer:
    given = page.checkboxes("public", "catalog", "generateExamples") | {"name": page.field("name")}
    given |= {"returnOrigins": page.field("origins").split(), "resultCharacters": page.number("resultCharacters")}
    return _save(page, Edits.of(page, "project", given))


@pages.post(f"{_PROJECT}/limit", needs=Caller.must_be_manager, form_of=show_project)
def save_limit(page: Page) -> Answer:
    return _save(page, Edits.of(page, "limit", {"callsPerMinute": page.number("callsPerMinute")}))


def _as_in_the_forms(project: Project) -> dict[str, object]:
    return {to_camel(name): getattr(project, name) for name in ProjectBody.model_fields}


def _save(page: Page, made: Edits) -> Answer:
    if changes := parse(ProjectBody, made.changed).changes():
        projects.update_project(page.gateway, page.caller, lambda now: made.check(_as_in_the_forms(now)), **changes)
    return redirect(address(_PROJECT, done="saved"))
