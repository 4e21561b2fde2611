"""Routes for connectors and their snapshots."""

from typing import Annotated, Any, cast

from pydantic import AfterValidator, BeforeValidator, Field
from typing_extensions import TypedDict

from toolbay.domain import limits
from toolbay.domain.accounts import Sync
from toolbay.domain.connectors import Auth, Kind, OAuthClient, Protocol, Transport
from toolbay.domain.keys import Caller
from toolbay.domain.views import Status
from toolbay.services.connectors import configure, status
from toolbay.services.connectors.configure import ConnectorSettings, OAuthSettings
from toolbay.services.refresh import fetch
from toolbay.web.api import Api
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Flag, Line, Query, Time, Word, iso_or_none

api = Api()

CONNECTOR = "/v1/mcp-connectors/{connectionKey}"

_TRANSPORT_NAMES = {
    "http": "streamable_http",
    "streamable-http": "streamable_http",
    "streamableHttp": "streamable_http",
}

Words = Annotated[list[Word], Field(max_length=limits.TOOLS_PER_SNAPSHOT)]


class OAuthBody(Body):
    client_id: Word | None = None
    client_secret: Word | None = Field(None, repr=False)
    scopes: list[Word] = Field([], max_length=100)


class ConnectorBody(Body):
    """A field that is null goes back to its default."""

    url: Annotated[Word, AfterValidator(str.strip)] | None = Field(None, description="Without one, it is search-only.")
    auth: Auth | None = None
    display_name: Line | None = None
    description: Annotated[str, Field(max_length=4000)] | None = None
    provider_id: Line | None = None
    category: Line | None = None
    transport: Annotated[Transport, BeforeValidator(lambda name: _TRANSPORT_NAMES.get(str(name), name))] | None = None
    protocol: Protocol | None = Field(None, description="Pins the MCP revision. `legacy` is any with a handshake.")
    read_only: bool | None = None
    enabled_tools: Words | None = Field(None, description="When given, all other tools are off.")
    disabled_tools: Words | None = None
    read_only_tools: Words | None = Field(None, description="Tools that count as read-only, whatever the server says.")
    review_changes: bool | None = None
    oauth: OAuthBody | None = None

    def settings(self) -> ConnectorSettings:
        given = {name: getattr(self, name) for name in self.model_fields_set}
        if self.oauth:
            given["oauth"] = OAuthSettings(self.oauth.client_id, self.oauth.client_secret, tuple(self.oauth.scopes))
        frozen = {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}
        return cast("ConnectorSettings", frozen)


class SaveQuery(Query):
    drop_accounts: Flag = Field(False, description="Lets a change of url or auth delete the connector's accounts.")


class ToolsQuery(Query):
    cursor: str = Field("0", pattern=r"^[0-9]{1,9}$", description="The previous page's nextCursor.")


class SnapshotBody(Body, extra="ignore"):
    """A `tools/list` result. A tool that cannot be used is skipped, with a warning."""

    tools: list[Any]


class SyncAnswer(TypedDict):
    at: Time | None
    error: str | None
    unauthorized: bool
    warnings: list[str]


class OAuthAnswer(TypedDict):
    clientId: str | None
    hasClientSecret: bool
    scopes: list[str]


class ConnectorAnswer(TypedDict):
    connectionKey: str
    kind: Kind
    url: str | None
    auth: Auth
    displayName: str
    description: str
    providerId: str
    category: str
    transport: Transport
    protocol: Protocol
    readOnly: bool
    enabledTools: list[str] | None
    disabledTools: list[str]
    readOnlyTools: list[str]
    reviewChanges: bool
    oauth: OAuthAnswer | None
    status: Status
    sync: SyncAnswer


class SnapshotAnswer(TypedDict):
    toolCount: int
    warnings: list[str]


class Tools(TypedDict):
    tools: list[dict[str, Any]]
    nextCursor: str | None


class Queued(TypedDict):
    queued: bool


