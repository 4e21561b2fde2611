"""Why an HTTP request to a server failed, as errors that pass through the SDK's transports."""

import math
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.streamable_http import MCP_SESSION_ID
from mcp.shared._per_request_error import PerRequestError  # the only error that the SSE transport hands to a caller
from mcp_types import UNSUPPORTED_PROTOCOL_VERSION, JSONRPCError

from toolbay.domain import limits
from toolbay.upstream.mcp import leniency

ERROR_BODY_BYTES = limits.MIB

_BAD_SESSION = -32000  # with HTTP 400, what servers on the TypeScript SDK say of a session that they do not know


class RequestFailed(PerRequestError):
    """Carries its `__cause__` through the SDK's transport to the one request that it concerns."""


class HttpRefusal(PerRequestError):
    """An answer with an error status. `said` and `data` are the server's own, and may hold a secret."""

    def __init__(self, response: httpx2.Response, body: bytes | None = b"") -> None:
        """`body` is None if it was too large to read."""
        super().__init__(f"HTTP {response.status_code}")
        self.status = response.status_code
        self.retry_after = _seconds_until(response.headers.get("retry-after", ""))
        self._in_session = MCP_SESSION_ID in response.request.headers
        self._was_read = body is not None
        try:
            reply = JSONRPCError.model_validate(leniency.parse_json(leniency.as_utf8(body or b"")))
        except ValueError:
            reply = None
        self.names_request = reply is not None and isinstance(reply.id, int)  # so the server did read it
        self._code = reply.error.code if reply else None
        self.data: object = reply.error.data if reply else None
        if body is None:
            self.said = f"its text is larger than {ERROR_BODY_BYTES:,} bytes"
        elif reply:
            self.said = reply.error.message
        else:
            self.said = "" if "html" in response.headers.get("content-type", "") else body.decode(errors="replace")

    @property
    def is_wrong_session_or_protocol(self) -> bool:
        """The server knows no such session, revision or transport, so it never looked at what was asked."""
        if self.status not in (400, 404, 405) or not self._was_read:
            return False
        if not self.names_request:
            return True
        return self._code == UNSUPPORTED_PROTOCOL_VERSION or (
            self._in_session and (self.status == 404 or self._code == _BAD_SESSION)
        )


def is_unauthorized(error: BaseException) -> bool:
    """Whether the server answered 401, which the SDK reports as its own error for an OAuth account."""
    if isinstance(error, AuthorizationRequiredError):
        return error.response is not None and error.response.status_code == 401
    return isinstance(error, HttpRefusal) and error.status == 401


def _seconds_until(retry_after: str) -> int | None:
    """The header gives seconds or a date."""
    with suppress(ValueError, OverflowError):
        return max(0, math.ceil(float(retry_after)))
    with suppress(ValueError, OverflowError):
        return max(0, math.ceil(parsedate_to_datetime(retry_after).timestamp() - time.time()))
    return None
