"""The project's settings."""

from toolbay.domain.keys import Caller
from toolbay.services.connectors import examples
from toolbay.services.identity import projects
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.templating import address
from toolbay.web.management.project import ProjectBody
from toolbay.web.wire import parse

pages = Pages()

_PROJECT = "/dashboard/project"


@pages.get(_PROJECT, needs=Caller.must_be_admin)
def show_project(page: Page) -> Answer:
    project = projects.get_project(page.gateway, page.caller)
    progress, model = examples.report_progress(page.gateway, project), page.gateway.settings.llm_model
    return page.render("project.html", project=project, progress=progress, model=model)


@pages.post(_PROJECT, needs=Caller.must_be_manager, form_of=show_project)
def save_project(page: Page) -> Answer:
    flags = {name: name in page.form for name in ("public", "catalog", "generateExamples")}
    fields = {
        "name": page.field("name"),
        "returnOrigins": page.field("origins").split(),
        "resultCharacters": page.number("resultCharacters"),
    }
    body = parse(ProjectBody, fields | flags)
    projects.update_project(page.gateway, page.caller, **body.changes())
    return redirect(address(_PROJECT, done="saved"))


@pages.post(f"{_PROJECT}/limit", needs=Caller.must_be_manager, form_of=show_project)
def save_limit(page: Page) -> Answer:
    """It has a form of its own, so that saving other settings from an older page never lifts it."""
    body = parse(ProjectBody, {"callsPerMinute": page.number("callsPerMinute")})
    projects.update_project(page.gateway, page.caller, **body.changes())
    return redirect(address(_PROJECT, done="saved"))
