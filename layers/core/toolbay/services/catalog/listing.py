"""Connector listing: what is connected, from the caller's view alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolbay.domain.accounts import Account
from toolbay.domain.views import ConnectorView, Status, View
from toolbay.providers.catalog import Provider, providers


@dataclass(frozen=True, slots=True)
class Listed:
    """A connector of the project, or a built-in provider that could become one."""

    key: str
    name: str
    provider_id: str
    category: str
    description: str
    status: Status
    tool_count: int = 0
    accounts: Sequence[Account] = ()  # inactive ones too
    default: Account | None = None

    @property
    def is_connected(self) -> bool:
        return any(account.active for account in self.accounts)


def listing_of(view: View) -> list[Listed]:
    return [*map(_connector, view.connectors.values()), *map(_provider, available_providers(view))]


def own_listing(view: View) -> dict[str, Listed]:
    """By key, the entries in which a user's listing differs from that of the shared view."""
    return {key: _connector(each) for key, each in view.own.items()}


def find_listed(view: View, key: str) -> Listed | None:
    if key in view.connectors:
        return _connector(view.connectors[key])
    return next((_provider(provider) for provider in available_providers(view) if provider.id == key), None)


def available_providers(view: View) -> list[Provider]:
    if not view.project.catalog:
        return []
    connectors = view.shared.connectors
    added = {each.connector.provider_id.lower() for each in connectors.values()} | connectors.keys()
    return [provider for provider in providers().values() if provider.id not in added]


def _connector(view: ConnectorView) -> Listed:
    connector = view.connector
    return Listed(
        key=connector.key,
        name=connector.display_name,
        provider_id=connector.provider_id,
        category=connector.category,
        description=connector.description,
        status=view.status,
        tool_count=len(view.rows) if view.active_accounts else connector.latest_tool_count,
        accounts=view.accounts,
        default=view.default,
    )


def _provider(provider: Provider) -> Listed:
    return Listed(provider.id, provider.name, provider.id, provider.category, provider.description, "available")
