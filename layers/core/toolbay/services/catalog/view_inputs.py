"""The records that a caller's view is made from, read once for each revision."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

from toolbay.domain.connectors import Connector
from toolbay.domain.keys import Caller
from toolbay.domain.publication import Embedding, Publication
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
_MADE_FROM_THE_PROJECT = ("standing", "view", "listing", "scope", "suggestions")


@dataclass(frozen=True, slots=True, eq=False)
class Standing:
    """ViewInputs, with the index that was published when they were read."""

    holdings: ViewInputs
    publication: Publication | None
    embedding: Embedding | None


def audience_of(caller: Caller) -> tuple[str | None, bool]:
    """Callers of one audience see the same. Users who never had an account or a default of their own are one."""
    return caller.user if caller.user_revision or caller.is_stranger else None, caller.read_only


def standing_of(gateway: Gateway, caller: Caller) -> Standing:
    try:
        return _cached_standing(gateway, caller)
    except Raced:
        return retry_races(lambda: _cached_standing(gateway, authentication.with_current_revisions(gateway, caller)))()


def _cached_standing(gateway: Gateway, caller: Caller) -> Standing:
    place = "standing", caller.project_id, audience_of(caller)
    return gateway.cache.get(place, (caller.project_revision, caller.user_revision), lambda: _read_own(gateway, caller))


def _read_own(gateway: Gateway, caller: Caller) -> tuple[Standing, int]:
    layout = Layout(caller.project_id)
    place = "project", caller.project_id
    shared = gateway.cache.get(place, caller.project_revision, lambda: _read_shared(gateway, layout))
    holdings = replace(shared.holdings, read_only=caller.read_only)
    if caller.is_stranger:
        holdings = _open_to_anyone(holdings)
    elif caller.user_revision:
        own = gateway.records.values(layout.accounts(caller.user))
        choices = layout.defaults(caller.user)
        chosen = {
            each.slot.address.name.removeprefix(choices.prefix): each.value for each in gateway.records.scan(choices)
        }
        holdings = replace(holdings, accounts=[*holdings.accounts, *own], chosen=chosen)
        _check_still_published(gateway, layout, shared.publication)
    added = len(holdings.accounts) - len(shared.holdings.accounts)
    return replace(shared, holdings=holdings), 8 * len(holdings.accounts) + _RECORD_BYTES * max(added, 0)


def _read_shared(gateway: Gateway, layout: Layout) -> tuple[Standing, int]:
    records = gateway.records
    publication = records.value(layout.publication)
    project = stored_project(gateway, layout.project_id).value
    connectors = {connector.key: connector for connector in records.values(layout.connectors)}
    accounts = records.values(layout.accounts(None))
    embedding = records.value(layout.embedding) if gateway.model else None
    _check_still_published(gateway, layout, publication)
    holdings = ViewInputs(
        project, connectors, _approved(gateway, project.id, connectors), accounts, {}, read_only=False
    )
    gateway.cache.drop(_MADE_FROM_THE_PROJECT, project.id)
    return Standing(holdings, publication, embedding), _RECORD_BYTES * (len(connectors) + len(accounts))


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


def _open_to_anyone(holdings: ViewInputs) -> ViewInputs:
    connectors = {key: each for key, each in holdings.connectors.items() if each.auth == "none" and not each.command}
    return replace(holdings, connectors=connectors)
