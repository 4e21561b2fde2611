"""Connector listing on the wire, for REST and MCP alike."""

from toolbay.answers import AccountAnswer, ListedConnector, ListingAnswer
from toolbay.domain.accounts import Account
from toolbay.domain.site import Site
from toolbay.services.catalog.listing import Listed, listing_of, own_listing
from toolbay.services.catalog.views import view_of
from toolbay.web.requests import Request

_CONNECTOR_BYTES = 1200  # roughly, in memory


def answer_listing(request: Request) -> ListingAnswer:
    view, site = view_of(request.gateway, request.caller), request.site

    def make() -> tuple[list[ListedConnector], int]:
        connectors = [_connector(listed, site) for listed in listing_of(view.shared)]
        return connectors, _CONNECTOR_BYTES * len(connectors)

    shared = request.gateway.cache.get(("listing", view.project.id, view.access), (view.shared, site), make)
    own = {key: _connector(listed, site) for key, listed in own_listing(view).items()}
    return {"connectors": [own.get(each["id"], each) for each in shared] if own else shared}


def account_answer(account: Account, *, is_default: bool) -> AccountAnswer:
    return {"id": account.id, "label": account.label, "isDefault": is_default}


def _connector(listed: Listed, site: Site) -> ListedConnector:
    answers = [(each.active, account_answer(each, is_default=each is listed.default)) for each in listed.accounts]
    active = [answer for is_active, answer in answers if is_active]
    return {
        "id": listed.key,
        "name": listed.name,
        "icon": site.icon(listed.provider_id),
        "category": listed.category,
        "toolCount": listed.tool_count,
        "connected": bool(active),
        "accountCount": len(active),
        "accounts": active,
        "inactiveAccounts": [answer for is_active, answer in answers if not is_active],
        "providerId": listed.provider_id,
        "status": listed.status,
        "connectUrl": site.connect(listed.key),
    }
