"""Applying the `oauth` of a request to a connector's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from toolbay.domain.connectors import OAuthClient, kept_names

_OPTIONS = kept_names(OAuthClient)
_DEFAULTS = OAuthClient()


@dataclass(frozen=True, slots=True)
class OAuthSettings:
    """The fields that a request names: `client_secret`, and those of `OAuthClient`. None stands for the default."""

    given: Mapping[str, Any] = field(repr=False)
    is_partial: bool = False  # it changes only what it names, whichever fields those are

    @property
    def client_secret(self) -> str | None:
        return self.given.get("client_secret")

    def applied_to(self, stored: OAuthClient | None) -> OAuthClient:
        """Without the new secret, which the caller seals.

        A request that names no option replaces the whole client, as in the first release. Any other changes only what
        it names. A secret that stays keeps its pinned issuer, so it goes nowhere new.
        """
        if stored and not (self.is_partial or self.given.keys() & _OPTIONS):
            stored = stored.without_client()
        before = stored or _DEFAULTS
        changes = {
            name: getattr(_DEFAULTS, name) if value is None else value
            for name, value in self.given.items()
            if name != "client_secret"
        }
        after = replace(before, **changes)
        is_same_client = after.client_id == before.client_id and "client_secret" not in self.given
        return after if is_same_client else without_secret(after)


def without_secret(client: OAuthClient) -> OAuthClient:
    """Its pinned issuer goes too, as that is there to guard the secret."""
    return replace(client, sealed_secret=None, issuer=None)
