"""The forms that connect, change and remove accounts, and an admin's list of everyone's."""

from base64 import b64encode

from pydantic import Field

from toolbay.domain.accounts import Account
from toolbay.domain.keys import Caller
from toolbay.services.connectors import accounts, oauth_connect, status
from toolbay.web.dashboard import connect_intents
from toolbay.web.dashboard.connector import CONNECTOR, show_connector, subject_of
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.templating import address, connector_path
from toolbay.web.wire import Flag, Line, Paging, Query

pages = Pages()

_OF_THE_PAGE = {"needs": Caller.must_be_writer, "form_of": show_connector}


class Chosen(Query):
    account_id: Line


class Connecting(Query):
    account_id: Line | None = None  # to give this account a new credential, instead of adding one
    label: str = ""
    shared: Flag = False


class WithToken(Connecting):
    token: str = Field(repr=False)
    header: str = "Authorization"  # or the name of the query parameter
    in_query: Flag = False
    username: str | None = None  # with one, the token is a password

    @property
    def query(self) -> dict[str, str]:
        return {self.header: self.token} if self.in_query else {}

    @property
    def headers(self) -> dict[str, str]:
        """Most people paste the token alone. A value that names its scheme is sent as it is."""
        if self.in_query:
            return {}
        if self.username:
            return {self.header: f"Basic {b64encode(f'{self.username.strip()}:{self.token}'.encode()).decode()}"}
        is_bare = self.header.strip().lower() == "authorization" and len(self.token.split()) == 1
        return {self.header: f"Bearer {self.token.strip()}" if is_bare else self.token}


@pages.post(f"{CONNECTOR}/add", **_OF_THE_PAGE)
def add_provider(page: Page, key: str) -> Answer:
    oauth_connect.ensure_connector(page.gateway, page.caller, key)
    return _back(key, "added")


@pages.post(f"{CONNECTOR}/oauth", **_OF_THE_PAGE)
def connect_by_oauth(page: Page, key: str) -> Answer:
    asked = page.parse(Connecting)
    url = oauth_connect.begin_sign_in(
        page.gateway, page.caller, page.site, key, label=asked.label, shared=asked.shared, account_id=asked.account_id
    )
    return page.leave(url)


@pages.post(f"{CONNECTOR}/token", **_OF_THE_PAGE)
@pages.post(f"{CONNECTOR}/errand", needs=Caller.must_be_writer, form_of=connect_intents.show_intent)
def connect_by_token(page: Page, key: str) -> Answer:
    account = _save_token(page, key, page.parse(WithToken))
    return connect_intents.end(page, key, accountId=account.id) or _back(key, "saved")


@pages.post(f"{CONNECTOR}/accounts/rename", **_OF_THE_PAGE)
def rename_account(page: Page, key: str) -> Answer:
    account_id = page.parse(Chosen).account_id
    accounts.update_account(page.gateway, page.caller, key, account_id, label=page.field(f"label-{account_id}"))
    return _back(key, "renamed")


@pages.post(f"{CONNECTOR}/accounts/default", **_OF_THE_PAGE)
def choose_default(page: Page, key: str) -> Answer:
    accounts.update_account(page.gateway, page.caller, key, page.parse(Chosen).account_id, is_default=True)
    return _back(key, "default")


@pages.post(f"{CONNECTOR}/accounts/remove", **_OF_THE_PAGE)
def remove_account(page: Page, key: str) -> Answer:
    accounts.delete_account(page.gateway, page.caller, key, page.parse(Chosen).account_id)
    return _back(key, "removed", "accounts") if "everyone" in page.form else _back(key, "removed")


@pages.get(f"{CONNECTOR}/accounts", needs=Caller.must_be_admin)
def show_all_accounts(page: Page, key: str) -> Answer:
    subject, paging = subject_of(page, key), page.parse(Paging)
    found = status.list_accounts(page.gateway, page.caller, key, paging.cursor, paging.limit)
    return page.render("all_accounts.html", subject=subject, accounts=found)


def _save_token(page: Page, key: str, given: WithToken) -> Account:
    gateway, caller = page.gateway, page.caller
    if given.account_id:
        return accounts.update_account(gateway, caller, key, given.account_id, headers=given.headers, query=given.query)
    oauth_connect.ensure_connector(gateway, caller, key)
    return accounts.add_account(
        gateway, caller, key, given.label, given.headers, shared=given.shared, query=given.query
    )


def _back(key: str, done: str, *below: str) -> Answer:
    return redirect(address(connector_path(key, *below), done=done))
