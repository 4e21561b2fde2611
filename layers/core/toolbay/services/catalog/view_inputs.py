"""The records that a caller's view is made from, read once for each revision."""

from collections.abc import Mapping, Set

from toolbay.domain.accounts import Account
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import NotFound
from toolbay.domain.keys import Caller
from toolbay.domain.projects import Project
from toolbay.domain.publication import Embedding, Publication
from toolbay.domain.views import OwnAccounts, ViewInputs
from toolbay.services.catalog import published, shared_records
from toolbay.services.gateway import Gateway
from toolbay.services.identity import authentication
from toolbay.storage.archive import Damaged
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced
from toolbay.storage.records import decode, retry_races

_RECORD_BYTES = 1000  # roughly, in memory
_APPROVAL_BYTES = 150
_MADE_FROM_THE_PROJECT = ("own-accounts", "view", "own-view", "listing", "scope", "suggestions")


def inputs_of(gateway: Gateway, caller: Caller) -> tuple[ViewInputs, OwnAccounts | None]:
    """The second is None for a user who has never had an account or a default of their own."""
    try:
        return _cached(gateway, caller)
    except Raced:
        return retry_races(lambda: _cached(gateway, authentication.with_current_revisions(gateway, caller)))()


def _cached(gateway: Gateway, caller: Caller) -> tuple[ViewInputs, OwnAccounts | None]:
    project_id, revision, cache = caller.project_id, caller.project_revision, gateway.cache
    shared = cache.get(("project", project_id), revision, lambda: _read_shared(gateway, Layout(project_id), revision))
    if not caller.user_revision:
        return shared, None
    place, version = ("own-accounts", project_id, caller.user), (shared, caller.user_revision)
    return shared, cache.get(place, version, lambda: _read_own(gateway, Layout(project_id), caller.user, shared))


def _read_own(gateway: Gateway, layout: Layout, user: str, shared: ViewInputs) -> tuple[OwnAccounts, int]:
    accounts, choices = gateway.records.values(layout.accounts(user)), layout.defaults(user)
    chosen = {choices.name_of(each): each.value for each in gateway.records.scan(choices)}
    _check_still_published(gateway, layout, shared.publication)
    return OwnAccounts(accounts, chosen), _RECORD_BYTES * len(accounts)


def _read_shared(gateway: Gateway, layout: Layout, revision: int) -> tuple[ViewInputs, int]:
    copy = shared_records.read_copy(gateway, layout, revision)
    stored = copy or shared_records.read(gateway, layout)
    if not stored.project:
        raise NotFound("There is no project with that id.")
    publication = decode(Publication, stored.publication[0]) if stored.publication else None
    if copy is None:
        _check_still_published(gateway, layout, publication)
    connectors = {each.key: each for each in (decode(Connector, data) for data in stored.connectors)}
    inputs = ViewInputs(
        decode(Project, stored.project[0]),
        connectors,
        _approved(gateway, layout.project_id, connectors),
        [decode(Account, data) for data in stored.accounts],
        publication,
        decode(Embedding, stored.embedding[0]) if stored.embedding and gateway.model else None,
    )
    gateway.cache.drop(_MADE_FROM_THE_PROJECT, layout.project_id)
    return inputs, _RECORD_BYTES * (len(connectors) + len(inputs.accounts))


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
