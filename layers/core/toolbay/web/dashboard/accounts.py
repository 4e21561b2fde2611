"""The forms that connect, change and remove accounts, and an admin's list of everyone's."""

from toolbay.domain.keys import Caller
from toolbay.services.connectors import accounts, oauth_connect, status
from toolbay.web.dashboard.connector import show_connector
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address, connector_path
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.subjects import CONNECTOR, subject_of
from toolbay.web.dashboard.tokens import Connecting, WithToken, check_label_is_free, save_token
from toolbay.web.wire import Line, Paging, Query

pages = Pages()

_OF_THE_PAGE = {"needs": Caller.must_be_writer, "form_of": show_connector}


class Chosen(Query):
    account_id: Line


@pages.post(f"{CONNECTOR}/add", **_OF_THE_PAGE)
def add_provider(page: Page, key: str) -> Answer:
    oauth_connect.ensure_connector(page.gateway, page.caller, key)
    return _back(key, "added")


@pages.post(f"{CONNECTOR}/oauth", **_OF_THE_PAGE)
def connect_by_oauth(page: Page, key: str) -> Answer:
    asked = page.parse(Connecting)
    check_label_is_free(page, key, asked.label)
    url = oauth_connect.begin_sign_in(
        page.gateway, page.caller, page.site, key, label=asked.label, shared=asked.shared, account_id=asked.account_id
    )
    return page.redirect_offsite(url)


@pages.post(f"{CONNECTOR}/token", **_OF_THE_PAGE)
def connect_by_token(page: Page, key: str) -> Answer:
    save_token(page, key, page.parse(WithToken))
    return _back(key, "saved")


@pages.post(f"{CONNECTOR}/accounts/rename", **_OF_THE_PAGE)
def rename_account(page: Page, key: str) -> Answer:
    account_id = page.parse(Chosen).account_id
    check_label_is_free(page, key, label := page.field(f"label-{account_id}"), but=account_id)
    accounts.update_account(page.gateway, page.caller, key, account_id, label=label)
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


def _back(key: str, done: str, *below: str) -> Answer:
    return redirect(address(connector_path(key, *below), done=done))
