"""Routes for a project's users: their groups, deleting one, and what that leaves."""

from pydantic import Field

from toolbay.answers import Leftovers, SharedAccount, UserAnswer, Users
from toolbay.domain import limits
from toolbay.domain.accounts import Account
from toolbay.domain.groups import Membership
from toolbay.domain.keys import Caller
from toolbay.services.people import groups, leftovers, users
from toolbay.web.api import Api
from toolbay.web.management.keys import key_answers
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Groups, Paging, Query, UserName

api = Api()


class OneUser(Query):
    user: UserName


class UsersQuery(Paging):
    query: str = Field("", max_length=limits.QUERY_CHARACTERS, description="A part of a name, or a whole group.")


class UserBody(Body):
    groups: Groups | None = Field(description="They replace those that an admin set before. null is none.")


@api.route("GET", "/v1/users", "users.list", needs=Caller.must_be_admin)
def list_users(request: Request, query: UsersQuery) -> Users:
    """List everyone who has had a key, a session, an account or a group"""
    page = users.list_users(request.gateway, request.caller, query.cursor, query.limit, query.query)
    return {"users": [_user(*each) for each in page.values], "nextCursor": page.cursor}


@api.route("PATCH", "/v1/users", "users.patch", needs=Caller.must_be_manager)
def update_user(request: Request, query: OneUser, body: UserBody) -> UserAnswer:
    """Set a user's groups. The user need not exist yet"""
    return _user(query.user, groups.set_groups(request.gateway, request.caller, query.user, body.groups or ()))


@api.route("DELETE", "/v1/users/{user}", "users.delete", status=204, needs=Caller.must_be_manager)
def delete_user(request: Request, user: str) -> None:
    """End a user's own keys, sessions and accounts. GET /v1/leftovers lists what stays"""
    users.delete_user(request.gateway, request.caller, user)


@api.route("DELETE", "/v1/users", "users.deleteByQuery", status=204, needs=Caller.must_be_manager)
def delete_user_by_query(request: Request, query: OneUser) -> None:
    """Delete a user of any name. API Gateway alters a path with an escaped /, ? or %"""
    users.delete_user(request.gateway, request.caller, query.user)


@api.route("GET", "/v1/leftovers", "leftovers.get", needs=Caller.must_be_admin)
def get_leftovers(request: Request, query: OneUser) -> Leftovers:
    """List the accounts that a user shared, the keys that they made for others, and who came in by their links"""
    found = leftovers.find_leftovers(request.gateway, request.caller, query.user)
    return {
        "sharedAccounts": [_shared_account(each) for each in found.shared_accounts],
        "keys": key_answers(request, found.keys),
        "linkedUsers": found.linked_users,
        "unattributedAccounts": [_shared_account(each) for each in found.unattributed_accounts],
        "unattributedKeyCount": found.unattributed_key_count,
    }


def _user(name: str, membership: Membership) -> UserAnswer:
    return {"user": name, "groups": list(membership.groups), "claimGroups": list(membership.claim_groups)}


def _shared_account(account: Account) -> SharedAccount:
    return {"connectionKey": account.key, "id": account.id, "label": account.label}
