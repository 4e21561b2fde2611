"""Tells when a server has forgotten a session. The specification says 404, but servers say it in many other ways."""

import re
from enum import Enum, auto

from mcp import MCPError
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from toolbay.upstream.mcp.connection import Connection
from toolbay.upstream.mcp.refusals import HttpRefusal, is_unauthorized

REFUSALS = HttpRefusal, MCPError, AuthorizationRequiredError

_PROBE_SECONDS = 2
_ABOUT_SESSIONS = re.compile(r"session|initiali[sz]", re.IGNORECASE)
# And not "closed" or "terminated", which a request that was already running is told too.
_NO_SUCH_SESSION = re.compile(r"not found|unknown|invalid|no valid|missing|expired|not initiali", re.IGNORECASE)


class Loss(Enum):
    BEFORE_THE_REQUEST = auto()  # so it did not run, and may be sent again
    AT_SOME_TIME = auto()  # perhaps because the request crashed the server


async def diagnose(error: Exception, connection: Connection, *, is_new: bool) -> Loss | None:
    """None if the session is not at fault. `is_new` says that it was opened for this very request."""
    if isinstance(error, HttpRefusal) and error.is_wrong_session_or_protocol:
        return Loss.BEFORE_THE_REQUEST
    if is_new or (connection.session is None and connection.transport != "sse"):
        return None
    if is_unauthorized(error) and not (isinstance(error, HttpRefusal) and error.names_request):
        return Loss.BEFORE_THE_REQUEST
    # A tool may fail in the same words, so another request must be refused just as this one was.
    if not _may_mean_loss(error) or _gist(error) != await _probe(connection):
        return None
    was_turned_away = error.status < 500 if isinstance(error, HttpRefusal) else _NO_SUCH_SESSION.search(str(error))
    return Loss.BEFORE_THE_REQUEST if was_turned_away else Loss.AT_SOME_TIME


def _may_mean_loss(error: Exception) -> bool:
    if isinstance(error, HttpRefusal):
        return error.status in (401, 410, 500) or (error.status != 429 and bool(_ABOUT_SESSIONS.search(error.said)))
    is_answer = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError | RequestTimeoutError)
    return is_answer and bool(_ABOUT_SESSIONS.search(str(error)))


async def _probe(connection: Connection) -> object:
    try:
        await connection.request("tools/list", {}, probe_seconds=_PROBE_SECONDS)
    except Exception as error:
        return _gist(error)
    return None


def _gist(error: Exception) -> object:
    """What two refusals for one cause have in common. An HTTP body may hold the request's id or the time."""
    if isinstance(error, HttpRefusal):
        return error.status
    return (error.code, error.message) if isinstance(error, MCPError) else type(error)
