"""The connector that a page is about, and the status that people are shown for one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from toolbay.domain import limits
from toolbay.domain.connectors import Auth, CredentialHint
from toolbay.domain.errors import NotFound
from toolbay.domain.views import ConnectorView, Status, View
from toolbay.providers.catalog import providers, sign_in_hint
from toolbay.services.catalog import listing
from toolbay.services.catalog.listing import Listed
from toolbay.services.catalog.resources import count_held_prompts
from toolbay.services.catalog.views import view_of
from toolbay.services.connectors import status, tool_switches
from toolbay.services.connectors.status import AccountReport
from toolbay.web.dashboard.page import Page

CONNECTOR = "/dashboard/connectors/{key}"

ShownStatus = Literal[Status, "held", "empty"]


class Held(NamedTuple):
    """What waits for an admin's review."""

    tools: int = 0
    prompts: int = 0


@dataclass(frozen=True, slots=True)
class ConnectorDetails:
    """What a page is about: a connector, or a built-in provider, which has no `owner` yet."""

    view: View
    listed: Listed
    owner: ConnectorView | None
    accounts: Sequence[AccountReport]  # those that the caller can use, as they are now
    held: Held

    @property
    def auth(self) -> Auth:
        return self.owner.connector.auth if self.owner else providers()[self.listed.key].auth

    @property
    def takes_credentials(self) -> bool:
        return self.owner.connector.takes_credentials if self.owner else self.auth != "none"

    @property
    def credential_hint(self) -> CredentialHint:
        return (self.owner and self.owner.connector.credential_hint) or CredentialHint()

    @property
    def url(self) -> str | None:
        return self.owner.connector.url if self.owner else providers()[self.listed.key].url

    @property
    def host(self) -> str:
        """All of the URL that a member sees, as its path or query may hold a secret."""
        return urlsplit(self.url or "").netloc.rpartition("@")[2]

    @property
    def sign_in_hint(self) -> str:
        return sign_in_hint(self.url, self.auth)

    @property
    def status(self) -> ShownStatus:
        return "syncing" if self.syncing else shown_status(self.listed, self.owner, self.held)

    @property
    def syncing(self) -> list[str]:
        """The ids of the accounts whose refresh has not ended, or whose outcome is not in the view yet."""
        return [each.account.id for each in self.accounts if self.owner and _is_syncing(self.owner, each)]


def subject_of(page: Page, key: str) -> ConnectorDetails:
    view = view_of(page.gateway, page.caller)
    if (listed := listing.find_listed(view, key)) is None:
        raise NotFound("This project has no such connector. It may have been deleted.")
    owner, most = view.connectors.get(key), 2 * limits.ACCOUNTS_PER_CONNECTOR  # their own, and the shared ones
    accounts = (
        status.list_accounts(page.gateway, page.caller, key, None, most, only_usable=True).values if owner else []
    )
    return ConnectorDetails(view, listed, owner, accounts, held_on(page, view, owner))


def held_on(page: Page, view: View, owner: ConnectorView | None) -> Held:
    if not (owner and owner.connector.review_changes and page.caller.is_admin):
        return Held()
    return Held(tool_switches.count_held_tools(view, owner), count_held_prompts(page.gateway, view.project.id, owner))


def shown_status(listed: Listed, owner: ConnectorView | None, held: Held) -> ShownStatus:
    if listed.status == "syncing" and owner and _awaits_upload(owner):
        return "empty"
    return "held" if any(held) and listed.status in ("ready", "needs_account") else listed.status


def _awaits_upload(owner: ConnectorView) -> bool:
    connector = owner.connector
    if connector.has_server:
        return connector.has_uploaded_tools and not connector.uploaded
    return not any(account.snapshots for account in owner.accounts)


def _is_syncing(owner: ConnectorView, report: AccountReport) -> bool:
    account, listed = report.account, owner.tools_of(report.account)
    is_in_index = (listed.snapshot if listed else None) == next(iter(account.snapshots), None)
    return account.active and (report.sync.is_pending or account not in owner.accounts or not is_in_index)
