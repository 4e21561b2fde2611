"""Ending the stdio servers whose connector or account was deleted or changed, perhaps by another process."""

from functools import partial

from toolbay.services.connectors.lookup import read_account
from toolbay.services.credentials import account_secrets
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.upstream.targets import Target


def end_outdated_processes(gateway: Gateway) -> None:
    """It reads only the records of the servers that are running."""
    gateway.upstreams.end_outdated_processes(partial(_current_target, gateway))


def _current_target(gateway: Gateway, identity: str) -> Target | None:
    project_id, generation, account_id = identity.split("/")
    if (found := read_account(gateway, Layout(project_id), generation, account_id)) is None:
        return None
    return account_secrets.target_of(gateway, project_id, found.connector.value, found.account.value)
