"""What a PUT or a DELETE of a connector would do. Nothing is written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolbay.domain import names, setting_changes
from toolbay.domain.connectors import Connector
from toolbay.domain.keys import Caller
from toolbay.domain.setting_changes import Changes
from toolbay.services.connectors import configure, given_settings, tool_switches
from toolbay.services.connectors.given_settings import GivenSettings
from toolbay.services.connectors.oauth_settings import OAuthSettings, without_secret
from toolbay.services.credentials import account_secrets
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout

_NEW_SECRET = "new"  # unlike any sealed secret, so it shows as a change


@dataclass(frozen=True, slots=True)
class Preview:
    before: Connector | None
    changes: Changes = ()
    drops_accounts: bool = False
    warnings: Sequence[str] = ()


def of_put(gateway: Gateway, caller: Caller, key: str, settings: GivenSettings) -> Preview:
    """Raises what the PUT would, but for the limit on connectors, which depends on what else is added or deleted."""
    layout, before = _read(gateway, caller, key)
    after = given_settings.applied(gateway.settings, key, before, settings)
    moves = before is not None and before.destination != after.destination
    if after.oauth:
        client = without_secret(after.oauth) if moves else after.oauth
        given: OAuthSettings | None = settings.get("oauth")
        if given and given.client_secret:
            kept = None if moves else _sealed_if_same(gateway, layout, before, client.client_id, given.client_secret)
            client = replace(client, sealed_secret=kept or _NEW_SECRET)
        after = replace(after, oauth=client)
    drops_accounts = before is not None and moves and configure.has_credentials(gateway, layout, before)
    warnings = [] if moves else tool_switches.unmatched_names(gateway, caller, after)
    return Preview(before, setting_changes.of_connector(before, after), drops_accounts, warnings)


def of_delete(gateway: Gateway, caller: Caller, key: str) -> Preview:
    """A command's environment counts as an account, as it holds someone's secrets too."""
    layout, before = _read(gateway, caller, key)
    if before is None:
        return Preview(None)
    drops_accounts = before.takes_credentials and configure.has_credentials(gateway, layout, before)
    if before.command:
        accounts = gateway.records.values(layout.accounts(None, before.generation))
        drops_accounts = any(account_secrets.secrets_of(gateway, layout.project_id, each) for each in accounts)
    return Preview(before, setting_changes.of_connector(before, None), drops_accounts)


def _read(gateway: Gateway, caller: Caller, key: str) -> tuple[Layout, Connector | None]:
    caller.must_be_admin()
    names.check_key(key)
    layout = Layout(caller.project_id)
    return layout, gateway.records.value(layout.connectors[key])


def _sealed_if_same(
    gateway: Gateway, layout: Layout, before: Connector | None, client_id: str | None, secret: str
) -> str | None:
    if not (before and before.oauth and before.oauth.sealed_secret and before.oauth.client_id == client_id):
        return None
    stored = gateway.vault.try_open(
        before.oauth.sealed_secret, account_secrets.client_binding(layout.project_id, before)
    )
    return before.oauth.sealed_secret if stored == secret else None
