"""Authentication. One consistent read checks the key, and fetches groups and the revisions behind every cache."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from toolbay.domain.errors import Forbidden, Unauthorized
from toolbay.domain.groups import NO_GROUPS, Membership
from toolbay.domain.keys import Caller, Key, KeyKind, Token, tag_in, user_tag
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Address, Check, Item
from toolbay.storage.records import Stored, decode, version_of

if TYPE_CHECKING:
    from toolbay.domain.stored_calls import Maker

NO_KEY = "This needs a key. Send it as `Authorization: Bearer <API key>`."
_DEAD_KEY = "This key is unknown, revoked or expired. Use another."


def identify(
    gateway: Gateway, presented: str, *, acting_as: str | None = None, kinds: Collection[KeyKind] = ("api", "access")
) -> Caller:
    token = Token.parse(presented)
    key_ids = token.key_id, *token.parents
    return _caller(gateway, token.project_id, key_ids, acting_as, lambda key: token.proves(key) and key.kind in kinds)


def identify_again(gateway: Gateway, project_id: str, maker: "Maker") -> Caller:
    """The maker of a stored call, as they are now."""
    is_renewed = maker.renewed_at is not None and maker.renewed_at <= time.time()
    key_ids = maker.parents if is_renewed else (maker.key_id, *maker.parents)
    return _caller(gateway, project_id, key_ids, maker.user if maker.acted_by else None, lambda _: True)


def _caller(
    gateway: Gateway, project_id: str, key_ids: Sequence[str], acting_as: str | None, accepts: Callable[[Key], bool]
) -> Caller:
    """`key_ids` are the key's own, then its parents'."""
    layout = Layout(project_id)
    slot, *parent_slots = map(layout.keys().__getitem__, key_ids)
    tag = user_tag(acting_as) if acting_as else tag_in(key_ids[0])
    addresses = [slot.address, *_state_of(layout, tag), *(each.address for each in parent_slots)]
    item, project_revision, user_revision, membership, *parents = gateway.backend.table.get(addresses)
    key = item and slot.decode(item).value
    if not key or not accepts(key) or not all(parents):
        raise Unauthorized(_DEAD_KEY)
    if key.expires_at is not None and key.expires_at <= time.time():
        raise Unauthorized(_DEAD_KEY)
    groups, lapsed = _groups_in(membership)
    caller = Caller(
        project_id,
        key.user,
        key.role,
        key.read_only,
        key,
        project_revision=version_of(project_revision),
        user_revision=version_of(user_revision),
        groups=groups,
        lapsed_groups=lapsed,
    )
    if acting_as is None:
        return caller
    if key.role != "admin":
        raise Forbidden("Only an admin key may send Toolbay-User. Leave the header out.")
    return replace(caller, user=acting_as, role="member", acted_by=key.user)


def stranger(gateway: Gateway, project_id: str) -> Caller:
    """The anonymous caller of a public project. A private project gets the same error as an unknown one."""
    layout = Layout(project_id)
    revision = gateway.records.count(layout.revision)

    def is_public() -> tuple[bool, int]:  # cached, as a project's record is large when it has many rules
        project = gateway.records.value(layout.project)
        return bool(project and project.public), 0

    if not (revision and gateway.cache.get(("is-public", project_id), revision, is_public)):
        raise Unauthorized(NO_KEY)
    return Caller(project_id, "", project_revision=revision)


def with_current_revisions(gateway: Gateway, caller: Caller) -> Caller:
    """Read the revisions and groups again, so that the caller sees changes made since their key was checked."""
    project, user, membership = gateway.backend.table.get(_state_of(Layout(caller.project_id), user_tag(caller.user)))
    groups, lapsed = _groups_in(membership)
    return replace(
        caller,
        project_revision=version_of(project),
        user_revision=version_of(user),
        groups=groups,
        lapsed_groups=lapsed,
    )


def stored_key(gateway: Gateway, caller: Caller) -> Stored[Key] | None:
    """The caller's key as it is now, for a write that depends on it."""
    return gateway.records.get(Layout(caller.project_id).keys()[caller.key.id]) if caller.key else None


def still_allowed(gateway: Gateway, caller: Caller) -> list[Check]:
    """Conditions that fail a write if the caller's key or user is being removed meanwhile."""
    if caller.key is None:
        return []
    if (key := stored_key(gateway, caller)) is None:
        raise Unauthorized(_DEAD_KEY)
    return [key.unchanged()]


def _state_of(layout: Layout, tag: str) -> list[Address]:
    return [layout.revision.address, layout.user_revision(tag).address, layout.memberships[tag].address]


def _groups_in(membership: Item | None) -> tuple[frozenset[str], frozenset[str]]:
    return decode(Membership, membership.data).as_of(time.time()) if membership else (NO_GROUPS, NO_GROUPS)
