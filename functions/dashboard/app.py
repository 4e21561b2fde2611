"""The dashboard's pages."""

from toolbay.web.dashboard import (
    accounts,
    assets,
    audit,
    callback,
    calls,
    changes,
    clients,
    connect_intents,
    connector,
    connector_settings,
    home,
    keys,
    project,
    rules,
    search,
    signing_in,
    tool,
    users,
)
from toolbay.web.dashboard.routing import Pages

handler = Pages(
    assets.api,
    home.pages,
    connector.pages,
    accounts.pages,
    callback.pages,
    connect_intents.pages,
    connector_settings.pages,
    changes.pages,
    signing_in.pages,
    search.pages,
    tool.pages,
    calls.pages,
    clients.pages,
    keys.pages,
    audit.pages,
    project.pages,
    users.pages,
    rules.pages,
)
