"""The access token that a connector gets with its own client's secret, kept for every process."""

import json
import time
from dataclasses import dataclass

from toolbay.domain.connectors import OAuthClient
from toolbay.domain.ids import json_digest
from toolbay.domain.times import DAY
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Raced
from toolbay.storage.records import Slot, Stored, version_of
from toolbay.storage.vault import Binding

_KEPT_SECONDS = DAY


def slot_of(layout: Layout, account_id: str) -> Slot[str]:
    return layout.upstream_grants[f"client_{account_id}"]


@dataclass(frozen=True, slots=True)
class SealedClientTokens:
    """A `GrantStore`. The OAuth library takes its lock in it, so racing processes ask for one token."""

    gateway: Gateway
    binding: Binding
    client: OAuthClient
    client_binding: Binding

    @property
    def id(self) -> str:
        """What other settings left behind counts as nothing, so a mended secret is tried at once."""
        client = self.client
        return json_digest([client.client_id, client.sealed_secret, client.scopes, client.send_resource])

    def get(self) -> str | None:
        return self._value_of(self.gateway.records.get(self._slot))

    def compare_and_set(self, expected: str | None, value: str | None) -> bool:
        stored = self.gateway.records.get(self._slot)
        if self._value_of(stored) != expected:
            return False
        sealed = self.gateway.vault.seal(json.dumps({self.id: value}), self.binding)
        try:
            write = self._slot.put(sealed, expect=version_of(stored), expires_at=time.time() + _KEPT_SECONDS)
            self.gateway.records.commit(write)
        except Raced:
            return False
        return True

    def client_secret(self, client_id: str) -> str | None:
        return self.client.sealed_secret and self.gateway.vault.open(self.client.sealed_secret, self.client_binding)

    @property
    def _slot(self) -> Slot[str]:
        return slot_of(Layout(self.binding.project), self.binding.account)

    def _value_of(self, stored: Stored[str] | None) -> str | None:
        opened = self.gateway.vault.try_open(stored.value, self.binding) if stored else None
        value: str | None = json.loads(opened or "{}").get(self.id)
        return value
