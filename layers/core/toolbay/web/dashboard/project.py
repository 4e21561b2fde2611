"""The project itself: its activity, its users and its settings."""

from toolbay.domain.keys import Caller
from toolbay.services import activity
from toolbay.services.identity import projects
from toolbay.services.people import users
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.templating import address
from toolbay.web.management.project import Leaver, ProjectBody
from toolbay.web.wire import Paging, parse

pages = Pages()

_USERS = "/dashboard/users"
_PROJECT = "/dashboard/project"
_PAGE_SIZE = 50


@pages.get("/dashboard/activity")
def show_activity(page: Page) -> Answer:
    found = activity.list_activity(page.gateway, page.caller, page.parse(Paging).cursor, _PAGE_SIZE)
    return page.render("activity.html", found=found)


@pages.get(_USERS, needs=Caller.must_be_admin)
def show_users(page: Page) -> Answer:
    found = users.list_users(page.gateway, page.caller, page.parse(Paging).cursor, _PAGE_SIZE)
    return page.render("users.html", found=found)


@pages.post(_USERS, needs=Caller.must_be_manager, form_of=show_users)
def delete_user(page: Page) -> Answer:
    users.delete_user(page.gateway, page.caller, page.parse(Leaver).user)
    return redirect(address(_USERS, done="deleted"))


@pages.get(_PROJECT, needs=Caller.must_be_admin)
def show_project(page: Page) -> Answer:
    return page.render("project.html", project=projects.get_project(page.gateway, page.caller))


@pages.post(_PROJECT, needs=Caller.must_be_manager, form_of=show_project)
def save_project(page: Page) -> Answer:
    flags = {name: name in page.form for name in ("public", "catalog")}
    body = parse(ProjectBody, {"name": page.field("name"), "returnOrigins": page.field("origins").split(), **flags})
    projects.update_project(page.gateway, page.caller, **body.model_dump())
    return redirect(address(_PROJECT, done="saved"))
