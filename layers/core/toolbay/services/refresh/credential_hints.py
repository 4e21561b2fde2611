"""Reading an API's document before anyone has an account, for what its connect form should ask."""

from contextlib import suppress
from dataclasses import replace

from toolbay.domain.connectors import Connector, CredentialHint
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.targets import Target


def find_if_missing(gateway: Gateway, layout: Layout, connector: Connector) -> None:
    """A document that needs a credential itself leaves the form as it is."""
    if connector.document_url and connector.auth == "headers" and connector.credential_hint is None:
        with suppress(UpstreamError):
            listing = gateway.upstreams.list_tools(Target.without_account(layout.project_id, connector, {}))
            _store(gateway, layout, connector, listing.credential_hint)


@retry_races
def _store(gateway: Gateway, layout: Layout, seen: Connector, hint: CredentialHint | None) -> None:
    stored = gateway.records.get(layout.connectors[seen.key])
    if stored and stored.value.document_url == seen.document_url:
        gateway.records.commit(stored.replace(replace(stored.value, credential_hint=hint)))
