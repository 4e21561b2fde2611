"""For admins: adding a server, an API or a function."""

from toolbay.domain import names
from toolbay.domain.errors import BadRequest, ToolbayError
from toolbay.domain.keys import Caller
from toolbay.services.connectors import configure
from toolbay.web import wire
from toolbay.web.dashboard import destinations
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address, connector_path
from toolbay.web.dashboard.routing import Pages
from toolbay.web.management.connector_settings import ConnectorBody

pages = Pages()

_ADD = "/dashboard/add"


@pages.get(_ADD, needs=Caller.must_be_manager)
def show_new_connector(page: Page) -> Answer:
    return page.render("new_connector.html", kind=_asked_kind(page))


@pages.post(_ADD, needs=Caller.must_be_manager, form_of=show_new_connector)
def add_connector(page: Page) -> Answer:
    key, kind, content = page.field("connectionKey"), _asked_kind(page), destinations.read_file(page)
    names.check_key(key)
    if kind == "openapi" and (content is None) == (not page.field("documentUrl")):
        raise BadRequest("Give either the document's URL or its file.")
    given = page.texts("displayName", "category", "documentUrl") | page.checkboxes("resources", "prompts", "questions")
    given |= {"groups": page.lines("groups") or None, **destinations.destination_of(page, kind)}
    added = configure.create_connector(page.gateway, page.caller, key, wire.parse(ConnectorBody, given).settings())
    try:
        if content is not None:
            destinations.upload(page, key, kind, content)
    except ToolbayError:
        configure.delete_connector(page.gateway, page.caller, key)
        raise
    was_found_out = page.field("auth") == destinations.DETECT_AUTH
    return redirect(address(connector_path(key), done=f"added-{added.auth}" if was_found_out else "added"))


def _asked_kind(page: Page) -> str:
    kind = page.field("kind") or page.query().get("kind")
    return kind if kind in ("openapi", "lambda") else "remote"
