"""Turns any failure into a message that is safe to show. No library's own error text is passed on."""

from concurrent.futures import CancelledError

import httpx2
from mcp import MCPError
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError
from mcp_types import INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, URL_ELICITATION_REQUIRED
from pydantic import ValidationError
from pydantic_core import to_json

from toolbay.domain.excerpts import shorten
from toolbay.upstream.errors import (
    AnswerTooCostly,
    CredentialRejected,
    NotSent,
    TimedOut,
    Unreachable,
    UpstreamError,
)
from toolbay.upstream.mcp.inbox import NotMcp
from toolbay.upstream.mcp.refusals import HttpRefusal, RequestFailed
from toolbay.upstream.mcp.stdio import Exited, NotStarted
from toolbay.upstream.net.faults import NOT_MCP, network_fault
from toolbay.upstream.net.http import TooLarge
from toolbay.upstream.oauth import failures as oauth_failures
from toolbay.upstream.redaction import Redactor

KNOWN = (
    UpstreamError,
    TimeoutError,
    CancelledError,
    MCPError,
    HttpRefusal,
    RequestFailed,
    OAuthError,
    httpx2.RequestError,
    httpx2.InvalidURL,
)

_QUOTE_CHARACTERS = 300
_MESSAGE_CHARACTERS = 1_000  # of a JSON-RPC error
_DETAIL_CHARACTERS = 2_500  # room for a sign-in link
_MOST_DETAIL_BYTES = 64 * 1024
_MAY_HAVE_RUN = "The call may have run, so check before repeating it."
_ASKS_THE_OLD_WAY = "Its tool asks as older servers do. An admin can turn on questions, and set protocol to legacy."
_RAN = "The tool ran, so check before repeating it, and ask it for less."


def explain(error: BaseException, redact: Redactor, *, call_was_sent: bool = False) -> UpstreamError:
    # Its frames hold the answer, and are in a cycle with it, so hundreds of megabytes could wait for the collector.
    error.__traceback__ = error.__context__ = None
    # This is about its own answer, and not about the end of a shared stream.
    if call_was_sent and isinstance(error, TooLarge | AnswerTooCostly):
        return UpstreamError(f"{error} {_RAN}")
    while isinstance(error, RequestFailed | ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    plain = _in_words(error, redact)
    if call_was_sent and _may_have_run(error):
        return type(plain)(f"{plain} {_MAY_HAVE_RUN}", f"{plain.for_members} {_MAY_HAVE_RUN}", plain.retry_after)
    return plain


def details(data: object, redact: Redactor) -> str:
    """A sentence to append, with an error's `data`. It may hold what the caller must do, such as a link to open."""
    if data in (None, "", {}, []):
        return ""
    if len(to_json(data)) > _MOST_DETAIL_BYTES:
        return " Its details are too long to show."
    return f" Details: {shorten(redact(to_json(redact(data)).decode()), _DETAIL_CHARACTERS)}"


def _in_words(error: BaseException, redact: Redactor) -> UpstreamError:
    match error:
        case UpstreamError():
            return error
        case TimeoutError() | RequestTimeoutError():
            return TimedOut("The server did not answer in time.")
        case CancelledError():
            return UpstreamError("The gateway is stopping.")
        case OAuthError():
            return oauth_failures.explain(error)
        case HttpRefusal():
            return _refusal(error, redact)
        case Exited():
            ending = "closed its output" if error.status is None else f"exited with status {error.status}"
            fact = f"The server's process {ending}"
            return UpstreamError(f"{fact}{_quote(_ending_of(redact(error.said)))}", f"{fact}.")
        case NotStarted():
            fact = "The server's command could not be started"
            return UpstreamError(f"{fact}{_quote(redact(str(error)))}", f"{fact}. An admin can see why.")
        case MCPError() | ValidationError():
            return UpstreamError(_protocol_fault(error, redact))
    is_unreachable = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
    return (Unreachable if is_unreachable else UpstreamError)(network_fault(error))


def _refusal(error: HttpRefusal, redact: Redactor) -> UpstreamError:
    said = _quote(redact(error.said)) + details(error.data, redact)
    if error.status == 401:
        return CredentialRejected(f"The server wants a valid credential (HTTP 401){said}")
    status = f"{error.status} {httpx2.codes.get_reason_phrase(error.status)}".strip()
    wait = "" if error.retry_after is None else f" It asks to wait {error.retry_after} seconds before trying again."
    refusal = UpstreamError(f"The server answered HTTP {status}{said}{wait}", retry_after=error.retry_after)
    refusal.status = error.status
    return refusal


def _protocol_fault(error: MCPError | ValidationError, redact: Redactor) -> str:
    if isinstance(error, ConnectionClosedError):
        return "The connection closed before the server answered."
    if isinstance(error, ValidationError | NotMcp):
        return NOT_MCP  # a parser quotes a cut piece of its input, in which a secret could not be recognised
    said = _quote(redact(error.message), _MESSAGE_CHARACTERS)
    mend = f" {_ASKS_THE_OLD_WAY}" if error.code == INVALID_REQUEST and "elicitation/create" in error.message else ""
    return f"The server gave MCP error {error.code}{said}{details(error.data, redact)}{mend}"


def _may_have_run(error: BaseException) -> bool:
    match error:
        case HttpRefusal():
            return error.status >= 500
        case ConnectionClosedError() | RequestTimeoutError():
            return True
        case MCPError():
            return error.code not in (INVALID_PARAMS, METHOD_NOT_FOUND, URL_ELICITATION_REQUIRED)
    unsent = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.LocalProtocolError | NotSent | OAuthError
    return not isinstance(error, unsent)


def _ending_of(said: str) -> str:
    """The end of a program's standard error, which says the most, from a whole word on."""
    line = " ".join(said.split())
    return line if len(line) <= _QUOTE_CHARACTERS else f"… {line[2 - _QUOTE_CHARACTERS :].split(' ', 1)[-1]}"


def _quote(said: str, length: int = _QUOTE_CHARACTERS) -> str:
    line = shorten(said, length).removesuffix(".")
    return f": {line}." if line else "."
