"""For admins: adding a connector, its settings, and deleting it."""

from typing import Any

from toolbay.domain.connectors import Connector
from toolbay.domain.errors import BadRequest, Conflict, ToolbayError
from toolbay.domain.ids import json_digest
from toolbay.domain.keys import Caller
from toolbay.domain.openapi.conversion import convert
from toolbay.services.connectors import configure, oauth_connect, status
from toolbay.services.connectors.given_settings import GivenSettings
from toolbay.services.connectors.lookup import find_connector
from toolbay.web import wire
from toolbay.web.dashboard import destinations
from toolbay.web.dashboard.connector import CONNECTOR, subject_of
from toolbay.web.dashboard.page import HOME, Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.templating import address, connector_path
from toolbay.web.management.connector_settings import ConnectorBody

pages = Pages()

_ADD = "/dashboard/add"
_SETTINGS = f"{CONNECTOR}/settings"


@pages.get(_ADD, needs=Caller.must_be_manager)
def show_new_connector(page: Page) -> Answer:
    return page.render("new_connector.html", kind=_asked_kind(page))


@pages.post(_ADD, needs=Caller.must_be_manager, form_of=show_new_connector)
def add_connector(page: Page) -> Answer:
    kind, content = _asked_kind(page), destinations.read_file(page)
    if kind == "openapi" and (content is None) == (not page.field("documentUrl")):
        raise BadRequest("Give either the document's URL or its file.")
    given = {"groups": page.lines("groups") or None, **destinations.destination_of(page, kind), **_carried(page)}
    settings = _settings(page, "displayName", "category", "documentUrl", **given)
    added = configure.create_connector(page.gateway, page.caller, page.field("connectionKey"), settings)
    try:
        if content is not None:
            destinations.upload(page, added.key, kind, content)
    except ToolbayError:
        configure.delete_connector(page.gateway, page.caller, added.key)
        raise
    return redirect(address(connector_path(added.key), done="added"))


@pages.get(_SETTINGS, needs=Caller.must_be_manager)
def show_settings(page: Page, key: str) -> Answer:
    subject, connector = subject_of(page, key), status.inspect_connector(page.gateway, page.caller, key).connector
    callback = oauth_connect.registered_callback(page.site, connector)
    return page.render(
        "connector_settings.html",
        subject=subject,
        connector=connector,
        callback=callback,
        access_version=_access_version(connector),
        protocol_version=_protocol_version(connector),
    )


@pages.post(_SETTINGS, needs=Caller.must_be_manager, form_of=show_settings)
def save_settings(page: Page, key: str) -> Answer:
    flags = {name: name in page.form for name in ("readOnly", "reviewChanges", "checkArguments")}
    return _save(page, key, _settings(page, "displayName", "category", "description", **flags))


@pages.post(f"{_SETTINGS}/protocol", needs=Caller.must_be_manager, form_of=show_settings)
def save_protocol(page: Page, key: str) -> Answer:
    if page.field("seenProtocol") != _protocol_version(find_connector(page.gateway, page.caller, key).value):
        raise Conflict("These settings have changed since you opened this page, so nothing was saved. Look again.")
    given = {"timeoutSeconds": page.number("timeoutSeconds"), "forwardIdentity": "forwardIdentity" in page.form}
    return _save(page, key, _settings(page, **given, **_carried(page)))


@pages.post(f"{_SETTINGS}/access", needs=Caller.must_be_manager, form_of=show_settings)
def save_access(page: Page, key: str) -> Answer:
    connector, groups = find_connector(page.gateway, page.caller, key).value, page.lines("groups")
    if page.field("seen") != _access_version(connector):
        raise Conflict("Who can use it has changed since you opened this page, so nothing was saved. Look again.")
    is_open = page.field("audience") == "everyone"
    if is_open and groups and groups != list(connector.groups or ()):
        raise BadRequest("You gave groups, but left it visible to everyone. Choose “Admins, and the groups below”.")
    given = {"groups": None if is_open else groups, "callsPerMinute": page.number("callsPerMinute")}
    return _save(page, key, _settings(page, **given))


