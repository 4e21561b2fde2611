"""For admins: what changed on a connector's server, as differences to approve."""

from toolbay.domain.keys import Caller
from toolbay.services.connectors import change_list, change_review
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address, connector_path
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.subjects import CONNECTOR, subject_of
from toolbay.web.management.changes import ChangesQuery
from toolbay.web.wire import Query, Word, parse

pages = Pages()

_CHANGES = f"{CONNECTOR}/changes"
_PAGE_SIZE = 20


class Approval(Query):
    tool_name: Word
    hash: Word


@pages.get(_CHANGES, needs=Caller.must_be_admin)
def show_changes(page: Page, key: str) -> Answer:
    subject, asked = subject_of(page, key), parse(ChangesQuery, page.query())
    found = change_list.list_changes(page.gateway, page.caller, key, asked.cursor, _PAGE_SIZE, only_held=asked.held)
    return page.render("changes.html", subject=subject, changes=found, only_held=asked.held)


@pages.post(_CHANGES, needs=Caller.must_be_manager, form_of=show_changes)
def approve_change(page: Page, key: str) -> Answer:
    seen = page.parse(Approval)
    change_review.approve(page.gateway, page.caller, key, seen.tool_name, seen.hash)
    only_held = parse(ChangesQuery, page.query()).held
    return redirect(address(connector_path(key, "changes"), held=only_held, done="approved"))
