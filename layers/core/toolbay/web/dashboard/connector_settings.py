"""For admins: a connector's settings, refreshing it and deleting it."""

from dataclasses import replace
from typing import Any

from toolbay.domain.connectors import Connector, default_oauth_client
from toolbay.domain.errors import BadRequest
from toolbay.domain.keys import Caller
from toolbay.domain.openapi.conversion import convert
from toolbay.services.connectors import configure, oauth_connect, refresh_requests
from toolbay.services.connectors.lookup import find_connector
from toolbay.web import wire
from toolbay.web.dashboard import destinations, edits
from toolbay.web.dashboard.edits import Edits
from toolbay.web.dashboard.page import HOME, Answer, Page, redirect
from toolbay.web.dashboard.paths import address, connector_path
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.subjects import CONNECTOR, subject_of
from toolbay.web.management.connector_settings import ConnectorBody, settings_answer

pages = Pages()

_SETTINGS = f"{CONNECTOR}/settings"
_OF_THE_SERVER = "url", "auth", "aws", "functionArn", "convention"


@pages.get(_SETTINGS, needs=Caller.must_be_manager)
def show_settings(page: Page, key: str) -> Answer:
    subject, connector = subject_of(page, key), find_connector(page.gateway, page.caller, key).value
    callback, seen = oauth_connect.registered_callback(page.site, connector), edits.seen(_as_in_the_forms(connector))
    return page.render("connector_settings.html", subject=subject, connector=connector, callback=callback, seen=seen)


_OF_THE_PAGE = {"needs": Caller.must_be_manager, "form_of": show_settings}


@pages.post(_SETTINGS, **_OF_THE_PAGE)
def save_settings(page: Page, key: str) -> Answer:
    given = page.texts("displayName", "category", "description") | page.checkboxes(
        "readOnly", "reviewChanges", "checkArguments"
    )
    return _save_edits(page, key, "general", given)


@pages.post(f"{_SETTINGS}/protocol", **_OF_THE_PAGE)
def save_protocol(page: Page, key: str) -> Answer:
    given = page.checkboxes("resources", "prompts", "questions", "forwardIdentity")
    return _save_edits(page, key, "protocol", given | {"timeoutSeconds": page.number("timeoutSeconds")})


@pages.post(f"{_SETTINGS}/access", **_OF_THE_PAGE)
def save_access(page: Page, key: str) -> Answer:
    groups, is_open = page.lines("groups"), page.field("audience") == "everyone"
    if is_open and groups and Edits.of(page, "access", {"groups": groups}).changed:
        raise BadRequest("You gave groups, but left it visible to everyone. Choose “Admins, and the groups below”.")
    given = {"groups": None if is_open else groups, "callsPerMinute": page.number("callsPerMinute")}
    return _save_edits(page, key, "access", given)


@pages.post(f"{_SETTINGS}/oauth", **_OF_THE_PAGE)
def save_oauth_client(page: Page, key: str) -> Answer:
    client = page.texts("clientId", "grant", "authorizationUrl", "tokenUrl") | {"scopes": page.field("scopes").split()}
    if page.field("clientSecret") or "removeSecret" in page.form:
        client |= page.texts("clientSecret")
    given = {f"oauth.{name}": value for name, value in client.items()}
    return _save_edits(page, key, "client", given, drop_accounts="dropForEndpoints" in page.form)


@pages.post(f"{_SETTINGS}/oauth-options", **_OF_THE_PAGE)
def save_oauth_options(page: Page, key: str) -> Answer:
    lines = (line.partition("=") for line in page.lines("authorizationParams"))
    options = page.texts("issuer") | page.checkboxes("assumePkce", "sendResource")
    options["authorizationParams"] = {name.strip(): value.strip() for name, _, value in lines}
    given = {f"oauth.{name}": value for name, value in options.items()}
    return _save_edits(page, key, "options", given, drop_accounts="dropAccounts" in page.form)


@pages.post(f"{_SETTINGS}/server", **_OF_THE_PAGE)
def save_server(page: Page, key: str) -> Answer:
    def check(current: Connector) -> None:
        Edits.of(page, "server", {}).check_unchanged(_as_in_the_forms(current), *_OF_THE_SERVER)

    check(connector := find_connector(page.gateway, page.caller, key).value)
    given = destinations.destination_of(page, connector.given_kind or "remote", connector.url)
    settings = wire.parse(ConnectorBody, given).settings()
    configure.patch_connector(page.gateway, page.caller, key, settings, drop_accounts=True, check=check)
    return redirect(address(connector_path(key), done="settings"))


@pages.post(f"{_SETTINGS}/document", **_OF_THE_PAGE)
def save_document(page: Page, key: str) -> Answer:
    connector, content = find_connector(page.gateway, page.caller, key).value, destinations.read_file(page)
    if content is None and not page.field("documentUrl"):
        raise BadRequest("Choose a file, or give the document's URL." if connector.url else "Choose a file.")
    if content is None:
        _patch(page, key, page.texts("documentUrl"))
        return redirect(address(connector_path(key), done="settings"))
    if connector.document_url:
        convert(content)  # so that a bad file leaves the URL in place
        _patch(page, key, {"documentUrl": None})
    destinations.upload(page, key, connector.kind, content)
    return redirect(address(connector_path(key), done="uploaded"))


@pages.post(f"{CONNECTOR}/refresh", needs=Caller.must_be_manager)
def refresh_connector(page: Page, key: str) -> Answer:
    refresh_requests.request_refresh(page.gateway, page.caller, key)
    return redirect(address(connector_path(key), done="refreshing"))


@pages.post(f"{CONNECTOR}/delete", needs=Caller.must_be_manager)
def delete_connector(page: Page, key: str) -> Answer:
    configure.delete_connector(page.gateway, page.caller, key)
    return redirect(address(HOME, done="deleted"))


def _as_in_the_forms(connector: Connector) -> dict[str, Any]:
    """The settings as the forms would send them back unchanged."""
    oauth = connector.oauth or default_oauth_client(connector.kind)
    settings: dict[str, Any] = settings_answer(replace(connector, oauth=oauth))
    settings |= {f"oauth.{name}": value for name, value in settings.pop("oauth").items()}
    return {name: None if value == "" else value for name, value in settings.items()}


def _save_edits(page: Page, key: str, form: str, given: dict[str, Any], *, drop_accounts: bool = False) -> Answer:
    made = Edits.of(page, form, given)
    own = {name: value for name, value in made.changed.items() if "." not in name}
    oauth = {name.removeprefix("oauth."): value for name, value in made.changed.items() if name not in own}
    settings = dict(wire.parse(ConnectorBody, own | ({"oauth": oauth} if oauth else {})).settings())
    if oauth:
        settings["oauth"] = replace(settings["oauth"], is_partial=True)
    if settings:
        configure.patch_connector(
            page.gateway,
            page.caller,
            key,
            settings,
            drop_accounts=drop_accounts,
            check=lambda current: made.check(_as_in_the_forms(current)),
        )
    return redirect(address(connector_path(key, "settings"), done="settings"))


def _patch(page: Page, key: str, given: dict[str, Any]) -> None:
    settings = wire.parse(ConnectorBody, given).settings()
    configure.patch_connector(page.gateway, page.caller, key, settings)
