"""Finding the connector and account that serve a resource's URI, or a prompt's name."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from toolbay.domain import limits, names, resources
from toolbay.domain.accounts import Account
from toolbay.domain.errors import BadRequest
from toolbay.domain.excerpts import literal
from toolbay.domain.methods import READ_RESOURCE
from toolbay.domain.results import ResourceLink, ToolResult
from toolbay.domain.times import DAY
from toolbay.domain.views import ConnectorView, View
from toolbay.services.calls.check import CheckedCall
from toolbay.services.catalog.resources import Entry, by_precedence, entries_of, listed_by
from toolbay.services.gateway import Gateway
from toolbay.storage.call_layout import CallLayout
from toolbay.storage.ports import Put

if TYPE_CHECKING:
    from mcp.shared.uri_template import UriTemplate

_LINK_SECONDS = 7 * DAY
_MOST_LINKS = 500  # of one result


class ResourceSource(NamedTuple):
    owner: ConnectorView
    account: Account


def sources_of(
    gateway: Gateway, view: View, user: str, uri: str, owners: Iterable[ConnectorView]
) -> list[ResourceSource]:
    """At most one account of each connector: those that linked to the URI for this user, else those that list it."""
    carrying = {each.connector.key: each for each in owners if each.carries(READ_RESOURCE)}
    if not carrying or len(uri) > limits.URI_CHARACTERS:
        return []
    linked = [
        ResourceSource(owner, account)
        for link in gateway.records.values(CallLayout(view.project.id).resource_links(user, uri))
        if (owner := carrying.get(link.connection_key))
        for account in owner.accounts
        if account.id == link.account_id
    ]
    return linked or [each for owner in carrying.values() for each in islice(_listing(gateway, view, owner, uri), 1)]


def only_source(sources: list[ResourceSource], uri: str) -> ResourceSource | None:
    if len(sources) > 1:
        keys = " and ".join(each.owner.connector.key for each in sources)
        raise BadRequest(f"{literal(uri, 300)} could come from {keys}. Name one to toolbay_resource, as connectionKey.")
    return sources[0] if sources else None


def template_sources(gateway: Gateway, view: View, template: str) -> list[ResourceSource]:
    return [
        ResourceSource(owner, account)
        for owner in view.connectors.values()
        if owner.carries(READ_RESOURCE)
        for account in [
            each
            for each in by_precedence(owner)
            if resources.find(listed_by(gateway, view.project.id, each, "template"), "template", template)
        ][:1]
    ]


def prompt_named(gateway: Gateway, view: View, name: str) -> tuple[ConnectorView, Entry]:
    """By its MCP or copy-paste name."""
    for owner in view.named_by(name):
        for entry in entries_of(gateway, view.project.id, owner, "prompt"):
            if name in names.all_names(owner.connector.key, entry.listed["name"])[1:]:
                return owner, entry
    raise BadRequest(f"You have no prompt named {literal(name)}. prompts/list gives the names.")


def link_writes(project_id: str, user: str, call: CheckedCall, result: ToolResult) -> list[Put]:
    """The writes that let this user read the resources that a tool's result or a prompt links to."""
    if not call.connector.resources:
        return []
    messages = result.structured.get("messages") if isinstance(result.structured, dict) else None
    in_messages = (
        (each.get("content") for each in messages if isinstance(each, dict)) if isinstance(messages, list) else ()
    )
    uris = dict.fromkeys(
        uri
        for block in (*result.content, *in_messages)
        if isinstance(block, dict) and block.get("type") == "resource_link" and isinstance(uri := block.get("uri"), str)
    )
    link, layout = ResourceLink(call.connector.key, call.account.id), CallLayout(project_id)
    return [
        layout.resource_links(user, uri)[link.connection_key].put(link, expires_at=time.time() + _LINK_SECONDS)
        for uri in islice(uris, _MOST_LINKS)
    ]


def _listing(gateway: Gateway, view: View, owner: ConnectorView, uri: str) -> Iterator[ResourceSource]:
    """The accounts that list the URI, then those with a template that matches it."""
    snapshots = [(each, listed_by(gateway, view.project.id, each, "resource")) for each in by_precedence(owner)]
    yield from (ResourceSource(owner, account) for account, each in snapshots if resources.find(each, "resource", uri))
    for account, snapshot in snapshots:
        templates = (resources.as_listed(each)["uriTemplate"] for each in resources.entries(snapshot, "template"))
        if any(_matches(template, uri) for template in templates):
            yield ResourceSource(owner, account)


def _matches(template: str, uri: str) -> bool:
    """One that the SDK cannot match with, such as one with two variables side by side, matches by its beginning."""
    if parsed := _parsed(template):
        return parsed.match(uri) is not None
    return bool(beginning := template.partition("{")[0]) and uri.startswith(beginning)


@lru_cache(maxsize=4096)
def _parsed(template: str) -> "UriTemplate | None":
    from mcp.shared.uri_template import UriTemplate  # the SDK is slow to import, and most pages do without it

    with suppress(ValueError):
        return UriTemplate.parse(template)
    return None
