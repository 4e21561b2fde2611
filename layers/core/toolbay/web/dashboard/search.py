"""Tool search, with the ranking and the suggestions that an agent gets."""

from toolbay.services.search import tool_search
from toolbay.services.search.suggestions import suggest
from toolbay.services.search.tool_search import Search
from toolbay.web.dashboard.home import shared_names
from toolbay.web.dashboard.page import Answer, Page
from toolbay.web.dashboard.routing import Pages
from toolbay.web.search import SearchQuery

pages = Pages()

_PAGE_SIZE = 24


@pages.get("/dashboard/search")
def show_search(page: Page) -> Answer:
    gateway, caller, given = page.gateway, page.caller, page.parse(SearchQuery)
    asked = Search(given.query, given.namespace, _PAGE_SIZE, given.offset, ranking=tool_search.best_method(gateway))
    found = tool_search.search(gateway, caller, asked)
    names = shared_names(each.connector.display_name for each in found.view.shared.connectors.values())
    missing = suggest(gateway, found.view, asked)
    return page.render("search.html", asked=asked, found=found, missing=missing, shared_names=names)