@api.route("PUT", CONNECTOR, "mcpConnectors.put", needs=Caller.must_be_manager)
def put_connector(request: Request, connection_key: str, query: SaveQuery, body: ConnectorBody) -> ConnectorAnswer:
    """Create or replace a connector"""
    gateway, caller = request.gateway, request.caller
    saved = configure.put_connector(gateway, caller, connection_key, body.settings(), drop_accounts=query.drop_accounts)
    return _answer(status.report_on(gateway, caller, saved))


@api.route("PATCH", CONNECTOR, "mcpConnectors.patch", needs=Caller.must_be_manager)
def patch_connector(request: Request, connection_key: str, query: SaveQuery, body: ConnectorBody) -> ConnectorAnswer:
    """Change the given settings of a connector"""
    gateway, caller, drop = request.gateway, request.caller, query.drop_accounts
    saved = configure.patch_connector(gateway, caller, connection_key, body.settings(), drop_accounts=drop)
    return _answer(status.report_on(gateway, caller, saved))


@api.route("GET", CONNECTOR, "mcpConnectors.get", needs=Caller.must_be_admin)
def get_connector(request: Request, connection_key: str) -> ConnectorAnswer:
    """Read a connector's settings and status"""
    return _answer(status.inspect_connector(request.gateway, request.caller, connection_key))


@api.route("DELETE", CONNECTOR, "mcpConnectors.delete", status=204, needs=Caller.must_be_manager)
def delete_connector(request: Request, connection_key: str) -> None:
    """Delete a connector with its accounts"""
    configure.delete_connector(request.gateway, request.caller, connection_key)


@api.route("GET", f"{CONNECTOR}/snapshot", "mcpConnectors.getSnapshot", needs=Caller.must_be_admin)
def get_snapshot(request: Request, connection_key: str, query: ToolsQuery) -> Tools:
    """Read the full definitions of the connector's tools that the caller sees"""
    page = status.list_tools(request.gateway, request.caller, connection_key, int(query.cursor))
    return {"tools": [tool.definition for tool in page.values], "nextCursor": page.cursor}


@api.route("PUT", f"{CONNECTOR}/snapshot", "mcpConnectors.putSnapshot", needs=Caller.must_be_manager)
def put_snapshot(request: Request, connection_key: str, body: SnapshotBody) -> SnapshotAnswer:
    """Give a search-only connector its tools"""
    fetched = fetch.upload_snapshot(request.gateway, request.caller, connection_key, body.tools)
    return {"toolCount": len(fetched.snapshot.tools), "warnings": list(fetched.warnings)}


@api.route("POST", f"{CONNECTOR}/refresh", "mcpConnectors.refresh", status=202, needs=Caller.must_be_manager)
def refresh(request: Request, connection_key: str) -> Queued:
    """Ask a connector's server for its tools again, for every account"""
    configure.request_refresh(request.gateway, request.caller, connection_key)
    return {"queued": True}


def sync_answer(sync: Sync | None) -> SyncAnswer:
    if sync is None:
        return {"at": None, "error": None, "unauthorized": False, "warnings": []}
    return {
        "at": iso_or_none(sync.at),
        "error": sync.error,
        "unauthorized": sync.unauthorized,
        "warnings": list(sync.warnings),
    }


def _answer(report: status.ConnectorReport) -> ConnectorAnswer:
    connector, oauth = report.connector, report.connector.oauth
    return {
        "connectionKey": connector.key,
        "kind": connector.kind,
        "url": connector.url,
        "auth": connector.auth,
        "displayName": connector.display_name,
        "description": connector.description,
        "providerId": connector.provider_id,
        "category": connector.category,
        "transport": connector.transport,
        "protocol": connector.protocol,
        "readOnly": connector.read_only,
        "enabledTools": None if connector.enabled_tools is None else list(connector.enabled_tools),
        "disabledTools": list(connector.disabled_tools),
        "readOnlyTools": list(connector.read_only_tools),
        "reviewChanges": connector.review_changes,
        "oauth": _oauth(oauth) if oauth else None,
        "status": report.status,
        "sync": sync_answer(report.sync),
    }


def _oauth(client: OAuthClient) -> OAuthAnswer:
    return {"clientId": client.client_id, "hasClientSecret": bool(client.sealed_secret), "scopes": list(client.scopes)}
