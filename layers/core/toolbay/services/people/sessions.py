"""Dashboard sign-in: one-time links, and the sessions that links and keys open."""

import time
from dataclasses import dataclass

from toolbay.domain.errors import Forbidden, Unauthorized
from toolbay.domain.keys import Caller, ConnectIntent, Key, Role, tag_in, user_tag
from toolbay.domain.site import Site
from toolbay.services import activity
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.services.identity.keys import Minted, derive
from toolbay.services.people import connect_intents
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.storage.records import Stored, retry_races
from toolbay.storage.sign_in_layout import link_sign_ins

_LINK_SECONDS = 15 * 60
_TIME_TO_CONNECT = 30 * 60
SESSION_SECONDS = 12 * 3600


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    expires_at: float


@retry_races
def create_link(
    gateway: Gateway,
    caller: Caller,
    site: Site,
    user: str,
    intent: ConnectIntent | None = None,
    *,
    role: Role = "member",
) -> Link:
    caller.must_be_manager()
    maker = caller.key
    if maker is None or maker.kind != "api":
        raise Forbidden("Only an API key makes sign-in links.")
    if intent:
        connect_intents.check(gateway, caller, user, intent)
    expires_at = maker.cap_expiry(time.time() + _LINK_SECONDS)
    link = derive(
        caller, "link", user=user, role=role, parents=(maker.id,), expires_at=expires_at, makes_keys=True, intent=intent
    )
    gateway.records.commit(*link.writes, *activity.entry(caller, "link.create", subject=user))
    return Link(site.sign_in(link.token.text), expires_at)


@retry_races
def open_session(gateway: Gateway, presented: str) -> Minted:
    """Open a session from an API key or a one-time link. It ends when that key, or the link's maker, does."""
    caller = authentication.identify(gateway, presented, kinds=("api", "link"))
    if caller.tools is not None:
        raise Unauthorized(
            "This key has `tools`, so it signs in nowhere. Use one without, or a sign-in link.",
            for_people="This key is limited to some tools, so it cannot sign in. Use another.",
        )
    source = _source_of(gateway, caller)
    key = source.value
    is_link, ends_at = key.kind == "link", time.time() + SESSION_SECONDS
    session = derive(
        caller,
        "session",
        role=caller.role,
        parents=key.parents if is_link else (key.id,),
        expires_at=ends_at if is_link else key.cap_expiry(ends_at),
        makes_keys=True,
    )
    used = _use_up(caller, source) if is_link else [source.unchanged()]
    gateway.records.commit(*used, *session.writes, *activity.entry(caller, "session.open"))
    return session


@retry_races
def use_link_within(gateway: Gateway, session: Caller, presented: str) -> bool:
    """Use a link to connect an account without opening a session, if this one will do. Says whether it did.

    A new session would end this one, and with it a sign-in that another link has begun in another tab.
    """
    invited = authentication.identify(gateway, presented, kinds=["link"])
    source = _source_of(gateway, invited)
    is_same = (session.project_id, session.user) == (invited.project_id, invited.user) and not session.read_only
    lasts = session.key is not None and (session.key.expires_at or 0) > time.time() + _TIME_TO_CONNECT
    if not (is_same and lasts and source.value.errand and source.value.errand.connection_key):
        return False
    gateway.records.commit(*_use_up(invited, source), *activity.entry(invited, "session.open"))
    return True


def close_session(gateway: Gateway, caller: Caller) -> None:
    if caller.key and caller.key.kind == "session":
        gateway.records.commit(Layout(caller.project_id).keys()[caller.key.id].delete())


def _use_up(caller: Caller, link: Stored[Key]) -> list[Write]:
    """Whoever makes a link can use it too, so its use is worth knowing once its maker has left."""
    key = link.value
    noted = link_sign_ins(caller.project_id, tag_in(key.parents[0]))[user_tag(key.user)].put(time.time())
    return [link.delete(), noted, *connect_intents.opening(caller.project_id, key)]


def _source_of(gateway: Gateway, caller: Caller) -> Stored[Key]:
    if (source := authentication.stored_key(gateway, caller)) is None:
        raise Unauthorized("This link or key has just been used up or revoked.")
    return source
