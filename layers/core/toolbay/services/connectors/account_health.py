"""Recording what a call or a refresh has learnt of an account's credential."""

import time
from dataclasses import replace

from toolbay.domain.accounts import Account
from toolbay.services.connectors import syncs
from toolbay.services.connectors.lookup import AccountRecords, read_account
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races

_RESUME_SECONDS = 300


@retry_races
def deactivate(gateway: Gateway, project_id: str, account: Account) -> None:
    """Mark an account as needing a new sign-in. It keeps its id, its label and its place as the default."""
    if (found := _if_same_credential(gateway, project_id, account)) and found.account.value.active:
        gateway.records.commit(found.account.replace(replace(found.account.value, active=False)))


@retry_races
def mark_refused(gateway: Gateway, project_id: str, account: Account) -> None:
    """Record a call's 401 as a refresh's would be. The account stays active, so a later call or refresh can heal it."""
    if (found := _if_same_credential(gateway, project_id, account)) and not found.sync.value.unauthorized:
        # Not in the server's words, which may be about one caller of a shared account.
        error = "A call was refused: the server wants a valid credential (HTTP 401)."
        gateway.records.commit(
            found.account.replace(replace(found.account.value, failed=True, is_untried=False)),
            *syncs.update(Layout(project_id), found.sync, replace(found.sync.value, error=error, unauthorized=True)),
        )


@retry_races
def clear_refusal(gateway: Gateway, project_id: str, account: Account) -> None:
    """The server has taken the credential again. Refreshes that had backed off resume shortly."""
    if (found := _if_same_credential(gateway, project_id, account)) and (sync := found.sync.value).unauthorized:
        due = sync.due and min(sync.due, time.time() + _RESUME_SECONDS)
        healed = replace(sync, error=None, unauthorized=False, failures=0, due=due)
        gateway.records.commit(
            found.account.replace(replace(found.account.value, failed=False)),
            *syncs.update(Layout(project_id), found.sync, healed),
        )


def _if_same_credential(gateway: Gateway, project_id: str, account: Account) -> AccountRecords | None:
    """What was learnt is not about a credential that has replaced it since."""
    found = read_account(gateway, Layout(project_id), account.generation, account.id)
    return found if found and found.account.value.has_credential_of(account) else None
