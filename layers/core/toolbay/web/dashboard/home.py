"""The first page: the project's connectors by category, and the built-in providers on offer."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import Literal

from pydantic import Field

from toolbay.domain.ordering import sort_key
from toolbay.domain.views import View
from toolbay.services.catalog.listing import Listed, listing_of
from toolbay.services.catalog.views import view_of
from toolbay.web.dashboard.page import HOME, Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.subjects import ShownStatus, held_on, shown_status
from toolbay.web.wire import Query

pages = Pages()

_PAGE_SIZE = 60
_SHOWN = {
    "connected": {"ready", "syncing", "stale"},
    "attention": {"stale", "error", "needs_sign_in", "held"},
    "unconnected": {"needs_account", "available"},
}


class Filter(Query):
    query: str = ""
    category: str = ""
    show: Literal["connected", "attention", "unconnected"] | None = None
    offset: int = Field(0, ge=0)

    def admits(self, listed: Listed, shown: ShownStatus) -> bool:
        words = f"{listed.key} {listed.name} {listed.category} {listed.description}".casefold()
        return (
            self.category.strip().casefold() in ("", _category(listed))
            and (self.show is None or not _SHOWN[self.show].isdisjoint((listed.status, shown)))
            and all(word in words for word in self.query.casefold().split())
        )


@pages.get("/", needs_key=False)
def show_root(page: Page) -> Answer:
    return redirect(HOME)


@pages.get(HOME)
def show_connectors(page: Page) -> Answer:
    asked, view = page.parse(Filter), view_of(page.gateway, page.caller)
    everything = sorted(listing_of(view), key=_sort_key)
    statuses = {each.key: _status(page, view, each) for each in everything}
    found = [each for each in everything if asked.admits(each, statuses[each.key])]
    added = [each for each in found if each.status != "available"]
    shown = added[asked.offset : asked.offset + _PAGE_SIZE]
    categories = {_category(each): each.category[:1].upper() + each.category[1:] for each in everything}
    return page.render(
        "home.html",
        asked=asked,
        view=view,
        statuses=statuses,
        shared_names=shared_names(each.name for each in everything),
        categories=list(categories.items()),
        groups=[(categories[category], list(members)) for category, members in groupby(shown, _category)],
        total=len(added),
        size=_PAGE_SIZE,
        on_offer=[each for each in found if each.status == "available"],
        waits_for=" ".join(each.key for each in shown if statuses[each.key] == "syncing") or None,
    )


def shared_names(names: Iterable[str]) -> set[str]:
    """In lower case, those that several connectors have. A page tells them apart by their keys."""
    return {name for name, count in Counter(map(str.lower, names)).items() if count > 1}


def _status(page: Page, view: View, listed: Listed) -> ShownStatus:
    owner = view.connectors.get(listed.key)
    return shown_status(listed, owner, held_on(page, view, owner))


def _category(listed: Listed) -> str:
    return listed.category.strip().casefold()


def _sort_key(listed: Listed) -> tuple[object, ...]:
    return _category(listed) == "other", sort_key(_category(listed)), sort_key(listed.name)
