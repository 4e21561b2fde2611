"""Making, listing and revoking keys."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from toolbay.domain import limits, setting_changes
from toolbay.domain.errors import BadRequest, Conflict, Forbidden, NotFound
from toolbay.domain.keys import Caller, ConnectIntent, Key, KeyKind, Role, Token, new_key_id
from toolbay.domain.projects import User
from toolbay.domain.times import DAY
from toolbay.services import activity
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Check, Put
from toolbay.storage.records import Page, Shelf, Stored, retry_races


@dataclass(frozen=True, slots=True)
class Minted:
    """A new key, with the writes that store it. Its token is shown once, and never stored."""

    key: Key
    token: Token
    writes: tuple[Put, ...]


def mint(project_id: str, user: str, role: Role, *, parents: tuple[str, ...] = (), **fields: Any) -> Minted:
    """Make a key with any rights. `fields` are the other fields of `Key`. A key that a caller makes is `derive`d."""
    token = Token.new(project_id, new_key_id(user), parents)
    fields.setdefault("made_by", user)
    key = Key(token.key_id, user, role, token.secret_hash, time.time(), parents=parents, **fields)
    layout = Layout(project_id)
    stored = layout.keys()[key.id].create(key, expires_at=key.expires_at)
    return Minted(key, token, (stored, layout.user(user).put(User(user))))


def derive(
    caller: Caller,
    kind: KeyKind,
    *,
    expires_at: float | None,
    user: str | None = None,
    role: Role = "member",
    read_only: bool = False,
    makes_keys: bool = False,
    parents: tuple[str, ...] = (),
    name: str = "",
    intent: ConnectIntent | None = None,
    tools: Sequence[str] | None = None,
) -> Minted:
    """Make a key, link, session or token that has no right which the caller lacks.

    Its life is for each kind to bound, as a session outlives its link, and a client's grant the session that gave it.
    """
    if not caller.is_admin and (user not in (None, caller.user) or role != "member"):
        raise Forbidden("A member may make only member keys, and only for their own user.")
    if tools is not None:
        caller.must_not_be_narrowed()
        _check_narrowing(role, tools)
    return mint(
        caller.project_id,
        caller.user if user is None else user,
        role,
        kind=kind,
        name=name,
        parents=parents,
        expires_at=expires_at,
        errand=intent,
        made_by=caller.acted_by or caller.user,
        read_only=read_only or caller.read_only,
        makes_keys=makes_keys and (caller.key is None or caller.key.makes_keys),
        tools=caller.tools if tools is None else tuple(dict.fromkeys(tools)),
    )


def _check_narrowing(role: Role, tools: Sequence[str]) -> None:
    if role != "member":
        raise BadRequest(
            "tools is for a member's key, as an admin could lift it. Leave role or tools out.",
            for_people="Only a member’s key can be limited to some tools.",
        )
    if not 0 < len(tools) <= limits.ITEMS_PER_LIST:
        raise BadRequest(f"tools must have 1 to {limits.ITEMS_PER_LIST} patterns, such as crm/*.")


@retry_races
def create_key(
    gateway: Gateway,
    caller: Caller,
    user: str,
    *,
    role: Role = "member",
    read_only: bool = False,
    expires_in: int | None = None,
    name: str = "",
    tools: Sequence[str] | None = None,
) -> Minted:
    caller.must_be_writer()
    # The provider is not asked again, so the key must expire, and must go when this user is deleted.
    if company_days := caller.key and caller.key.vouched_days:
        longest = math.ceil(company_days * DAY)
        expires_in = min(expires_in or longest, longest)
    expires_at = None if expires_in is None else time.time() + expires_in
    minted = derive(
        caller,
        "api",
        user=user,
        role=role,
        name=name,
        read_only=read_only,
        expires_at=expires_at,
        makes_keys=not expires_at and tools is None,
        tools=tools,
    )
    if caller.key and not caller.key.makes_keys:
        raise Forbidden("A key that expires makes no keys. Use one that does not expire.")
    if company_days and (user != caller.user or role != "member"):
        raise Forbidden("A company sign-in makes only member keys for its own user. Use an admin key for others.")
    logged = activity.entry(
        caller, "key.create", subject=minted.key.id, owner=user, changes=setting_changes.of_key(minted.key, is_new=True)
    )
    gateway.records.commit(*minted.writes, *authentication.still_allowed(gateway, caller), *logged)
    return minted


def list_keys(gateway: Gateway, caller: Caller, cursor: str | None, limit: int) -> Page[Key]:
    """List a member's own API keys, or for an admin everyone's, in the table's order."""
    found = list(islice(all_keys(gateway, caller, ["api"], cursor), limit + 1))
    prefix = _shelf_of(caller).prefix
    return Page(found[:limit], found[limit - 1].id.removeprefix(prefix) if len(found) > limit else None)


def all_keys(gateway: Gateway, caller: Caller, kinds: Sequence[KeyKind], after: str | None = None) -> Iterator[Key]:
    """Those of these kinds that still work. Sessions and access tokens lie among them."""
    caller.must_not_be_narrowed()
    exists = cache(lambda key_id: gateway.records.get(Layout(caller.project_id).keys()[key_id]) is not None)
    found = (each.value for each in gateway.records.stream(_shelf_of(caller), after=after, first_page=101))
    return (key for key in found if key.kind in kinds and all(map(exists, key.parents)))


def _shelf_of(caller: Caller) -> Shelf[Key]:
    return Layout(caller.project_id).keys(None if caller.is_admin else caller.user)


@retry_races
def revoke_key(gateway: Gateway, caller: Caller, key_id: str) -> None:
    """Revoke a key, and with it every key that names it as a parent."""
    caller.must_be_writer()
    if caller.key and caller.key.kind == "access":
        raise Forbidden("A connected client was given tools, not keys. Revoke a key in the dashboard.")
    layout = Layout(caller.project_id)
    key = gateway.records.get(layout.keys()[key_id])
    if key is None or not (caller.is_admin or key.value.user == caller.user):
        raise NotFound(
            "There is no key with that id. GET /v1/keys lists them.",
            for_people="There is no such key. It may have been revoked already.",
        )
    successor = keeps_a_root_key(gateway, layout, [key])
    changes = setting_changes.of_key(key.value, is_new=False)
    logged = activity.entry(caller, "key.revoke", subject=key_id, owner=key.value.user, changes=changes)
    gateway.records.commit(key.delete(), *successor, *logged)


def keeps_a_root_key(gateway: Gateway, layout: Layout, leaving: list[Stored[Key]]) -> list[Check]:
    """Conditions that leave the project an admin key that never expires, and so can make any other key."""
    if not any(_is_root(key.value) for key in leaving):
        return []
    leaving_ids = {key.value.id for key in leaving}
    for key in gateway.records.scan(layout.keys()):
        if _is_root(key.value) and key.value.id not in leaving_ids:
            return [key.unchanged()]
    raise Conflict("This would remove the project's last admin key that does not expire. Make another one first.")


def _is_root(key: Key) -> bool:
    return key.kind == "api" and key.role == "admin" and key.makes_keys and not key.read_only
