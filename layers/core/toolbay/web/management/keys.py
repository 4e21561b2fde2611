"""Routes for keys and sign-in links."""

from collections.abc import Sequence

from pydantic import Field

from toolbay.answers import CreatedKey, KeyAnswer, Keys, LinkAnswer
from toolbay.domain import names
from toolbay.domain.keys import Caller, ConnectIntent, Key, Role
from toolbay.domain.times import DAY, iso, iso_or_none
from toolbay.services.audit import reports
from toolbay.services.identity import keys
from toolbay.services.people import sessions
from toolbay.web.api import Api
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Line, Paging, Patterns, UserName

api = Api()

_TEN_YEARS = 3650 * DAY


class NewKey(Body):
    user: UserName | None = Field(None, description="Left out, it is the caller's.")
    role: Role = "member"
    read_only: bool = False
    expires_in: int | None = Field(None, ge=1, le=_TEN_YEARS, description="In seconds.")
    name: Line | None = Field(None, description="A note of what it is for.")
    tools: Patterns | None = Field(
        None, description="Patterns such as crm/*. The key runs only those, and manages nothing."
    )


class NewLink(Body):
    user: UserName
    connection_key: str | None = Field(None, pattern=names.KEY_PATTERN)
    account_id: Line | None = Field(None, description="Sign this account in again, instead of adding one.")
    return_url: str | None = Field(None, max_length=2048)


@api.route("POST", "/v1/keys", "keys.create", status=201, needs=Caller.must_be_writer)
def create_key(request: Request, body: NewKey) -> CreatedKey:
    """Make an API key, which is shown only this once"""
    minted = keys.create_key(
        request.gateway,
        request.caller,
        body.user or request.caller.user,
        role=body.role,
        read_only=body.read_only,
        expires_in=body.expires_in,
        name=body.name or "",
        tools=body.tools,
    )
    return {**_key_answer(minted.key, None), "apiKey": minted.token.text}


@api.route("GET", "/v1/keys", "keys.list", needs=Caller.must_not_be_narrowed)
def list_keys(request: Request, query: Paging) -> Keys:
    """List the caller's keys, or for an admin everyone's"""
    page = keys.list_keys(request.gateway, request.caller, query.cursor, query.limit)
    return {"keys": key_answers(request, page.values), "nextCursor": page.cursor}


@api.route("DELETE", "/v1/keys/{keyId}", "keys.delete", status=204, needs=Caller.must_be_writer)
def revoke_key(request: Request, key_id: str) -> None:
    """Revoke a key, with the links and sessions that were made with it"""
    keys.revoke_key(request.gateway, request.caller, key_id)


@api.route("POST", "/v1/sign-in-links", "signInLinks.create", status=201, needs=Caller.must_be_manager)
def create_link(request: Request, body: NewLink) -> LinkAnswer:
    """Make a one-time way into the dashboard, as a member"""
    intent = ConnectIntent(body.connection_key, body.account_id, body.return_url)
    link = sessions.create_link(request.gateway, request.caller, request.site, body.user, intent)
    return {"url": link.url, "expiresAt": iso(link.expires_at)}


def key_answers(request: Request, listed: Sequence[Key]) -> list[KeyAnswer]:
    used = reports.last_uses(request.gateway, request.caller.project_id, listed)
    return [_key_answer(key, used.get(key.id)) for key in listed]


def _key_answer(key: Key, last_used_at: float | None) -> KeyAnswer:
    return {
        "id": key.id,
        "user": key.user,
        "role": key.role,
        "readOnly": key.read_only,
        "tools": None if key.tools is None else list(key.tools),
        "name": key.name,
        "createdAt": iso(key.created_at),
        "expiresAt": iso_or_none(key.expires_at),
        "madeBy": key.made_by,
        "lastUsedAt": iso_or_none(last_used_at),
    }
