"""A client's request for access, and a person's answer to it."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from toolbay.domain import names, setting_changes
from toolbay.domain.clients import Client, Consent
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import Unauthorized
from toolbay.domain.keys import Caller, Key
from toolbay.domain.site import Site
from toolbay.domain.times import DAY
from toolbay.services import activity
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication, keys
from toolbay.services.identity.keys import derive
from toolbay.services.oauth_server import clients, redirects
from toolbay.services.oauth_server.protocol import OAuthRefusal, Parameters, issuer_of
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races
from toolbay.storage.sign_in_layout import consents

_CODE_SECONDS = 5 * 60
_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)


@dataclass(frozen=True, slots=True)
class ClientRedirect:
    """A client, and a redirect URI that it has registered."""

    client: Client
    redirect_uri: str
    state: str | None
    issuer: str

    def url_with(self, fields: dict[str, str]) -> str:
        state = {"state": self.state} if self.state else {}
        return redirects.with_fields(self.redirect_uri, fields | state | {"iss": self.issuer})


@dataclass(frozen=True, slots=True)
class ConsentRequest:
    """A valid authorization request, with the most access that this person can give it."""

    redirect_to: ClientRedirect
    challenge: str
    read_only: bool
    ends_at: float


def find_redirect(gateway: Gateway, site: Site, parameters: Parameters) -> ClientRedirect:
    """Check the client and its redirect URI. An error is shown to the person, as no redirect is safe yet."""
    client = clients.find(gateway, parameters.require("client_id"))
    first, *others = client.redirect_uris
    uri = parameters.require("redirect_uri") if others else parameters.get("redirect_uri") or first
    if not redirects.is_among(uri, client.redirect_uris):
        raise OAuthRefusal("invalid_request", "redirect_uri is not one that this client registered.")
    if not redirects.is_usable(uri, gateway.settings.app_schemes):
        raise OAuthRefusal("invalid_request", redirects.SCHEME_NOT_ALLOWED)
    return ClientRedirect(client, uri, parameters.get("state"), issuer_of(site))


def read_request(
    gateway: Gateway, caller: Caller, site: Site, redirect_to: ClientRedirect, parameters: Parameters
) -> ConsentRequest:
    """Check the rest of the request. An error is sent to the client's redirect URI."""
    if parameters.require("response_type") != "code":
        raise OAuthRefusal("unsupported_response_type", "response_type must be code.")
    challenge = parameters.require("code_challenge")
    if parameters.get("code_challenge_method") != "S256" or not _CHALLENGE.fullmatch(challenge):
        raise OAuthRefusal(
            "invalid_request", "code_challenge_method must be S256, with a code_challenge of 43 characters."
        )
    parameters.check_resources(site)
    return ConsentRequest(
        redirect_to, challenge, caller.read_only or parameters.asks_only_to_read, _latest_end(gateway, caller)
    )


def connectors_to_offer(gateway: Gateway, caller: Caller) -> list[Connector]:
    """Those that a client of this person would see. It is a member, even for an admin."""
    access = caller.as_member().access
    return [each for each in gateway.records.values(Layout(caller.project_id).connectors) if access.may_see(each)]


def earlier_grants(gateway: Gateway, caller: Caller, client: Client) -> list[Key]:
    """The person's connected clients of that name. One may be on another device, so a new approval ends none."""
    return [key for key in keys.all_keys(gateway, caller.as_member(), ["grant"]) if key.name == client.name]


@retry_races
def give_consent(
    gateway: Gateway, caller: Caller, request: ConsentRequest, *, read_only: bool, connectors: Sequence[str] = ()
) -> str:
    """Return the redirect URL with a new code. The code is stored as a key, and so expires or is revoked as one.

    If any `connectors` are given, by key, the client gets only those.
    """
    for key in connectors:
        names.check_key(key)
    client = request.redirect_to.client
    expires_at = min(time.time() + _CODE_SECONDS, request.ends_at)
    read_only = read_only or request.read_only
    code = derive(
        caller,
        "code",
        name=client.name,
        parents=_parent_keys(caller),
        read_only=read_only,
        expires_at=expires_at,
        tools=[names.copy_paste_name(key, "*") for key in connectors] or None,
    )
    consent = Consent(client.id, request.redirect_to.redirect_uri, request.challenge, request.ends_at)
    gateway.records.commit(
        *code.writes,
        consents(caller.project_id)[code.key.id].create(consent, expires_at=expires_at),
        *authentication.still_allowed(gateway, caller),
        *activity.entry(
            caller,
            "client.approve",
            subject=client.name,
            owner=caller.user,
            changes=setting_changes.between({}, {"readOnly": code.key.read_only, "tools": code.key.tools}),
        ),
    )
    return request.redirect_to.url_with({"code": code.token.text})


def _parent_keys(caller: Caller) -> tuple[str, ...]:
    """The session's parents, and not the session itself: signing out of the dashboard leaves clients connected."""
    return caller.key.parents if caller.key else ()


def _latest_end(gateway: Gateway, caller: Caller) -> float:
    shelf, ids = Layout(caller.project_id).keys(), _parent_keys(caller)
    behind = [stored.value for stored in gateway.records.get_many([shelf[each] for each in ids])]
    if len(behind) < len(ids):
        raise Unauthorized("The key that you signed in with has just been revoked.")
    longest = time.time() + gateway.settings.grant_days * DAY
    return min([longest, *(key.expires_at for key in behind if key.expires_at)])
