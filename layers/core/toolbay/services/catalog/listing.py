"""Connector listing: what is connected, from the caller's view alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolbay.domain.accounts import Account
from toolbay.domain.patterns import EVERY_TOOL, Patterns
from toolbay.domain.site import server_address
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
    return [*(_connector(view, each) for each in view.connectors.values()), *map(_provider, available_providers(view))]


def own_listing(view: View) -> dict[str, Listed]:
    """By key, the entries in which a user's listing differs from that of the shared view."""
    return {key: _connector(view, each) for key, each in view.own.items()}


def find_listed(view: View, key: str) -> Listed | None:
    if key in view.connectors:
        return _connector(view, view.connectors[key])
    return next((_provider(provider) for provider in available_providers(view) if provider.id == key), None)


def available_providers(view: View) -> list[Provider]:
    """A provider is not offered in place of a hidden connector, as it would be a way around that one's groups."""
    if not view.project.catalog:
        return []
    connectors = [*(each.connector for each in view.shared.connectors.values()), *view.hidden]
    added = {name for each in connectors for name in (each.key, each.provider_id.lower())}
    hidden = {server_address(each.url) for each in view.hidden if each.url}
    patterns = Patterns(view.access.tools or EVERY_TOOL)
    return [
        provider
        for provider in providers().values()
        if provider.id not in added
        and patterns.covers_connector(provider.id)
        and not (hidden and any(server_address(url) in hidden for url in (provider.url, *provider.other_urls)))
    ]


def _connector(view: View, owner: ConnectorView) -> Listed:
    connector = owner.connector
    return Listed(
        key=connector.key,
        name=connector.display_name,
        provider_id=connector.provider_id,
        category=connector.category,
        description=connector.description,
        status=owner.status,
        tool_count=_tool_count(view, owner),
        accounts=owner.accounts,
        default=owner.default,
    )


def _tool_count(view: View, owner: ConnectorView) -> int:
    """With no account, how many tools one would bring."""
    if owner.active_accounts:
        return len(owner.rows)
    if owner.policy.depends_on_caller:
        return len(owner.policy.allowed(view.latest_rows(owner)))
    return owner.connector.latest_tool_count


def _provider(provider: Provider) -> Listed:
    return Listed(provider.id, provider.name, provider.id, provider.category, provider.description, "available")
