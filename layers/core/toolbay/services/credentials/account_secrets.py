"""An account's secrets: sealing them, and opening them for a driver."""

import json
import logging
import time
from dataclasses import dataclass, replace

from toolbay.domain.accounts import Account, Dialect
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import ToolbayError
from toolbay.domain.headers import caller_headers
from toolbay.domain.keys import Caller, user_tag
from toolbay.domain.times import DAY
from toolbay.services.credentials.client_tokens import SealedClientTokens
from toolbay.services.credentials.upstream_grants import SealedUpstreamGrant
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import Slot
from toolbay.storage.vault import OAUTH_CLIENT, Binding
from toolbay.upstream.targets import GrantStore, Target

logger = logging.getLogger(__name__)

_SESSION_SECONDS = 7 * DAY


def identity_of(project_id: str, generation: str, account_id: str) -> str:
    return f"{project_id}/{generation}/{account_id}"


def binding_of(project_id: str, account: Account) -> Binding:
    return Binding(project_id, account.generation, account.id)


def client_binding(project_id: str, connector: Connector) -> Binding:
    """The binding of the secret of the connector's own OAuth client."""
    return Binding(project_id, connector.generation, OAUTH_CLIENT)


def with_secret(gateway: Gateway, project_id: str, account: Account, secret: str) -> Account:
    return replace(account, sealed=gateway.vault.seal(secret, binding_of(project_id, account)))


def secrets_of(gateway: Gateway, project_id: str, account: Account) -> dict[str, str]:
    """Its headers and query parameters, or a command's environment."""
    return json.loads(gateway.vault.open(account.sealed, binding_of(project_id, account))) if account.sealed else {}


def target_of(gateway: Gateway, project_id: str, connector: Connector, account: Account) -> Target:
    binding = binding_of(project_id, account)
    secrets = secrets_of(gateway, project_id, account)
    session = _SealedSession(gateway, Layout(project_id).upstream_sessions[account.id], binding)
    identity = identity_of(project_id, account.generation, account.id)
    grant: GrantStore | None = None
    if connector.oauth and connector.uses_client_credentials:
        grant = SealedClientTokens(gateway, binding, connector.oauth, client_binding(project_id, connector))
    elif account.grant_id:
        grant = SealedUpstreamGrant(
            gateway, account.grant_id, binding, connector.oauth, client_binding(project_id, connector)
        )
    return Target(identity, connector, secrets, known_dialect(connector, account), session, grant)


def as_caller(gateway: Gateway, target: Target, account: Account, caller: Caller) -> Target:
    """The target with the caller's identity, and a session of their own, as a server may remember who opened one."""
    tag, project_id = user_tag(caller.user), caller.project_id
    slot = Layout(project_id).callers_sessions(account.id)[tag]
    return replace(
        target,
        identity=f"{target.identity}/{tag}",
        session=_SealedSession(gateway, slot, binding_of(project_id, account)),
        caller_headers=caller_headers(caller.user, caller.groups),
    )


def known_dialect(connector: Connector, account: Account) -> Dialect | None:
    """The stored dialect, unless the admin's settings contradict it or the server failed, as after an upgrade."""
    dialect = account.dialect
    if dialect is None or account.failed:
        return None
    transport_fits = connector.transport in ("auto", dialect.transport) or dialect.transport == "stdio"
    is_legacy = not dialect.is_modern
    protocol_fits = connector.protocol in ("auto", dialect.revision) or (connector.protocol == "legacy" and is_legacy)
    return dialect if transport_fits and protocol_fits else None


@dataclass(frozen=True, slots=True)
class _SealedSession:
    """A stored MCP session only saves a handshake, so no call fails for want of one."""

    gateway: Gateway
    slot: Slot[str]
    binding: Binding

    def load(self) -> str | None:
        """One that does not open counts as none, and the next handshake's session replaces it."""
        sealed = self.gateway.records.value(self.slot)
        return sealed and self.gateway.vault.try_open(sealed, self.binding)

    def save(self, value: str | None) -> None:
        try:
            if value is None:
                self.gateway.records.commit(self.slot.delete())
            else:
                sealed = self.gateway.vault.seal(value, self.binding)
                self.gateway.records.commit(self.slot.put(sealed, expires_at=time.time() + _SESSION_SECONDS))
        except ToolbayError as error:
            logger.warning("An MCP session could not be stored. %s", error)
