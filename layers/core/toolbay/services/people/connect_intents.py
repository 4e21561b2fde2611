"""What an app asks of a person with a sign-in link: to connect one account, and then to come back."""

import time
from dataclasses import replace

from toolbay.domain.errors import BadRequest, NotFound
from toolbay.domain.keys import Caller, ConnectIntent, Key, OpenedIntent
from toolbay.domain.site import origin_of
from toolbay.services.catalog import listing
from toolbay.services.catalog.views import view_of
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication, projects
from toolbay.storage.ports import Put
from toolbay.storage.sign_in_layout import opened_intents

_KEPT_SECONDS = 12 * 3600


def check(gateway: Gateway, caller: Caller, user: str, intent: ConnectIntent) -> None:
    if intent.connection_key is None:
        if intent.account_id or intent.return_url:
            raise BadRequest("accountId and returnUrl belong to connecting an account. Give a connectionKey too.")
        return
    if intent.return_url is not None and not _may_return_to(gateway, caller, intent.return_url):
        raise BadRequest("returnUrl is not within the project's returnOrigins. Add its origin with PATCH /v1/project.")
    invited = authentication.with_current_revisions(gateway, Caller(caller.project_id, user))
    if (listed := listing.find_listed(view_of(gateway, invited), intent.connection_key)) is None:
        raise NotFound("connectionKey names no connector that this user can see. GET /v1/mcp-connectors lists them.")
    if intent.account_id and not any((each.id, each.owner) == (intent.account_id, user) for each in listed.accounts):
        raise NotFound("accountId is not one of that user's own accounts on that connector.")


def opening(project_id: str, link: Key) -> list[Put]:
    """The write that goes with using a link, if it has an account to connect."""
    if not (link.errand and link.errand.connection_key):
        return []
    slot = opened_intents(project_id, link.user)[link.id]
    return [slot.put(OpenedIntent(link.errand), expires_at=time.time() + _KEPT_SECONDS)]


def find(gateway: Gateway, caller: Caller, link_id: str) -> OpenedIntent | None:
    return gateway.records.value(opened_intents(caller.project_id, caller.user)[link_id])


def fulfil(gateway: Gateway, caller: Caller, link_id: str, opened: OpenedIntent, account_id: str) -> None:
    slot = opened_intents(caller.project_id, caller.user)[link_id]
    gateway.records.commit(slot.put(replace(opened, connected=account_id), expires_at=time.time() + _KEPT_SECONDS))


def return_url(gateway: Gateway, caller: Caller, intent: ConnectIntent) -> str | None:
    """None if it has none, or if the project no longer allows it."""
    return intent.return_url if intent.return_url and _may_return_to(gateway, caller, intent.return_url) else None


def _may_return_to(gateway: Gateway, caller: Caller, url: str) -> bool:
    return origin_of(url) in projects.stored_project(gateway, caller.project_id).value.return_origins
