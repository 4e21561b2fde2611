"""Upstream grants, which are accounts' OAuth tokens: storing them, and revoking them once no account needs them.

A grant is a record of its own, so that refreshing its tokens invalidates no cache. Each sign-in makes a new one.
"""

import logging
import time
from dataclasses import dataclass, replace

from toolbay.domain.accounts import Account
from toolbay.domain.connectors import OAuthClient
from toolbay.domain.jobs import RevokeGrant
from toolbay.domain.upstream_grants import Grantee, Revocation
from toolbay.services.credentials import shared_grants
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced, Write
from toolbay.storage.vault import Binding
from toolbay.upstream.errors import UpstreamError

logger = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 60
_MOST_TRIES = 12  # each wait is twice the last, so these span about a day and a half


@dataclass(frozen=True, slots=True)
class SealedUpstreamGrant:
    """The MCP client's `GrantStore`."""

    gateway: Gateway
    id: str
    binding: Binding
    client: OAuthClient | None
    client_binding: Binding

    def get(self) -> str | None:
        sealed = self.gateway.records.value(Layout(self.binding.project).upstream_grants[self.id])
        return sealed and self.gateway.vault.open(sealed, self.binding)

    def compare_and_set(self, expected: str | None, value: str | None) -> bool:
        """Never creates a grant, so a refresh that ends late cannot bring back one that was removed."""
        records, vault = self.gateway.records, self.gateway.vault
        stored = records.get(Layout(self.binding.project).upstream_grants[self.id])
        if stored is None or vault.open(stored.value, self.binding) != expected:
            return False
        try:
            records.commit(stored.delete() if value is None else stored.replace(vault.seal(value, self.binding)))
        except Raced:
            return False
        return True

    def client_secret(self, client_id: str) -> str | None:
        if self.client and self.client.client_id == client_id and self.client.sealed_secret:
            return self.gateway.vault.open(self.client.sealed_secret, self.client_binding)
        return None


def detach_grant(layout: Layout, account: Account | None) -> tuple[list[Write], list[RevokeGrant]]:
    """Return the writes that schedule the revocation of an account's grant, and the jobs to queue after them."""
    if account is None or account.grant_id is None:
        return [], []
    revocation = Revocation(account.grant_id, account.generation, account.id)
    return [layout.revocations[account.grant_id].put(revocation)], [RevokeGrant(layout.project_id, account.grant_id)]


def revocations_due(gateway: Gateway, project_id: str) -> list[RevokeGrant]:
    waiting = gateway.records.values(Layout(project_id).revocations)
    return [RevokeGrant(project_id, each.grant_id) for each in waiting if _is_due(each)]


def revoke_grant(gateway: Gateway, job: RevokeGrant) -> None:
    layout, records = Layout(job.project_id), gateway.records
    slot, grant = layout.revocations[job.grant_id], layout.upstream_grants[job.grant_id]
    revocation = records.value(slot)
    if revocation is None or not _is_due(revocation):
        return
    try:
        _revoke_at_server(gateway, layout, revocation)
    except UpstreamError as error:
        if revocation.failures + 1 < _MOST_TRIES:
            due = time.time() + _pause_after(revocation.failures + 1)
            records.commit(slot.put(replace(revocation, due=due, failures=revocation.failures + 1)))
            return
        logger.warning("The grant of account %s is deleted, but could not be revoked: %s", revocation.account_id, error)
    records.commit(slot.delete(), grant.delete(), *shared_grants.release(job.grant_id))


def _pause_after(failures: int) -> float:
    return _FIRST_RETRY_SECONDS * 2.0 ** (failures - 1)


def _is_due(revocation: Revocation) -> bool:
    """A time much further off than its pause allows was set by a clock that ran ahead."""
    return not 0 < revocation.due - time.time() <= 2 * _pause_after(revocation.failures)


def _revoke_at_server(gateway: Gateway, layout: Layout, revocation: Revocation) -> None:
    from toolbay.upstream.oauth import sign_in  # it imports the MCP SDK, which removing an account must not wait for

    if (sealed := gateway.records.value(layout.upstream_grants[revocation.grant_id])) is None:
        return
    binding = Binding(layout.project_id, revocation.generation, revocation.account_id)
    if (grant := gateway.vault.try_open(sealed, binding)) is None:
        raise UpstreamError("It does not open with the gateway's key.")
    granted = sign_in.read_grant(grant)
    grantee = Grantee.named_in(revocation.grant_id) or granted.grantee  # a refresh may have dropped the ID token
    if shared_grants.may_be_shared(gateway, layout, grantee, has_own_client=granted.has_own_client):
        logger.info("The grant of account %s is not revoked, as another account may share it.", revocation.account_id)
    else:
        sign_in.revoke(gateway.upstreams.network, grant)
