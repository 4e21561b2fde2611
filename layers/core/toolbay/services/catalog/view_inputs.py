"""The records that a caller's view is made from, read once for each revision."""

from collections.abc import Mapping, Set
from dataclasses import replace

from toolbay.domain.access import Access
from toolbay.domain.connectors import Connector
from toolbay.domain.keys import Caller
from toolbay.domain.publication import Publication
from toolbay.domain.views import ViewInputs
from toolbay.services.catalog import published
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.services.identity.projects import stored_project
from toolbay.storage.archive import Damaged
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced
from toolbay.storage.records import retry_races

_RECORD_BYTES = 1000  # roughly, in memory
_APPROVAL_BYTES = 150
_MADE_FROM_THE_PROJECT = ("view-inputs", "view", "listing", "scope", "suggestions")
_ANY_MEMBER = Access(owner=None, read_only=False, is_stranger=False)


def inputs_of(gateway: Gateway, caller: Caller) -> ViewInputs:
    try:
        return _cached(gateway, caller)
    except Raced:
        return retry_races(lambda: _cached(gateway, authentication.with_current_revisions(gateway, caller)))()


def _cached(gateway: Gateway, caller: Caller) -> ViewInputs:
    project_id, revision, access = caller.project_id, caller.project_revision, caller.access
    place, version = ("view-inputs", project_id, access), (revision, caller.user_revision)
    return gateway.cache.get(place, version, lambda: _read(gateway, Layout(project_id), revision, access))


def _read(gateway: Gateway, layout: Layout, revision: int, access: Access) -> tuple[ViewInputs, int]:
    shared = gateway.cache.get(("project", layout.project_id), revision, lambda: _read_shared(gateway, layout))
    if access.owner is None:
        return replace(shared, access=access), 0
    own, choices = gateway.records.values(layout.accounts(access.owner)), layout.defaults(access.owner)
    chosen = {each.slot.address.name.removeprefix(choices.prefix): each.value for each in gateway.records.scan(choices)}
    _check_still_published(gateway, layout, shared.publication)
    inputs = replace(shared, access=access, accounts=[*shared.accounts, *own], chosen=chosen)
    return inputs, 8 * len(inputs.accounts) + _RECORD_BYTES * len(own)


def _read_shared(gateway: Gateway, layout: Layout) -> tuple[ViewInputs, int]:
    records = gateway.records
    publication = records.value(layout.publication)
    project = stored_project(gateway, layout.project_id).value
    connectors = {connector.key: connector for connector in records.values(layout.connectors)}
    accounts = records.values(layout.accounts(None))
    embedding = records.value(layout.embedding) if gateway.model else None
    _check_still_published(gateway, layout, publication)
    approved = _approved(gateway, project.id, connectors)
    gateway.cache.drop(_MADE_FROM_THE_PROJECT, project.id)
    inputs = ViewInputs(_ANY_MEMBER, project, connectors, approved, accounts, {}, publication, embedding)
    return inputs, _RECORD_BYTES * (len(connectors) + len(accounts))


def _check_still_published(gateway: Gateway, layout: Layout, publication: Publication | None) -> None:
    """Raise Raced if an index was published while we read the accounts, as they drop the snapshots it replaced."""
    current = gateway.records.value(layout.publication)
    if (current and current.plan) != (publication and publication.plan):
        raise Raced


def _approved(gateway: Gateway, project_id: str, connectors: Mapping[str, Connector]) -> dict[str, Set[str]]:
    under_review = [connector for connector in connectors.values() if connector.review_changes]
    return {connector.generation: approvals_of(gateway, project_id, connector) for connector in under_review}


def approvals_of(gateway: Gateway, project_id: str, connector: Connector) -> Set[str]:
    """The tool versions that passed review. If that list is lost, every tool is held until it is approved again."""
    if (digest := connector.approvals) is None:
        return frozenset()

    def load() -> tuple[Set[str], int]:
        versions = gateway.archive(project_id).approvals(digest)
        return versions, _APPROVAL_BYTES * len(versions)

    try:
        return gateway.cache.get(("approvals", project_id, connector.generation), digest, load)
    except Damaged as damage:
        published.report_damage(gateway, project_id, damage)
        return frozenset()
