"""Routes for a connector's accounts."""

from pydantic import Field

from toolbay.answers import AccountAnswer, AccountDetail, Accounts
from toolbay.domain.accounts import Account
from toolbay.domain.keys import Caller
from toolbay.services.connectors import accounts, status
from toolbay.web.api import Api
from toolbay.web.listing import account_answer
from toolbay.web.management.connectors import CONNECTOR, sync_answer
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Line, Paging

api = Api()

_ACCOUNT = f"{CONNECTOR}/accounts/{{accountId}}"


class NewAccount(Body):
    label: Line
    headers: dict[str, str] = Field(
        {}, repr=False, description="Sent with every request to the server, and never shown."
    )
    query: dict[str, str] = Field({}, repr=False, description="Likewise, for a key that goes in the query.")
    shared: bool = False


class AccountChanges(Body):
    label: Line | None = None
    is_default: bool | None = None
    headers: dict[str, str] | None = Field(None, repr=False)
    query: dict[str, str] | None = Field(None, repr=False, description="Either this or headers replaces both.")


@api.route("POST", f"{CONNECTOR}/accounts", "accounts.create", status=201, needs=Caller.must_be_writer)
def add_account(request: Request, connection_key: str, body: NewAccount) -> AccountAnswer:
    """Connect an account by its headers"""
    gateway, caller = request.gateway, request.caller
    account = accounts.add_account(
        gateway, caller, connection_key, body.label, body.headers, shared=body.shared, query=body.query
    )
    return _answer(request, account)


@api.route("GET", f"{CONNECTOR}/accounts", "accounts.list")
def list_accounts(request: Request, connection_key: str, query: Paging) -> Accounts:
    """List the caller's accounts, or for an admin everyone's"""
    page = status.list_accounts(request.gateway, request.caller, connection_key, query.cursor, query.limit)
    return {"accounts": [_detail(report) for report in page.values], "nextCursor": page.cursor}


@api.route("PATCH", _ACCOUNT, "accounts.patch", needs=Caller.must_be_writer)
def update_account(request: Request, connection_key: str, account_id: str, body: AccountChanges) -> AccountAnswer:
    """Rename an account, make it the default, or replace its headers"""
    account = accounts.update_account(request.gateway, request.caller, connection_key, account_id, **dict(body))
    return _answer(request, account)


@api.route("DELETE", _ACCOUNT, "accounts.delete", status=204, needs=Caller.must_be_writer)
def delete_account(request: Request, connection_key: str, account_id: str) -> None:
    """Remove an account and its credential"""
    accounts.delete_account(request.gateway, request.caller, connection_key, account_id)


def _answer(request: Request, account: Account) -> AccountAnswer:
    return account_answer(account, is_default=status.is_default(request.gateway, request.caller, account))


def _detail(report: status.AccountReport) -> AccountDetail:
    account = report.account
    return {
        **account_answer(account, is_default=report.is_default),
        "user": account.owner,
        "shared": account.owner is None,
        "active": account.active,
        "sync": sync_answer(report.sync),
    }
