"""MCP over HTTP: the SDK's two transports, on a guarded client that says why a request failed."""

import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from http.cookiejar import Cookie, DefaultCookiePolicy
from typing import Any

import httpx2
from mcp.client import Transport
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types.version import is_version_at_least

from toolbay.domain import limits
from toolbay.upstream.errors import NotSent
from toolbay.upstream.mcp.framing import read_events, read_response
from toolbay.upstream.mcp.inbox import Inbox, being_sent
from toolbay.upstream.mcp.refusals import ERROR_BODY_BYTES, HttpRefusal, RequestFailed
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.net.http import Body, GuardedClient, TooLarge
from toolbay.upstream.redaction import Redactor

_EVENTS = "text/event-stream"
_REOPEN_SECONDS = 10  # a session's own stream that ends sooner is not opened again, or the SDK would never stop


class McpHttp(GuardedClient):
    """The HTTP client of one connection."""

    def __init__(
        self,
        guard: Guard,
        headers: Mapping[str, str],
        auth: httpx2.Auth | None,
        redactor: Redactor,
        *,
        renews: bool = False,
    ) -> None:
        """`renews` says that `auth` answers a 401 by spending a refresh token."""
        super().__init__(guard, limits.UPSTREAM_ANSWER_BYTES, headers=headers, auth=auth)
        self._redactor, self._renews = redactor, renews
        self._authorization: dict[str, str] = {}  # as it was last sent
        self.listens_from = math.inf  # when the session's own stream may next be opened, by `time.monotonic`
        self.session_stream: httpx2.Response | None = None
        self.url = ""

    @property
    def misses_notifications(self) -> bool:
        """False while the session's own stream is open, or if the server has said that it has none."""
        stream = self.session_stream
        return stream is None or (stream.is_closed and stream.status_code != 405)

    @property
    def session_id(self) -> str | None:
        return self.headers.get(MCP_SESSION_ID) or None

    def refuse_new_cookies(self) -> None:
        """Those of the handshake stay, as a load balancer may find the session's server by them."""
        self.cookies.jar.set_policy(_NoNewCookies())

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if MCP_SESSION_ID in request.headers and request.method == "GET" and being_sent.get() is None:
            return await self._listen(request)
        if MCP_SESSION_ID in request.headers and _would_harm(request):
            return httpx2.Response(405, request=request)
        try:
            response = await super().send(request, **options)
            if sent := response.request.headers.get("authorization"):
                self._redactor.add(sent)
                self._authorization = {"authorization": sent}
            if response.is_error:
                await _raise_refusal(response)
        except (httpx2.RequestError, httpx2.InvalidURL, NotSent) as error:
            raise RequestFailed(type(error).__name__) from error
        except SessionNotFoundError:  # how the SDK's OAuth layer reports a 404 on the SSE transport
            raise HttpRefusal(httpx2.Response(404, request=request)) from None
        return response

    async def open_session_stream(self, revision: str) -> httpx2.Response:
        """For `SessionStream`. Whoever reads the response lets the inbox take its messages out."""
        headers = {"accept": _EVENTS, MCP_PROTOCOL_VERSION_HEADER: revision, **self._authorization}
        auth = None if self._renews and self._authorization else self.auth  # a 401 here must not spend a refresh token
        return await super().send(self.build_request("GET", self.url, headers=headers), stream=True, auth=auth)

    async def _listen(self, request: httpx2.Request) -> httpx2.Response:
        """Open the session's own stream, where the official SDKs send `list_changed` and requests of their own."""
        if time.monotonic() < self.listens_from:
            return httpx2.Response(405, request=request)
        self.listens_from = time.monotonic() + _REOPEN_SECONDS
        request.headers.update(self._authorization)
        self.session_stream = await super().send(request, stream=True, auth=None if self._renews else self.auth)
        return self.session_stream


def _would_harm(request: httpx2.Request) -> bool:
    """Ending a session crashes servers on the Python SDKs of these revisions, for all of their clients."""
    revision = request.headers.get(MCP_PROTOCOL_VERSION_HEADER, "")
    return request.method == "DELETE" and not is_version_at_least(revision, "2025-06-18")


async def _raise_refusal(response: httpx2.Response) -> None:
    response.extensions["body"].most_bytes = ERROR_BODY_BYTES
    try:
        body = await response.aread()
    except TooLarge:
        raise HttpRefusal(response, None) from None
    finally:
        await response.aclose()
    raise HttpRefusal(response, body if len(body) <= ERROR_BODY_BYTES else None)


class _NoNewCookies(DefaultCookiePolicy):
    def set_ok(self, cookie: Cookie, request: object) -> bool:
        return False


class _Rewritten(httpx2.AsyncByteStream):
    """A response's body as the SDK sees it, after the inbox has taken its messages out."""

    def __init__(self, body: Body, messages: AsyncGenerator[bytes]) -> None:
        self._body, self._messages = body, messages

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._messages

    async def aclose(self) -> None:
        await self._messages.aclose()
        await self._body.aclose()


@asynccontextmanager
async def streamable_http(url: str, http: McpHttp, inbox: Inbox, *, keep_session: bool) -> AsyncIterator[Any]:
    async def note_session(response: httpx2.Response) -> None:
        if response.is_success and not http.session_id and (issued := response.headers.get(MCP_SESSION_ID)):
            http.headers[MCP_SESSION_ID] = issued

    async def read_answer(response: httpx2.Response) -> None:
        body, kind = response.extensions["body"], response.headers.get("content-type", "")
        if response.is_error or response.has_redirect_location:
            return
        if own := being_sent.get():
            response.headers["content-type"] = _EVENTS
            response.stream = _Rewritten(body, read_response(body, kind, inbox, own))
        elif response.request.method == "GET":
            body.most_bytes = None  # each message has its own limit
            # In an inbox of its own, as nothing on the session's stream is an answer.
            response.stream = _Rewritten(body, read_events(body, Inbox(inbox.tool_changes, inbox.requests), None))

    http.url = url
    http.event_hooks["response"] += [note_session, read_answer]
    transport = streamable_http_client(
        url,
        http_client=http,
        terminate_on_close=not keep_session,
        max_sse_event_size=None,  # the inbox has limits of its own
        keep_open_on_network_error=True,
    )
    async with http, transport as streams:
        yield streams


def sse(url: str, http: McpHttp, inbox: Inbox) -> Transport:
    async def read_answers(response: httpx2.Response) -> None:
        body = response.extensions["body"]
        if response.is_success and response.request.method == "GET":
            body.most_bytes = None  # one stream carries every answer, each with its own limit
            response.stream = _Rewritten(body, read_events(body, inbox, None))

    http.event_hooks["response"].append(read_answers)
    return sse_client(url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=None)
