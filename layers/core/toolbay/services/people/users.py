"""Listing and deleting a project's users."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from toolbay.domain.errors import Conflict, NotFound
from toolbay.domain.groups import Membership, clean_group
from toolbay.domain.keys import Caller, user_tag
from toolbay.domain.ordering import sort_key
from toolbay.services import activity, stored_calls
from toolbay.services.connectors import accounts
from toolbay.services.credentials import upstream_grants
from toolbay.services.gateway import Gateway
from toolbay.services.identity import keys
from toolbay.services.people import groups
from toolbay.storage.layout import Layout
from toolbay.storage.records import Page, retry_races

_KEYS_AT_ONCE = 90
_SEARCHED_AT_ONCE = 1000


class ListedUser(NamedTuple):
    name: str
    membership: Membership


def list_users(gateway: Gateway, caller: Caller, cursor: str | None, limit: int, query: str = "") -> Page[ListedUser]:
    """In the table's order, which is by a hash of the name."""
    found = list(
        islice(_matching(gateway, caller, query, cursor, _SEARCHED_AT_ONCE if query else limit + 1), limit + 1)
    )
    return Page(found[:limit], user_tag(found[limit - 1].name) if len(found) > limit else None)


def users_by_name(gateway: Gateway, caller: Caller, query: str) -> list[ListedUser]:
    """It reads every user."""
    return sorted(_matching(gateway, caller, query, None, _SEARCHED_AT_ONCE), key=lambda user: sort_key(user.name))


def _matching(gateway: Gateway, caller: Caller, query: str, cursor: str | None, at_once: int) -> Iterator[ListedUser]:
    """`query` is a part of a user's name, in any letter case, or the whole name of one of their groups."""
    caller.must_be_admin()
    part, group = query.strip().casefold(), clean_group(query)

    def fits(user: ListedUser) -> bool:
        return part in user.name.casefold() or group in user.membership.groups + user.membership.claim_groups

    return filter(fits, _users_after(gateway, Layout(caller.project_id), cursor, at_once))


def _users_after(gateway: Gateway, layout: Layout, cursor: str | None, at_once: int) -> Iterator[ListedUser]:
    """Memberships lie in the same order as users, and there are no more of them, so one page covers the other."""
    while True:
        page = gateway.records.page(layout.users, cursor, at_once)
        beside = gateway.records.scan(layout.memberships, after=cursor, limit=at_once)
        memberships = {layout.memberships.name_of(each): each.value for each in beside}
        yield from (ListedUser(each.name, memberships.get(user_tag(each.name), Membership())) for each in page.values)
        if (cursor := page.cursor) is None:
            return


@retry_races
def delete_user(gateway: Gateway, caller: Caller, user: str) -> None:
    """Keys go first, so that the user can add nothing more. The user goes last, so a failed try can be repeated."""
    caller.must_be_manager()
    layout, records = Layout(caller.project_id), gateway.records
    if user == caller.user:
        raise Conflict("You cannot delete your own user. Ask another admin.")
    if (stored := records.get(layout.user(user))) is None:
        raise NotFound(
            "There is no such user. Names are compared exactly, and GET /v1/users lists them.",
            for_people="There is no such user. They may have been deleted already.",
        )
    while held := records.scan(layout.keys(user)):
        successor = keys.keeps_a_root_key(gateway, layout, held)
        records.commit(*(key.slot.delete() for key in held[:_KEYS_AT_ONCE]), *successor)
    stored_calls.cancel_all(gateway, caller.project_id, user)
    owned = records.values(layout.accounts(user))
    for account in owned:  # all before any is erased, or one would keep another's grant from being revoked
        if detaching := upstream_grants.detach_grant(layout, account)[0]:
            records.commit(*detaching)
    for account in owned:
        accounts.erase(gateway, caller.project_id, account.generation, account.id)
    records.delete_all(records.scan(layout.defaults(user)))
    # A new key, account or stored call rewrites the user's record, so one made meanwhile sends this round again.
    logged = activity.entry(caller, "user.delete", subject=user)
    records.commit(stored.delete(), *groups.forget(gateway, caller.project_id, user), *logged)
