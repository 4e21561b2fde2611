"""Suggestions: connectors that fit the query, and that the caller cannot use yet."""

from toolbay.domain.views import View
from toolbay.search.fitting import Service, fitting
from toolbay.services.catalog.listing import Listed, listing_of, own_listing
from toolbay.services.gateway import Gateway
from toolbay.services.search.tool_search import Search

_MOST = 3
_SERVICE_BYTES = 4000


def suggest(gateway: Gateway, view: View, asked: Search) -> list[Listed]:
    query = f"{asked.namespace} {asked.query}".strip()
    owners = view.in_namespace(asked.namespace.strip().lower()) if asked.namespace.strip() else []
    if view.access.is_stranger or not query or any(each.rows for each in owners):  # they asked within what they have
        return []
    place = "suggestions", view.project.id, view.access
    lacking, connected = gateway.cache.get(place, view.shared, lambda: _services(view.shared))
    own = own_listing(view)
    solved = {key for key, listed in own.items() if listed.is_connected and key in lacking}
    missing = [pair for key, pair in lacking.items() if key not in solved]
    connected = [*connected, *(lacking[key][1] for key in solved)]
    best = [missing[position][0] for position in fitting(query, [service for _, service in missing], connected)[:_MOST]]
    return [own.get(listed.key, listed) for listed in best]


def _services(view: View) -> tuple[tuple[dict[str, tuple[Listed, Service]], list[Service]], int]:
    listing = listing_of(view)
    lacking = {listed.key: (listed, _service(listed)) for listed in listing if not listed.is_connected}
    connected = [_service(listed) for listed in listing if listed.is_connected]
    return (lacking, connected), _SERVICE_BYTES * len(listing)


def _service(listed: Listed) -> Service:
    """Uses only the connector's settings, which every member can see, and nothing from anyone's snapshot."""
    return Service.of([listed.key, listed.name, listed.provider_id], listed.category, listed.description)
