"""The first page: the project's connectors by category, and the built-in providers on offer."""

from itertools import groupby
from typing import Literal

from pydantic import Field

from toolbay.services.catalog.listing import Listed, listing_of
from toolbay.services.catalog.views import view_of
from toolbay.web.dashboard.page import HOME, Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.wire import Query

pages = Pages()

_PAGE_SIZE = 60
_SHOWN = {
    "connected": {"ready", "syncing", "stale"},
    "attention": {"stale", "error", "needs_sign_in"},
    "unconnected": {"needs_account", "available"},
}


class Filter(Query):
    query: str = ""
    category: str = ""
    show: Literal["connected", "attention", "unconnected"] | None = None
    offset: int = Field(0, ge=0)

    def admits(self, listed: Listed) -> bool:
        words = f"{listed.key} {listed.name} {listed.category} {listed.description}".casefold()
        return (
            self.category in ("", listed.category)
            and (self.show is None or listed.status in _SHOWN[self.show])
            and all(word in words for word in self.query.casefold().split())
        )


@pages.get("/", needs_key=False)
def show_root(page: Page) -> Answer:
    return redirect(HOME)


@pages.get(HOME)
def show_connectors(page: Page) -> Answer:
    asked, view = page.parse(Filter), view_of(page.gateway, page.caller)
    everything = sorted(listing_of(view), key=_place)
    found = list(filter(asked.admits, everything))
    added = [each for each in found if each.status != "available"]
    shown = added[asked.offset : asked.offset + _PAGE_SIZE]
    return page.render(
        "home.html",
        asked=asked,
        view=view,
        categories=list({each.category: each.category[:1].upper() + each.category[1:] for each in everything}.items()),
        groups=[(category, list(members)) for category, members in groupby(shown, lambda each: each.category)],
        total=len(added),
        size=_PAGE_SIZE,
        on_offer=[each for each in found if each.status == "available"],
    )


def _place(listed: Listed) -> tuple[bool, str, str, str]:
    return listed.category == "other", listed.category.casefold(), listed.category, listed.name.casefold()
