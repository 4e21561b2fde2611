"""Listing and deleting a project's users."""

from toolbay.domain.errors import Conflict, NotFound
from toolbay.domain.keys import Caller
from toolbay.domain.projects import User
from toolbay.services import activity
from toolbay.services.connectors import accounts
from toolbay.services.credentials import upstream_grants
from toolbay.services.gateway import Gateway
from toolbay.services.identity import keys
from toolbay.storage.layout import Layout
from toolbay.storage.records import Page, retry_races

_KEYS_AT_ONCE = 90


def list_users(gateway: Gateway, caller: Caller, cursor: str | None, limit: int) -> Page[User]:
    caller.must_be_admin()
    return gateway.records.page(Layout(caller.project_id).users, cursor, limit)


@retry_races
def delete_user(gateway: Gateway, caller: Caller, user: str) -> None:
    """Keys go first, so that the user can add nothing more. The user goes last, so a failed try can be repeated."""
    caller.must_be_manager()
    layout, records = Layout(caller.project_id), gateway.records
    if user == caller.user:
        raise Conflict("You cannot delete your own user. Ask another admin.")
    if (stored := records.get(layout.user(user))) is None:
        raise NotFound("There is no such user. Names are compared exactly, and GET /v1/users lists them.")
    while held := records.scan(layout.keys(user)):
        successor = keys.keeps_a_root_key(gateway, layout, held)
        records.commit(*(key.slot.delete() for key in held[:_KEYS_AT_ONCE]), *successor)
    owned = records.values(layout.accounts(user))
    for account in owned:  # all before any is erased, or one would keep another's grant from being revoked
        if detaching := upstream_grants.detach_grant(layout, account)[0]:
            records.commit(*detaching)
    for account in owned:
        accounts.erase(gateway, caller.project_id, account.generation, account.id)
    records.delete_all(records.scan(layout.defaults(user)))
    # Making a key or an account rewrites the user's record, so one made meanwhile sends this round again.
    records.commit(stored.delete(), *activity.entry(caller, "user.delete", subject=user))
