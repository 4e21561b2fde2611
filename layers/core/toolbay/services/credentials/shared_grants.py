"""Telling whether revoking a grant could sign another account out.

Many services keep one grant for each person and OAuth client, and end all of its tokens when one is revoked. Two
accounts may therefore share a grant if they have the same client, unless the service named two different people.
"""

from itertools import islice

from toolbay.domain.accounts import Account
from toolbay.domain.upstream_grants import Grantee, GrantHolder
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.storage.sign_in_layout import grant_holders
from toolbay.storage.vault import Binding

_PAGE_SIZE = 20
_MOST_OPENED = 1000  # each is a request to KMS


def hold(layout: Layout, account: Account) -> list[Write]:
    """The writes that record an account as the holder of its new grant."""
    grant_id = str(account.grant_id)
    holder = _holder(layout, account)
    return [grant_holders(grantee.client)[grant_id].put(holder)] if (grantee := Grantee.named_in(grant_id)) else []


def release(grant_id: str) -> list[Write]:
    return [grant_holders(grantee.client)[grant_id].delete()] if (grantee := Grantee.named_in(grant_id)) else []


def may_be_shared(gateway: Gateway, layout: Layout, grantee: Grantee, *, has_own_client: bool) -> bool:
    """Whether some account still uses a grant that the service may count as this grantee's."""
    for prefix in grantee.same_person_prefixes:
        for stored in gateway.records.stream(grant_holders(grantee.client, prefix), first_page=_PAGE_SIZE):
            if _is_in_use(gateway, stored.value):
                return True
            # Or each grant of a deleted connector would read the holders of all the others.
            gateway.records.commit(stored.slot.delete())
    return not has_own_client and _first_release_grant_is_alike(gateway, layout, grantee)


def _first_release_grant_is_alike(gateway: Gateway, layout: Layout, grantee: Grantee) -> bool:
    """Its grants have no holder's record, so they are opened. Their ids sort first."""
    from toolbay.upstream.oauth import sign_in  # it imports the MCP SDK

    first = gateway.records.scan(layout.upstream_grants, limit=1)
    if not first or Grantee.named_in(first[0].slot.address.name):
        return False
    accounts = (stored.value for stored in gateway.records.stream(layout.all_accounts))
    holders = (_holder(layout, each) for each in accounts if each.grant_id and not Grantee.named_in(each.grant_id))
    for holder in islice(holders, _MOST_OPENED):
        sealed = gateway.records.value(layout.upstream_grants[holder.grant_id])
        binding = Binding(layout.project_id, holder.generation, holder.account_id)
        grant = sealed and gateway.vault.try_open(sealed, binding)
        if grant and grantee.may_be_same_person(sign_in.read_grant(grant).grantee) and _is_in_use(gateway, holder):
            return True
    return next(holders, None) is not None


def _is_in_use(gateway: Gateway, holder: GrantHolder) -> bool:
    layout, records = Layout(holder.project_id), gateway.records
    account = records.value(layout.accounts(holder.owner, holder.generation)[holder.account_id])
    if account is None or account.grant_id != holder.grant_id or records.get(layout.revocations[holder.grant_id]):
        return False
    connector = records.value(layout.connectors[account.key])
    return connector is not None and connector.generation == account.generation


def _holder(layout: Layout, account: Account) -> GrantHolder:
    return GrantHolder(str(account.grant_id), layout.project_id, account.generation, account.owner, account.id)
