"""Showing a new key once, on a page that can be reloaded without making another.

The key is never stored, so it gets from the form's answer to that page in a cookie, which the page deletes.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from toolbay.domain.errors import Unauthorized
from toolbay.domain.keys import Key
from toolbay.services.identity import authentication
from toolbay.services.identity.keys import Minted
from toolbay.web.dashboard import cookies
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address

_COOKIE = "new_key"
_SECONDS = 60


class NewKey(NamedTuple):
    key: Key
    text: str


def redirect_to_show(page: Page, made: Minted, path: str, **query: object) -> Answer:
    answer = redirect(address(path, **query, made=made.key.id))
    answer.cookies.append(cookies.keep(page, _COOKIE, made.token.text, _SECONDS))
    return answer


def show_once(page: Page, render: Callable[[NewKey | None], Answer]) -> Answer:
    answer = render(made := _carried(page))
    if made:
        answer.cookies.append(cookies.forget(page, _COOKIE))
    return answer


def _carried(page: Page) -> NewKey | None:
    """Only one that this person made, as another port of the same host can set a cookie too."""
    if text := cookies.read(page, _COOKIE):
        with suppress(Unauthorized):
            owner = authentication.identify(page.gateway, text)
            wanted = page.caller.project_id, page.query().get("made"), page.caller.user
            if owner.key and (owner.project_id, owner.key.id, owner.key.made_by) == wanted:
                return NewKey(owner.key, text)
    return None
