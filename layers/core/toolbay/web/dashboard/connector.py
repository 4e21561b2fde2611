"""A connector's page: the caller's accounts on it, and its tools."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import Field

from toolbay.domain import limits, resources
from toolbay.domain.connectors import Auth, CredentialHint
from toolbay.domain.errors import NotFound
from toolbay.domain.keys import Caller
from toolbay.domain.policy import Refusal
from toolbay.domain.views import ConnectorView, View
from toolbay.providers.catalog import providers, sign_in_hint
from toolbay.services.catalog import listing
from toolbay.services.catalog.listing import Listed
from toolbay.services.catalog.resources import count_held_prompts, entries_of
from toolbay.services.catalog.views import view_of
from toolbay.services.connectors import status, tool_switches
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.templating import address, connector_path
from toolbay.web.wire import Flag, Query, Word, parse

pages = Pages()

CONNECTOR = "/dashboard/connectors/{key}"

_PAGE_SIZE = 50
_OTHER_LISTS: dict[str, list[resources.Listed]] = {"Prompts": ["prompt"], "Resources": ["template", "resource"]}


@dataclass(frozen=True, slots=True)
class Subject:
    """What a page is about: a connector, or a built-in provider, which has no `owner` yet."""

    view: View
    listed: Listed
    owner: ConnectorView | None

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
    def awaits_upload(self) -> bool:
        return bool(self.owner and self.owner.connector.has_uploaded_tools and not self.owner.connector.uploaded)

    @property
    def is_syncing(self) -> bool:
        return bool(self.owner and self.owner.syncing_accounts) and not self.awaits_upload

    @property
    def sign_in_hint(self) -> str:
        return sign_in_hint(self.url, self.auth)


class ToolFilter(Query):
    query: str = ""
    offset: int = Field(0, ge=0)


class Switching(ToolFilter):
    tool_name: Word
    on: Flag
    position: int = Field(0, ge=0)


def subject_of(page: Page, key: str) -> Subject:
    view = view_of(page.gateway, page.caller)
    if (listed := listing.find_listed(view, key)) is None:
        raise NotFound("This project has no such connector. It may have been deleted.")
    return Subject(view, listed, view.connectors.get(key))


@pages.get(CONNECTOR)
def show_connector(page: Page, key: str) -> Answer:
    asked, subject = parse(ToolFilter, page.query()), subject_of(page, key)
    accounts, switches, others = [], [], {}
    if subject.owner:
        most = 2 * limits.ACCOUNTS_PER_CONNECTOR  # their own, and the shared ones
        accounts = list(status.list_accounts(page.gateway, page.caller, key, None, most, only_usable=True).values)
        switches = tool_switches.switches_of(page.gateway, page.caller, subject.view, subject.owner)
        others = {
            title: [
                each.listed
                for kind in kinds
                for each in entries_of(page.gateway, page.caller.project_id, subject.owner, kind)
            ]
            for title, kinds in _OTHER_LISTS.items()
        }
    words = asked.query.casefold().split()
    found = [each for each in switches if all(word in _text_of(each) for word in words)]
    return page.render(
        "connector.html",
        subject=subject,
        asked=asked,
        accounts=accounts,
        others=others,
        has_tools=bool(switches),
        held=sum(each.refusal is Refusal.HELD for each in switches),
        held_prompts=count_held_prompts(page.gateway, page.caller.project_id, subject.owner)
        if subject.owner and page.caller.is_admin
        else 0,
        switches=found[asked.offset : asked.offset + _PAGE_SIZE],
        total=len(found),
        size=_PAGE_SIZE,
    )


@pages.post(f"{CONNECTOR}/tools", needs=Caller.must_be_manager)
def switch_tool(page: Page, key: str) -> Answer:
    asked = page.parse(Switching)
    tool_switches.switch_tool(page.gateway, page.caller, key, asked.tool_name, on=asked.on)
    back = address(connector_path(key), query=asked.query, offset=asked.offset)
    return redirect(f"{back}#switch-{asked.position}")


def _text_of(switch: tool_switches.Switch) -> str:
    return f"{switch.tool.name} {switch.tool.description}".casefold()
