"""A person's keys and connected clients, or for an admin everyone's."""

from typing import Annotated

from pydantic import Field

from toolbay.domain.errors import BadRequest
from toolbay.domain.keys import Caller, Key, Role
from toolbay.domain.ordering import sort_key
from toolbay.domain.times import DAY
from toolbay.services.audit import reports
from toolbay.services.identity import keys
from toolbay.web.dashboard import new_keys
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address
from toolbay.web.dashboard.routing import Pages
from toolbay.web.wire import Flag, Line, Patterns, Query, UserName, parse

pages = Pages()

_KEYS = "/dashboard/keys"
_NEW_KEY = f"{_KEYS}/new"
_PAGE_SIZE = 50


class KeysQuery(Query):
    everyone: Flag = False
    query: str = ""
    offset: int = Field(0, ge=0)

    def admits(self, key: Key) -> bool:
        return all(
            word in f"{key.user} {key.name} …{key.id[-6:]}".casefold() or word == key.id
            for word in self.query.casefold().split()
        )


class KeyForm(Query):
    name: Line = ""
    user: UserName | None = None
    role: Role = "member"
    read_only: Flag = False
    days: Annotated[int, Field(ge=1, le=3650)] | None = None


class Narrowing(Query):
    tools: Patterns | None


class Revocation(Query):
    key_id: Line


@pages.get(_KEYS)
def show_keys(page: Page) -> Answer:
    asked = parse(KeysQuery, page.query())
    everyone = asked.everyone and page.caller.is_admin
    caller = page.caller if everyone else page.caller.as_member()
    found = sorted(filter(asked.admits, keys.all_keys(page.gateway, caller, ("api", "grant"))), key=_sort_key)
    shown = found[asked.offset : asked.offset + _PAGE_SIZE]
    used = reports.last_uses(page.gateway, caller.project_id, shown)
    return page.render(
        "keys.html", asked=asked, shown=shown, total=len(found), size=_PAGE_SIZE, everyone=everyone, used=used
    )


@pages.post(_KEYS, needs=Caller.must_be_writer, form_of=show_keys)
def create_key(page: Page) -> Answer:
    given = page.parse(KeyForm)
    if "user" in page.form and given.user is None:
        raise BadRequest("Give the user whose key it is.")
    user = given.user or page.caller.user
    made = keys.create_key(
        page.gateway,
        page.caller,
        user if user == page.caller.user else user.strip(),  # only a typed name has stray spaces
        role=given.role,
        read_only=given.read_only,
        expires_in=given.days and given.days * DAY,
        name=given.name,
        tools=parse(Narrowing, {"tools": page.lines("tools") or None}).tools,
    )
    return new_keys.redirect_to_show(page, made, _NEW_KEY, everyone=made.key.user != page.caller.user)


@pages.get(_NEW_KEY)
def show_new_key(page: Page) -> Answer:
    return new_keys.show_once(page, lambda made: page.render("new_key.html", made=made))


@pages.post(f"{_KEYS}/revoke", needs=Caller.must_be_writer, form_of=show_keys)
def revoke_key(page: Page) -> Answer:
    keys.revoke_key(page.gateway, page.caller, page.parse(Revocation).key_id)
    asked = parse(KeysQuery, page.query())
    return redirect(address(_KEYS, everyone=asked.everyone, query=asked.query, done="revoked"))


def _sort_key(key: Key) -> tuple[object, ...]:
    return key.kind, sort_key(key.user), sort_key(key.name), key.created_at
