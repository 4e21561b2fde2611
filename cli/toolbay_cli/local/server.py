"""The local HTTP server, which stands where API Gateway does."""

import asyncio
import ctypes
import ipaddress
import os
import platform
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from toolbay.domain import limits
from toolbay.domain.cancellation import Cancellation
from toolbay.domain.errors import Forbidden, ToolbayError
from toolbay.services.gateway import Gateway
from toolbay.web.responses import error_response
from toolbay_cli.local.file_limit import raise_file_limit
from toolbay_cli.local.folder import Folder, open_folder
from toolbay_cli.local.listener import Listener
from toolbay_cli.local.router import FUNCTION_PATHS, Reply, Router, function_for, load_before_threads
from toolbay_cli.local.threads import ThreadPool
from toolbay_cli.local.workers import Workers

_REQUESTS_PER_FUNCTION = 256
# These run tool calls. They have more room than the bulkhead lets hung servers fill.
_REQUESTS_PER_CALLING_FUNCTION = dict.fromkeys(["call_tool", "serve_mcp", "dashboard"], 1024)
_STOP_SECONDS = 2
_M_ARENA_MAX = -8  # from glibc's malloc.h


def serve(data: Path, host: str, port: int, on_ready: Callable[[Folder, str], None]) -> None:
    """Runs until it is interrupted. `on_ready` gets the open folder and the URL, once connections are accepted."""
    if platform.libc_ver()[0] == "glibc":
        # Left alone it makes eight heaps a core, and each keeps the room of the indexes that its threads once loaded.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
    raise_file_limit()
    # Those who can reach the gateway from elsewhere must not reach this machine's own services through it.
    reach = "loopback" if is_loopback(host) else "public"
    with listen(host, port) as listener, open_folder(data, upstream_reach=reach) as folder:
        if folder.gateway.settings.semantic == "on":
            folder.gateway.encoder()
        shown = f"[{host}]" if ":" in host else host
        url = folder.gateway.settings.public_url or f"http://{shown}:{listener.getsockname()[1]}"
        folder.remember_url(url)
        with http_server(folder.gateway, host) as server, Workers(folder.gateway, folder.queues, schedule=True):
            on_ready(folder, url)
            server.run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such address"
        raise ToolbayError(f"Cannot listen on {host} port {port}: {cause}. Give another --port or --host.") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Listener(listener)


@contextmanager
def http_server(gateway: Gateway, host: str) -> Iterator[uvicorn.Server]:
    load_before_threads()
    front = _Front(gateway, checks_host=is_loopback(host))
    application: ASGIApp = front
    if origins := gateway.settings.cors_origins:
        exposed = ["Retry-After", "WWW-Authenticate"]
        application = CORSMiddleware(front, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=exposed)
    config = uvicorn.Config(
        application,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # a query may hold a sign-in link's token
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    try:
        yield uvicorn.Server(config)
    finally:
        front.threads.close(_STOP_SECONDS)  # for cancelled calls to be logged


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class _Front:
    def __init__(self, gateway: Gateway, *, checks_host: bool) -> None:
        self._router = Router(gateway)
        self._checks_host = checks_host
        self._public_host = urlsplit(gateway.settings.public_url or "").hostname
        self.threads = ThreadPool("request")
        # Each function has a limit of its own, as it has Lambdas of its own, so slow calls cannot starve search.
        self._limits = {
            name: asyncio.Semaphore(_REQUESTS_PER_CALLING_FUNCTION.get(name, _REQUESTS_PER_FUNCTION))
            for name in FUNCTION_PATHS
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive))
        except ClientDisconnect:
            return
        except Exception as error:
            failure = error_response(error, "unknown")
            response = Response(
                failure.body, failure.status_code, {name: str(value) for name, value in failure.headers.items()}
            )
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        if self._checks_host and not self._is_ours(request.headers.get("host", "")):
            raise Forbidden("This server answers only to its own address. To use another name, set TOOLBAY_PUBLIC_URL.")
        path, query = (request.scope[part].decode(errors="replace") for part in ("raw_path", "query_string"))
        headers = [(name.decode(), value.decode(errors="replace")) for name, value in request.scope["headers"]]
        handle = partial(self._router.handle, request.method, f"{path}?{query}", headers, await _read_body(request))
        reply = await self._run(function_for(path), handle, request.receive)
        response = Response(reply.body, reply.status)
        passed_on = [(name.lower(), value) for name, value in reply.headers if name.lower() != "content-length"]
        response.raw_headers += [(name.encode(), value.encode()) for name, value in passed_on]
        return response

    async def _run(self, function: str, handle: Callable[[], Reply], receive: Receive) -> Reply:
        """Handle a request on a thread, and cancel it if its client leaves or the server stops."""
        cancellation = Cancellation()
        watcher = asyncio.create_task(_cancel_on_disconnect(receive, cancellation))
        try:
            async with self._limits[function]:
                return await asyncio.wrap_future(self.threads.submit(partial(cancellation.run, handle)))
        except asyncio.CancelledError:
            cancellation.cancel()
            raise
        finally:
            watcher.cancel()

    def _is_ours(self, host: str) -> bool:
        """A web page can make its own name lead to 127.0.0.1, but it cannot change the name that the browser sends."""
        try:
            name = urlsplit(f"//{host}").hostname
        except ValueError:
            return False
        return is_loopback(name) or (name is not None and name == self._public_host)


async def _cancel_on_disconnect(receive: Receive, cancellation: Cancellation) -> None:
    """After the body, no other message comes. If more of the body does, it was too large, and is refused at once."""
    if (await receive())["type"] == "http.disconnect":
        cancellation.cancel()


async def _read_body(request: Request) -> bytes:
    """Only so much of one that is too large that the handler can see it and refuse."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BYTES:
            break
    return bytes(body)
