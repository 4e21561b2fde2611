"""Routes for connectors and their snapshots."""

from collections.abc import Iterable
from typing import Any, Literal, cast

from pydantic import Field

from toolbay.answers import ConnectorAnswer, Queued, SnapshotAnswer, SyncAnswer, Tools
from toolbay.domain.accounts import Sync
from toolbay.domain.connectors import CredentialHint
from toolbay.domain.keys import Caller
from toolbay.domain.times import iso_or_none
from toolbay.domain.tools import Tool
from toolbay.services.connectors import configure, refresh_requests, status
from toolbay.services.refresh import uploads
from toolbay.web.api import Api
from toolbay.web.management.connector_settings import ConnectorBody, settings_answer
from toolbay.web.paging import OffsetCursor, page_of
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Flag, Query

api = Api()

CONNECTOR = "/v1/mcp-connectors/{connectionKey}"


class SaveQuery(Query):
    drop_accounts: Flag = Field(False, description="Lets a change of url or auth delete the connector's accounts.")


class ToolsQuery(Query):
    cursor: OffsetCursor = "0"


class SnapshotQuery(ToolsQuery):
    uploaded: Flag = Field(False, description="Give the tools that were uploaded instead, whether or not they are on.")


class CredentialHintBody(Body):
    place: Literal["header", "query"] = "header"
    name: str = Field("", max_length=200)
    scheme: str = Field("", max_length=200, description="The word before the token, such as Bearer.")


class SnapshotBody(Body, extra="ignore"):
    """A `tools/list` result. A tool that cannot be used is skipped, with a warning."""

    tools: list[Any]
    credential_hint: CredentialHintBody | None = Field(None, description="For an API, as a GET gave it.")


class DocumentBody(Body, extra="allow"):
    """A Swagger 2.0 or OpenAPI 3 document. An operation that cannot be used is skipped, with a warning."""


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
def get_snapshot(request: Request, connection_key: str, query: SnapshotQuery) -> Tools:
    """Read the full definitions of the connector's tools that the caller sees"""
    gateway, caller, start = request.gateway, request.caller, int(query.cursor)
    if not query.uploaded:
        return _page_of(status.list_tools(gateway, caller, connection_key, start), start)
    tools, hint = uploads.uploaded_tools(gateway, caller, connection_key)
    page = _page_of(tools[start:], start)
    if hint:
        page["credentialHint"] = {"place": hint.place, "name": hint.name, "scheme": hint.scheme}
    return page


@api.route("PUT", f"{CONNECTOR}/snapshot", "mcpConnectors.putSnapshot", needs=Caller.must_be_manager)
def put_snapshot(request: Request, connection_key: str, body: SnapshotBody) -> SnapshotAnswer:
    """Upload the tools of a search-only connector, of a function written for AgentCore, or of an exported API"""
    hint = CredentialHint(**dict(body.credential_hint)) if body.credential_hint else None
    fetched = uploads.upload_snapshot(request.gateway, request.caller, connection_key, body.tools, hint)
    return {"toolCount": len(fetched.snapshot.tools), "warnings": list(fetched.warnings)}


@api.route("PUT", f"{CONNECTOR}/document", "mcpConnectors.putDocument", needs=Caller.must_be_manager)
def put_document(request: Request, connection_key: str, body: DocumentBody) -> SnapshotAnswer:
    """Give an API's connector its OpenAPI or Swagger document"""
    fetched = uploads.upload_document(request.gateway, request.caller, connection_key, body.model_extra)
    return {"toolCount": len(fetched.snapshot.tools), "warnings": list(fetched.warnings)}


@api.route("POST", f"{CONNECTOR}/refresh", "mcpConnectors.refresh", status=202, needs=Caller.must_be_manager)
def refresh(request: Request, connection_key: str) -> Queued:
    """Ask a connector's server for its tools again, for every account"""
    refresh_requests.request_refresh(request.gateway, request.caller, connection_key)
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


def _page_of(tools: Iterable[Tool], start: int) -> Tools:
    page = page_of((tool.definition for tool in tools), start)
    return {"tools": page.values, "nextCursor": page.cursor}


def _answer(report: status.ConnectorReport) -> ConnectorAnswer:
    connector = report.connector
    named = {"connectionKey": connector.key, "kind": connector.kind, **settings_answer(connector)}
    return cast("ConnectorAnswer", named | {"status": report.status, "sync": sync_answer(report.sync)})
