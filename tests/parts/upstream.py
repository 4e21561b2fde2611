"""A real MCP server on loopback, in a thread: the official SDK behind uvicorn, with faults to order.

    with Upstream([tool("search", read_only=True), tool("create")]) as server:
        ...                      # register server.url
        server.calls[-1].name    # also .arguments, .credential, .session and .headers

Every tool answers `{"tool", "arguments", "credential"}`, as structured content and as JSON text. A credential is the
Authorization header without "Bearer ". Each attribute may be given to the constructor or set at any time:

    tools        what tools/list gives: anything JSON can hold, valid or not
    tools_for    {credential: tools}, for those that see another list
    page_size    tools a page, or None for one page
    pages        a function from a cursor to the whole tools/list result, in place of all three above
    results      {tool name: a tools/call result, or a function from the Call to one, which may raise MCPError}
                 A function may be async, and `await call.ask(message)` then asks on the stream, as older servers do
    accepts      the credentials that get in (a set, or a function of one); others get 401. None lets anyone in
    status       answer every request with this HTTP status
    hang         accept every request and say nothing, until it is set to False
    delay        seconds that each tool takes
    latency      seconds before any request is looked at
    fault        a function from a Request to None, a status, "hang" or a Starlette response

These are for the constructor only:

    revision     "current" (2026-07-28 and the older ones), "legacy" (only the handshake, with sessions) or "sse"
    streaming    answer with event streams, not JSON
    others       {method: its result, or a function from a Call whose arguments are its parameters}, for resources,
                 prompts and completions. Only its values may be changed later
    instructions what the handshake says; `instruct(text)` changes them
    port         to come back at the same address

`requests` holds every HTTP request, `calls` every tool call that ran. `forget_sessions()` acts like a restart.
"""

import asyncio
import inspect
import json
import socket
import threading
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import anyio
import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount


def tool(name, description="", *, read_only=False, properties=None, **fields):
    annotations = {"annotations": {"readOnlyHint": True}} if read_only else {}
    schema = {"type": "object", "properties": properties or {}}
    return {"name": name, "description": description, "inputSchema": schema, **annotations, **fields}


def text(words, **fields):
    """A tools/call result."""
    return {"content": [{"type": "text", "text": words}], **fields}


def form(message, **properties):
    """One of a current server's inputRequests. Each property is required."""
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"method": "elicitation/create", "params": {"mode": "form", "message": message, "requestedSchema": schema}}


def input_required(state=None, **requests):
    return {"resultType": "input_required", "inputRequests": requests, **({"requestState": state} if state else {})}


