"""Routes for change review."""

from pydantic import Field

from toolbay.answers import Approved, Change, Changes
from toolbay.domain.keys import Caller
from toolbay.domain.times import iso
from toolbay.services.connectors import change_list, change_review
from toolbay.web.api import Api
from toolbay.web.management.connectors import CONNECTOR
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Flag, Paging, Word

api = Api()


class ChangesQuery(Paging):
    held: Flag = Field(False, description="Only the changes that wait for approval.")


class Approval(Body):
    tool_name: Word
    hash: Word = Field(description="Of the version that was seen, as the list of changes gives it.")


@api.route("GET", f"{CONNECTOR}/changes", "changes.list", needs=Caller.must_be_admin)
def list_changes(request: Request, connection_key: str, query: ChangesQuery) -> Changes:
    """List the changes of a connector's tools, newest first"""
    gateway, caller = request.gateway, request.caller
    page = change_list.list_changes(gateway, caller, connection_key, query.cursor, query.limit, only_held=query.held)
    return {"changes": [_change(each) for each in page.values], "nextCursor": page.cursor}


@api.route("POST", f"{CONNECTOR}/changes/approve", "changes.approve", needs=Caller.must_be_manager)
def approve(request: Request, connection_key: str, body: Approval) -> Approved:
    """Approve one exact version of a tool"""
    change_review.approve(request.gateway, request.caller, connection_key, body.tool_name, body.hash)
    return {"toolName": body.tool_name, "hash": body.hash}


def _change(reviewed: change_list.ListedChange) -> Change:
    change = reviewed.change
    return {
        "toolName": change.tool.name,
        "kind": change.kind,
        "hash": change.tool.version,
        "status": reviewed.status,
        "at": iso(reviewed.at),
        "diff": reviewed.diff,
    }
