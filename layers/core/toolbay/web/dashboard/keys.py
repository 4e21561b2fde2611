"""A person's keys and connected clients, or for an admin everyone's."""

from typing import Annotated

from pydantic import Field

from toolbay.domain.keys import Caller, Role
from toolbay.services.audit import reports
from toolbay.services.identity import keys
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.templating import address
from toolbay.web.wire import Flag, Line, Paging, Patterns, Query, UserName, parse

pages = Pages()

_KEYS = "/dashboard/keys"


class KeysQuery(Paging):
    everyone: Flag = False


class NewKey(Query):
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
    found = keys.list_keys(page.gateway, caller, asked.cursor, asked.limit, ("api", "grant"))
    used = reports.last_uses(page.gateway, caller.project_id, found.values)
    return page.render("keys.html", found=found, everyone=everyone, used=used)


@pages.post(_KEYS, needs=Caller.must_be_writer, form_of=show_keys)
def create_key(page: Page) -> Answer:
    given = page.parse(NewKey)
    user = given.user or page.caller.user
    made = keys.create_key(
        page.gateway,
        page.caller,
        user if user == page.caller.user else user.strip(),  # only a typed name has stray spaces
        role=given.role,
        read_only=given.read_only,
        expires_in=given.days and given.days * 24 * 3600,
        name=given.name,
        tools=parse(Narrowing, {"tools": page.lines("tools") or None}).tools,
    )
    return page.render("new_key.html", made=made)


@pages.post(f"{_KEYS}/revoke", needs=Caller.must_be_writer, form_of=show_keys)
def revoke_key(page: Page) -> Answer:
    keys.revoke_key(page.gateway, page.caller, page.parse(Revocation).key_id)
    return redirect(address(_KEYS, everyone=parse(KeysQuery, page.query()).everyone, done="revoked"))
