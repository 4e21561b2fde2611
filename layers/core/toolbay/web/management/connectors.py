"""Routes for connectors and their snapshots."""

from typing import Any, cast

from pydantic import Field

from toolbay.answers import ConnectorAnswer, Queued, SnapshotAnswer, SyncAnswer, Tools
from toolbay.domain.accounts import Sync
from toolbay.domain.keys import Caller
from toolbay.services.connectors import configure, status
from toolbay.services.refresh import uploads
from toolbay.web.api import Api
from toolbay.web.management.connector_settings import ConnectorBody, settings_answer
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Flag, Query, iso_or_none

api = Api()

CONNECTOR = "/v1/mcp-connectors/{connectionKey}"


class SaveQuery(Query):
    drop_accounts: Flag = Field(False, description="Lets a change of url or auth delete the connector's accounts.")


class ToolsQuery(Query):
    cursor: str = Field("0", pattern=r"^[0-9]{1,9}$", description="The previous page's nextCursor.")


class SnapshotBody(Body, extra="ignore"):
    """A `tools/list` result. A tool that cannot be used is skipped, with a warning."""

    tools: list[Any]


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
def get_snapshot(request: Request, connection_key: str, query: ToolsQuery) -> Tools:
    """Read the full definitions of the connector's tools that the caller sees"""
    page = status.list_tools(request.gateway, request.caller, connection_key, int(query.cursor))
    return {"tools": [tool.definition for tool in page.values], "nextCursor": page.cursor}


@api.route("PUT", f"{CONNECTOR}/snapshot", "mcpConnectors.putSnapshot", needs=Caller.must_be_manager)
def put_snapshot(request: Request, connection_key: str, body: SnapshotBody) -> SnapshotAnswer:
    """Give a search-only connector, or a function written for AgentCore, its tools"""
    fetched = uploads.upload_snapshot(request.gateway, request.caller, connection_key, body.tools)
    return {"toolCount": len(fetched.snapshot.tools), "warnings": list(fetched.warnings)}


@api.route("PUT", f"{CONNECTOR}/document", "mcpConnectors.putDocument", needs=Caller.must_be_manager)
def put_document(request: Request, connection_key: str, body: DocumentBody) -> SnapshotAnswer:
    """Give an API's connector its OpenAPI or Swagger document"""
    fetched = uploads.upload_document(request.gateway, request.caller, connection_key, body.model_extra)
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
    connector = report.connector
    named = {"connectionKey": connector.key, "kind": connector.kind, **settings_answer(connector)}
    return cast("ConnectorAnswer", named | {"status": report.status, "sync": sync_answer(report.sync)})