@pages.post(f"{_SETTINGS}/server", needs=Caller.must_be_manager, form_of=show_settings)
def save_server(page: Page, key: str) -> Answer:
    kind = find_connector(page.gateway, page.caller, key).value.given_kind or "remote"
    given = _settings(page, **destinations.destination_of(page, kind))
    return _save(page, key, given, drop_accounts=True)  # its dialog says so


@pages.post(f"{_SETTINGS}/document", needs=Caller.must_be_manager, form_of=show_settings)
def save_document(page: Page, key: str) -> Answer:
    connector, content = find_connector(page.gateway, page.caller, key).value, destinations.read_file(page)
    if content is None and not page.field("documentUrl"):
        raise BadRequest("Choose a file, or give the document's URL." if connector.url else "Choose a file.")
    if content is None:
        return _save(page, key, _settings(page, "documentUrl"))
    if connector.document_url:
        convert(content)  # so that a bad file leaves the URL in place
        _save(page, key, _settings(page, documentUrl=None))
    destinations.upload(page, key, connector.kind, content)
    return redirect(address(connector_path(key), done="uploaded"))


@pages.post(f"{_SETTINGS}/oauth", needs=Caller.must_be_manager, form_of=show_settings)
def save_oauth_client(page: Page, key: str) -> Answer:
    client = {name: page.field(name) or None for name in ("clientId", "clientSecret")}
    client |= {
        name: page.field(name) or None for name in ("grant", "authorizationUrl", "tokenUrl") if name in page.form
    }
    given = _settings(page, oauth={**client, "scopes": page.field("scopes").split()})
    return _save(page, key, given, drop_accounts="dropForEndpoints" in page.form)


@pages.post(f"{_SETTINGS}/oauth-options", needs=Caller.must_be_manager, form_of=show_settings)
def save_oauth_options(page: Page, key: str) -> Answer:
    lines = (line.partition("=") for line in page.field("authorizationParams").splitlines() if line.strip())
    options = {
        "authorizationParams": {name.strip(): value.strip() for name, _, value in lines},
        "issuer": page.field("issuer") or None,
        **{name: name in page.form for name in ("assumePkce", "sendResource")},
    }
    return _save(page, key, _settings(page, oauth=options), drop_accounts="dropAccounts" in page.form)


@pages.post(f"{CONNECTOR}/refresh", needs=Caller.must_be_manager)
def refresh_connector(page: Page, key: str) -> Answer:
    configure.request_refresh(page.gateway, page.caller, key)
    return redirect(address(connector_path(key), done="refreshing"))


@pages.post(f"{CONNECTOR}/delete", needs=Caller.must_be_manager)
def delete_connector(page: Page, key: str) -> Answer:
    configure.delete_connector(page.gateway, page.caller, key)
    return redirect(address(HOME, done="deleted"))


def _asked_kind(page: Page) -> str:
    kind = page.field("kind") or page.query().get("kind")
    return kind if kind in ("openapi", "lambda") else "remote"


def _access_version(connector: Connector) -> str:
    return json_digest([connector.groups, connector.calls_per_minute])[:16]


def _protocol_version(connector: Connector) -> str:
    return json_digest(
        [
            connector.resources,
            connector.prompts,
            connector.questions,
            connector.timeout_seconds,
            connector.forward_identity,
        ]
    )[:16]


def _carried(page: Page) -> dict[str, bool]:
    return {name: name in page.form for name in ("resources", "prompts", "questions")}


def _settings(page: Page, *texts: str, **others: Any) -> GivenSettings:
    """Checked as the API checks them. A text that was left blank goes back to its default."""
    return wire.parse(ConnectorBody, {name: page.field(name) or None for name in texts} | others).settings()


def _save(page: Page, key: str, settings: GivenSettings, *, drop_accounts: bool = False) -> Answer:
    configure.patch_connector(page.gateway, page.caller, key, settings, drop_accounts=drop_accounts)
    return redirect(address(connector_path(key, "settings"), done="settings"))
