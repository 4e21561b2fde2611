"""Suggestions: connectors that fit the query, and that the caller cannot use yet."""

from toolbay.domain.views import View
from toolbay.search.fitting import Service, fitting
from toolbay.services.catalog.listing import Listed, listing_of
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
    missing, candidates, connected = gateway.cache.get(place, view, lambda: _services(view))
    return [missing[position] for position in fitting(query, candidates, connected)[:_MOST]]


def _services(view: View) -> tuple[tuple[list[Listed], list[Service], list[Service]], int]:
    listing = listing_of(view)
    missing = [listed for listed in listing if not listed.is_connected]
    connected = [_service(listed) for listed in listing if listed.is_connected]
    return (missing, list(map(_service, missing)), connected), _SERVICE_BYTES * len(listing)


def _service(listed: Listed) -> Service:
    """Uses only the connector's settings, which every member can see, and nothing from anyone's snapshot."""
    return Service.of([listed.key, listed.name, listed.provider_id], listed.category, listed.description)
