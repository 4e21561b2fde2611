"""For admins: the project's users, with their groups, what they can run, and their leftovers."""

from pydantic import Field

from toolbay.domain import limits
from toolbay.domain.keys import Caller
from toolbay.services.access import explanations
from toolbay.services.connectors import accounts
from toolbay.services.identity import keys
from toolbay.services.people import groups, leftovers, users
from toolbay.web.dashboard.accounts import Chosen
from toolbay.web.dashboard.keys import Revocation
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address
from toolbay.web.dashboard.routing import Pages
from toolbay.web.management.users import OneUser, UserBody
from toolbay.web.wire import Query, UserName, parse

pages = Pages()

_USERS = "/dashboard/users"
_LEFTOVERS = "/dashboard/users/leftovers"
_PAGE_SIZE = 50


class UserFilter(Query):
    query: str = Field("", max_length=limits.QUERY_CHARACTERS)
    offset: int = Field(0, ge=0)


class AccessFilter(Query):
    user: UserName | None = None
    query: str = Field("", max_length=limits.QUERY_CHARACTERS)
    cursor: int = Field(0, ge=0, lt=10**9)


@pages.get(_USERS, needs=Caller.must_be_admin)
def show_users(page: Page) -> Answer:
    asked = parse(UserFilter, page.query())
    found = users.users_by_name(page.gateway, page.caller, asked.query)
    shown = found[asked.offset : asked.offset + _PAGE_SIZE]
    return page.render("users.html", shown=shown, total=len(found), size=_PAGE_SIZE, asked=asked)


@pages.post(f"{_USERS}/groups", needs=Caller.must_be_manager, form_of=show_users)
def save_groups(page: Page) -> Answer:
    user = page.parse(OneUser).user
    given = parse(UserBody, {"groups": page.lines("groups")}).groups or []
    groups.set_groups(page.gateway, page.caller, user, given, seen=page.lines("seen"))
    return redirect(address(_USERS, query=page.query().get("query"), offset=page.query().get("offset"), done="groups"))


@pages.post(f"{_USERS}/add", needs=Caller.must_be_manager, form_of=show_users)
def add_to_groups(page: Page) -> Answer:
    user = parse(OneUser, {"user": page.field("newUser")}).user
    groups.add_to_groups(
        page.gateway, page.caller, user, parse(UserBody, {"groups": page.lines("newGroups")}).groups or []
    )
    return redirect(address(_USERS, query=user, done="groups"))


@pages.get(f"{_USERS}/access", needs=Caller.must_be_admin)
def show_access(page: Page) -> Answer:
    asked = page.parse(AccessFilter)
    person = explanations.look_up(page.gateway, page.caller, asked.user or page.caller.user)
    found = explanations.explain_all(person, asked.query, asked.cursor, _PAGE_SIZE)
    return page.render("access.html", access=person.access, asked=asked, found=found)


@pages.post(_USERS, needs=Caller.must_be_manager, form_of=show_users)
def delete_user(page: Page) -> Answer:
    user = page.parse(OneUser).user
    users.delete_user(page.gateway, page.caller, user)
    if leftovers.find_leftovers(page.gateway, page.caller, user):
        return redirect(address(_LEFTOVERS, user=user, done="deleted"))
    return redirect(address(_USERS, done="deleted"))


@pages.get(_LEFTOVERS, needs=Caller.must_be_admin)
def show_leftovers(page: Page) -> Answer:
    user = page.parse(OneUser).user if page.form or page.query() else page.caller.user
    return page.render("leftovers.html", user=user, found=leftovers.find_leftovers(page.gateway, page.caller, user))


@pages.post(f"{_LEFTOVERS}/remove", needs=Caller.must_be_manager, form_of=show_leftovers)
def remove_leftover_account(page: Page) -> Answer:
    user = page.parse(OneUser).user
    accounts.delete_account(page.gateway, page.caller, page.field("connectionKey"), page.parse(Chosen).account_id)
    return redirect(address(_LEFTOVERS, user=user, done="removed"))


@pages.post(f"{_LEFTOVERS}/revoke", needs=Caller.must_be_manager, form_of=show_leftovers)
def revoke_leftover_key(page: Page) -> Answer:
    user = page.parse(OneUser).user
    keys.revoke_key(page.gateway, page.caller, page.parse(Revocation).key_id)
    return redirect(address(_LEFTOVERS, user=user, done="revoked"))
