"""A result too large to send is stored for a day, and only its caller can fetch it."""

import json
import logging
import time

from pydantic_core import PydanticSerializationError, to_json

from toolbay.domain import limits
from toolbay.domain.errors import NotFound, Unavailable
from toolbay.domain.ids import new_id
from toolbay.domain.keys import Caller
from toolbay.domain.results import KeptResult, ToolResult, fits_lambda, text_block
from toolbay.domain.site import Site
from toolbay.services.blobs import RESULT_SECONDS, results_folder
from toolbay.services.calls.run import CallAnswer
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout

logger = logging.getLogger(__name__)

_BEGINNING_CHARACTERS = 16_000


def fit(gateway: Gateway, caller: Caller, site: Site, answer: CallAnswer) -> CallAnswer:
    """The answer as it is, or with only its result's beginning and the URL of the whole, if that could be stored."""
    result = answer.result
    data = _as_json(result)
    if len(data) <= limits.INLINE_RESULT_BYTES and fits_lambda(result, len(data)):
        return answer
    beginning = result.beginning(_BEGINNING_CHARACTERS) or data[:_BEGINNING_CHARACTERS].decode(errors="ignore")
    note = f"The tool ran, but its result takes {len(data):,} bytes, and that was only its beginning. "
    try:
        url = site.result(_store(gateway, caller, data))
        note += f"For a day, the whole is at {url} (send the same Authorization header)."
    except Unavailable as cause:
        logger.error("A large result could not be stored. %s", cause)
        url = None
        note += f"The rest is lost, as it could not be stored: {cause}"
    cut = ToolResult([text_block(beginning), text_block(note)], is_error=result.is_error)
    return CallAnswer(answer.account, cut, url, is_cut=True)


def _as_json(result: ToolResult) -> bytes:
    try:
        return to_json(result.as_mcp())  # straight to bytes, where `json` makes two copies of up to four times the size
    except PydanticSerializationError:  # half of a surrogate pair, from the caller's own words in an error
        return json.dumps(result.as_mcp(), ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _store(gateway: Gateway, caller: Caller, data: bytes) -> str:
    result_id = new_id()
    gateway.backend.blobs.put(_blob_name(caller, result_id), data)
    record = Layout(caller.project_id).results[result_id]
    gateway.records.commit(record.put(KeptResult(caller.user), expires_at=time.time() + RESULT_SECONDS))
    return result_id


def fetch(gateway: Gateway, caller: Caller, result_id: str) -> str | bytes:
    """A short-lived link where the back end has them, as Lambda could not send so much. Otherwise the result."""
    kept = gateway.records.value(Layout(caller.project_id).results[result_id])
    name = _blob_name(caller, result_id)
    found = kept and kept.user == caller.user and (gateway.backend.blobs.link(name) or gateway.backend.blobs.get(name))
    if not found:
        raise NotFound("You have no stored result with that id. Results are kept for a day.")
    return found


def _blob_name(caller: Caller, result_id: str) -> str:
    return f"{results_folder(caller.project_id)}{result_id}.json"
