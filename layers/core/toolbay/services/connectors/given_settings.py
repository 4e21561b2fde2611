"""A connector as it would be with the settings of a request. Nothing is written here."""

from collections.abc import Mapping
from dataclasses import MISSING, fields, replace
from typing import Any

from toolbay.domain.connectors import SETTINGS, Command, Connector, OAuthClient, default_oauth_client, kept_names
from toolbay.domain.errors import BadRequest
from toolbay.domain.ids import new_id
from toolbay.providers.catalog import providers
from toolbay.services.connectors import consistency
from toolbay.services.connectors.oauth_settings import OAuthSettings
from toolbay.settings import Settings

# Values by the names in `SETTINGS`. None stands for the default, and `oauth` is an `OAuthSettings`.
GivenSettings = Mapping[str, Any]

_DEFAULTS = {each.name: each.default for each in fields(Connector) if each.default is not MISSING}
_RESET_BY_PUT = dict.fromkeys(SETTINGS.keys() - kept_names(Connector) - {"oauth"})  # `_oauth_after` sees to that one


def applied(
    operator: Settings,
    key: str,
    before: Connector | None,
    settings: GivenSettings,
    *,
    is_patch: bool = False,
    command: Command | None = None,
) -> Connector:
    """Raises if they do not go together. The caller seals a new client secret, and starts a new generation."""
    base = before or Connector(key, generation=new_id(), display_name=key, provider_id=key)
    settings = settings if is_patch else {**_RESET_BY_PUT, **settings}
    given = {name for name, value in settings.items() if value is not None}
    after = replace(_with_settings(base, settings), command=command or base.command)
    after = consistency.without_what_no_longer_applies(base, after, given)
    after = replace(after, oauth=_oauth_after(base, after, settings, is_patch=is_patch))
    consistency.check(operator, after, given)
    return after


def _with_settings(connector: Connector, settings: GivenSettings) -> Connector:
    provider_id = settings.get("provider_id", connector.provider_id) or connector.key
    defaults = _DEFAULTS | {"provider_id": provider_id, "display_name": connector.key}
    if known := providers().get(provider_id):
        defaults |= {"display_name": known.name, "category": known.category, "description": known.description}
    changes: dict[str, Any] = {
        name: defaults[name] if value is None else value for name, value in settings.items() if name != "oauth"
    }
    return replace(connector, **changes)


def _oauth_after(before: Connector, after: Connector, settings: GivenSettings, *, is_patch: bool) -> OAuthClient | None:
    given: OAuthSettings | None = settings.get("oauth")
    if given and after.auth != "oauth":
        raise BadRequest("oauth belongs with auth 'oauth'. Set that, or leave oauth out.")
    if after.auth != "oauth" or (given is None and "oauth" in settings):
        return None
    stored = before.oauth
    if stored and (before.url != after.url or not (given or is_patch)):
        stored = stored.without_client()
    return given.applied_to(stored or default_oauth_client(after.kind)) if given else stored
