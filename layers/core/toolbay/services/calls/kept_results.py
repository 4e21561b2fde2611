"""A result that was cut is stored for a day. Only its caller can read it, while they may still run its tool."""

import json
import time

from pydantic_core import PydanticSerializationError, from_json, to_json

from toolbay.domain import names
from toolbay.domain.errors import NotFound
from toolbay.domain.ids import json_digest, new_id
from toolbay.domain.keys import Caller
from toolbay.domain.results import KeptResult, ToolResult
from toolbay.services.blobs import RESULT_SECONDS, results_folder
from toolbay.services.calls.run import CallAnswer
from toolbay.services.catalog.views import view_of
from toolbay.services.gateway import Gateway
from toolbay.storage.call_layout import CallLayout
from toolbay.storage.ports import Put

_NO_SUCH_RESULT = "You have no stored result with that id. Results are kept for a day."


def as_json(result: ToolResult) -> bytes:
    try:
        return to_json(result.as_mcp())  # straight to bytes, where `json` makes two copies of up to four times the size
    except PydanticSerializationError:  # half of a surrogate pair, from the caller's own words in an error
        return json.dumps(result.as_mcp(), ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def store(gateway: Gateway, caller: Caller, data: bytes, source: CallAnswer | None) -> str:
    """Return its id. One of the gateway's own tools has no `source`."""
    if source and source.kept_as:
        return source.kept_as
    result_id = new_id()
    if source:
        connector = source.connector
        kept = KeptResult(caller.user, names.copy_paste_name(connector.key, source.tool_name), connector.generation)
    else:
        kept = KeptResult(caller.user, restrictions=_restrictions(gateway, caller))
    gateway.records.commit(put(gateway, caller.project_id, result_id, data, kept))
    return result_id


def put(gateway: Gateway, project_id: str, result_id: str, data: bytes, kept: KeptResult) -> Put:
    """Store the blob, and return the write that lets it be read."""
    gateway.backend.blobs.put(_blob_name(project_id, result_id), data)
    return CallLayout(project_id).results[result_id].put(kept, expires_at=time.time() + RESULT_SECONDS)


def fetch(gateway: Gateway, caller: Caller, result_id: str) -> str | bytes:
    """A short-lived link where the back end has them, as Lambda could not send so much. Otherwise the result."""
    _check_access(gateway, caller, result_id)
    return gateway.backend.blobs.link(_blob_name(caller.project_id, result_id)) or _read(gateway, caller, result_id)


def load(gateway: Gateway, caller: Caller, result_id: str) -> ToolResult:
    _check_access(gateway, caller, result_id)
    fields = from_json(_read(gateway, caller, result_id))
    return ToolResult(fields["content"], fields.get("structuredContent"), fields["isError"], fields.get("_meta"))


def _check_access(gateway: Gateway, caller: Caller, result_id: str) -> None:
    kept = gateway.records.value(CallLayout(caller.project_id).results[result_id])
    if kept is None or kept.user != caller.user:
        raise NotFound(_NO_SUCH_RESULT)
    if kept.tool is not None:
        owner = view_of(gateway, caller).owner_of_name(kept.tool)
        if owner is None or owner.connector.generation != kept.generation:
            raise NotFound("That result is from a tool that this key cannot run now, so it cannot read it.")
    elif (restrictions := _restrictions(gateway, caller)) and restrictions != kept.restrictions:
        raise NotFound(_NO_SUCH_RESULT)


def _restrictions(gateway: Gateway, caller: Caller) -> str | None:
    """A listing or a search may tell of any tool. So a restricted key reads only one made under equal restrictions."""
    view = view_of(gateway, caller)
    parts = [[each.key for each in view.hidden], view.access.tools]
    return json_digest(parts) if any(parts) else None


def _read(gateway: Gateway, caller: Caller, result_id: str) -> bytes:
    if (data := gateway.backend.blobs.get(_blob_name(caller.project_id, result_id))) is None:
        raise NotFound(_NO_SUCH_RESULT)
    return data


def _blob_name(project_id: str, result_id: str) -> str:
    """It begins with the time, by which old ones are found."""
    return f"{results_folder(project_id)}{result_id}.json"