class _Sent:
    @property
    def credential(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ") or None

    @property
    def session(self):
        return self.headers.get("mcp-session-id")


@dataclass(frozen=True)
class Request(_Sent):
    verb: str
    path: str
    headers: dict
    body: dict
    port: int  # the client's, which tells connections apart

    @property
    def method(self):
        return self.body.get("method")

    @property
    def params(self):
        return self.body.get("params") or {}


@dataclass(frozen=True)
class Call(_Sent):
    name: str
    arguments: dict
    headers: dict
    context: object = field(default=None, compare=False, repr=False)

    @property
    def params(self):
        return self.context.params

    async def ask(self, message, *, on_own_stream=True, **properties):
        related = self.context.request_id if on_own_stream else None
        schema = form(message, **properties)["params"]["requestedSchema"]
        answer = await self.context.session.elicit_form(message, schema, related)
        return answer.model_dump(exclude_none=True, by_alias=True)


@dataclass
class Upstream:
    tools: list = field(default_factory=list)
    tools_for: dict = field(default_factory=dict)
    page_size: int | None = None
    pages: object = None
    results: dict = field(default_factory=dict)
    accepts: object = None
    status: int | None = None
    hang: bool = False
    delay: float = 0
    latency: float = 0
    fault: object = None
    revision: str = "current"
    streaming: bool = False
    others: dict = field(default_factory=dict)
    instructions: str | None = None
    port: int = 0
    challenge: str = "Bearer"  # the WWW-Authenticate header of a 401
    documents: dict = field(default_factory=dict)  # {path: JSON}, served to anyone
    tls: tuple | None = None  # the files of a certificate and its key
    requests: list = field(default_factory=list)
    calls: list = field(default_factory=list)

    @property
    def origin(self):
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{self.origin}/mcp"

    @property
    def methods(self):
        """Of the JSON-RPC requests and notifications so far."""
        return [request.method for request in self.requests if request.method]

    def instruct(self, text):
        self._mcp.instructions = text

    def forget_sessions(self):
        self._forgotten |= {request.session for request in self.requests if request.session}

    def __enter__(self):
        self._forgotten, self._stopping = set(), False
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self._mcp = Server(
            "upstream", instructions=self.instructions, on_list_tools=_unused, on_call_tool=_unused, **self._extras()
        )
        self._mcp.middleware.append(self._answer)
        self._sessions = StreamableHTTPSessionManager(self._mcp, json_response=not self.streaming)
        self._sse = SseServerTransport("/messages/")
        certificate, key = self.tls or (None, None)
        app = Starlette(routes=[Mount("", self._serve)], lifespan=self._lifespan)
        config = uvicorn.Config(app, log_config=None, ws="none", ssl_certfile=certificate, ssl_keyfile=key)
        self._server = _QuickServer(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            assert self._thread.is_alive(), "the server did not start"
            time.sleep(0.002)
        return self

    def __exit__(self, *_):
        self._stopping = self._server.stopping = True
        self._thread.join()

    def _extras(self):
        handlers = {"prompts/list": "on_list_prompts", "resources/list": "on_list_resources"}
        return {name: _unused for method, name in handlers.items() if method in self.others}

    @asynccontextmanager
    async def _lifespan(self, _app):
        async with self._sessions.run():
            yield

    async def _serve(self, scope, receive, send):
        http = HttpRequest(scope, receive)
        try:
            body = await http.body()
        except ClientDisconnect:
            return
        message = json.loads(body) if body.startswith(b"{") else {}
        request = Request(http.method, http.url.path, dict(http.headers), message, http.client.port)
        self.requests.append(request)
        unread = [{"type": "http.request", "body": body}]

        async def replay():
            return unread.pop() if unread else await receive()

        await (await self._interruption(request) or self._transport)(scope, replay, send)

    async def _interruption(self, request):
        if self.latency:
            await anyio.sleep(self.latency)
        fault = self.fault(request) if self.fault else None
        while (self.hang or fault == "hang") and not self._stopping:  # noqa: ASYNC110 (set from another thread)
            await anyio.sleep(0.01)
        if self._stopping:
            return Response(status_code=503)
        if fault := fault or self.status:
            return Response(status_code=fault) if isinstance(fault, int) else fault
        if request.path in self.documents:
            return JSONResponse(self.documents[request.path])
        if request.path not in ("/mcp", "/messages/") or request.session in self._forgotten:
            return Response(status_code=404)
        if self.accepts is not None and not await anyio.to_thread.run_sync(self._lets_in, request.credential):
            return Response(status_code=401, headers={"www-authenticate": self.challenge})
        if self.revision == "sse" and request.path == "/mcp" and request.verb != "GET":
            return Response(status_code=405)
        if self.revision == "legacy" and request.headers.get("mcp-protocol-version") in MODERN_PROTOCOL_VERSIONS:
            words = f"Unsupported protocol version. Supported versions: {', '.join(HANDSHAKE_PROTOCOL_VERSIONS)}"
            error = {"code": types.INVALID_REQUEST, "message": words}
            return JSONResponse({"jsonrpc": "2.0", "id": "server-error", "error": error}, 400)
        return None

    def _lets_in(self, credential):
        return self.accepts(credential) if callable(self.accepts) else credential in self.accepts

    async def _transport(self, scope, receive, send):
        if self.revision != "sse":
            await self._sessions.handle_request(scope, receive, send)
        elif scope["method"] == "POST":
            await self._sse.handle_post_message(scope, receive, send)
        else:
            async with self._sse.connect_sse(scope, receive, send) as (read, write):
                await self._mcp.run(read, write, self._mcp.create_initialization_options())

    async def _answer(self, context, call_next):
        """As middleware, because the SDK would refuse to send a malformed list from a handler."""
        if context.method not in ("tools/list", "tools/call", *self.others):
            return await call_next(context)
        params, headers = context.params or {}, dict(context.request.headers)
        is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
        stamp = {"resultType": "complete"} if is_modern else {}
        if context.method == "tools/list":
            page = self._page(params.get("cursor"), Call("", {}, headers).credential)
            return {**stamp, **({"ttlMs": 0, "cacheScope": "private"} if is_modern else {}), **page}
        if context.method in self.others:
            call, result = Call(context.method, params, headers, context), self.others[context.method]
            stamp |= {"ttlMs": 0, "cacheScope": "private"} if is_modern else {}
        else:
            call = Call(params["name"], params.get("arguments") or {}, headers, context)
            self.calls.append(call)
            await anyio.sleep(self.delay)
            result = self.results.get(call.name, _echo)
        result = result(call) if callable(result) else result
        return {**stamp, **(await result if inspect.isawaitable(result) else result)}

    def _page(self, cursor, credential):
        if self.pages:
            return self.pages(cursor)
        tools = self.tools_for.get(credential, self.tools)
        start = int(cursor or 0)
        end = start + (self.page_size or len(tools))
        return {"tools": tools[start:end], **({"nextCursor": str(end)} if end < len(tools) else {})}


class _QuickServer(uvicorn.Server):
    """Stops in milliseconds, whatever is still connected."""

    stopping = False

    async def main_loop(self):
        while not self.stopping:  # noqa: ASYNC110 (set from another thread)
            await anyio.sleep(0.005)

    async def shutdown(self, sockets=None):
        # asyncio takes a few turns of its loop to set up a connection, and leaks one whose server closes meanwhile.
        for listener in sockets:
            asyncio.get_running_loop().remove_reader(listener)
        for _ in range(5):
            await anyio.lowlevel.checkpoint()
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        with anyio.move_on_after(0.2):
            while self.server_state.tasks or self.server_state.connections:  # noqa: ASYNC110
                await anyio.sleep(0.002)
        await self.lifespan.shutdown()


def _echo(call):
    seen = {"tool": call.name, "arguments": call.arguments, "credential": call.credential}
    return text(json.dumps(seen), structuredContent=seen)


async def _unused(_context, _params):
    """A handler makes the SDK advertise its capability."""
    raise NotImplementedError
