"""A user's leftovers: what they set up for others, which deleting the user does not end."""

from dataclasses import dataclass

from toolbay.domain.accounts import Account
from toolbay.domain.keys import Caller, Key, user_tag
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.sign_in_layout import link_sign_ins


@dataclass(frozen=True, slots=True)
class Leftovers:
    shared_accounts: list[Account]
    keys: list[Key]
    linked_users: list[str]  # who signed in by one of the user's links
    # The first release did not record who made these, so any of them may be this user's.
    unattributed_accounts: list[Account]
    unattributed_key_count: int

    def __bool__(self) -> bool:
        return any(
            (
                self.shared_accounts,
                self.keys,
                self.linked_users,
                self.unattributed_accounts,
                self.unattributed_key_count,
            )
        )


def find_leftovers(gateway: Gateway, caller: Caller, user: str) -> Leftovers:
    """The user may have been deleted already."""
    caller.must_be_admin()
    layout, records = Layout(caller.project_id), gateway.records
    with_logins = {each.generation for each in records.values(layout.connectors) if each.takes_credentials}
    shared = [account for account in records.values(layout.accounts(None)) if account.generation in with_logins]
    of_others = [key for key in records.values(layout.keys()) if key.kind == "api" and key.user != user]
    return Leftovers(
        shared_accounts=[account for account in shared if account.connected_by == user],
        keys=[key for key in of_others if key.made_by == user],
        linked_users=_linked_users(gateway, layout, user),
        unattributed_accounts=[account for account in shared if account.connected_by is None],
        unattributed_key_count=sum(key.made_by is None for key in of_others),
    )


def _linked_users(gateway: Gateway, layout: Layout, maker: str) -> list[str]:
    """Those who are still users."""
    shelf = link_sign_ins(layout.project_id, user_tag(maker))
    slots = [layout.users[shelf.name_of(each)] for each in gateway.records.scan(shelf)]
    return sorted({found.value.name for found in gateway.records.get_many(slots)} - {maker})
