"""The only way out to the network: an HTTP client that obeys the guard and reads no more than it is allowed."""

import ssl
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import anyio
import httpcore2
import httpx2

from toolbay.upstream.net.guard import Guard

USER_AGENT = "toolbay"

_CONNECT_SECONDS = 5
_KEEP_ALIVE_SECONDS = 55  # load balancers commonly drop a connection that has been idle for 60
_DRAIN_SECONDS = 0.1


class TooLarge(httpx2.RequestError):
    def __init__(self, most: int, unit: str = "bytes") -> None:
        super().__init__(f"The answer is larger than {most:,} {unit}.")


class GuardedClient(httpx2.AsyncClient):
    """Raises `AddressRefused` or `TooLarge`. It takes no proxy from the environment, and sets no limit on time."""

    def __init__(
        self,
        guard: Guard,
        most_bytes: int,
        *,
        headers: Mapping[str, str] | None = None,
        auth: httpx2.Auth | None = None,
    ) -> None:
        super().__init__(
            headers=httpx2.Headers({"user-agent": USER_AGENT} | {k.lower(): v for k, v in (headers or {}).items()}),
            auth=auth,
            **guarded(guard, most_bytes),
        )


def guarded(guard: Guard, most_bytes: int) -> dict[str, Any]:
    """The guard as arguments of an HTTP client, for a library that makes its own."""
    return {
        "transport": _GuardedTransport(guard, most_bytes, encrypted=False),
        "mounts": {"https://": _GuardedTransport(guard, most_bytes, encrypted=True)},
        "timeout": None,
        "trust_env": False,
    }


class Body(httpx2.AsyncByteStream):
    """A response's body, counted after decompression."""

    def __init__(self, response: httpx2.Response, most_bytes: int) -> None:
        self.most_bytes: int | None = most_bytes  # None for a reader that keeps its own count
        self._response, self._chunks, self._count = response, response.aiter_bytes(), 0

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        chunk = await anext(self._chunks)
        self._count += len(chunk)
        if self.most_bytes is not None and self._count > self.most_bytes:
            raise TooLarge(self.most_bytes)
        return chunk

    async def aclose(self) -> None:
        # An event stream is closed as soon as its result is delivered. Reading the few bytes that end it lets the
        # next call use the same connection.
        if not self._response.is_closed and self.most_bytes is not None and self._count <= self.most_bytes:
            with anyio.move_on_after(_DRAIN_SECONDS), suppress(httpx2.RequestError):
                async for _ in self:
                    pass
        with anyio.CancelScope(shield=True):
            await self._chunks.aclose()
            await self._response.aclose()


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, guard: Guard, most_bytes: int, *, encrypted: bool) -> None:
        # httpx2 has no parameter for a network backend. Its own pool is never made, so nothing can bypass this one.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=_tls() if encrypted else None,
            max_connections=None,
            max_keepalive_connections=8,
            keepalive_expiry=_KEEP_ALIVE_SECONDS,
            network_backend=_GuardedNetwork(guard, encrypted=encrypted),
        )
        self._most_bytes = most_bytes

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        raw = await super().handle_async_request(request)
        encodings = raw.headers.get_list("content-encoding", split_commas=True)
        if sum(name.lower() in ("gzip", "deflate", "br", "zstd") for name in encodings) > 1:
            await raw.aclose()  # the inner layers could unpack for hours without giving a byte to count
            raise httpx2.DecodingError("The answer is compressed more than once.")
        headers = [pair for pair in raw.headers.raw if pair[0].lower() != b"content-encoding"]
        body = Body(raw, self._most_bytes)
        return httpx2.Response(raw.status_code, headers=headers, stream=body, extensions={"body": body})


class _GuardedNetwork(httpcore2.AsyncNetworkBackend):
    def __init__(self, guard: Guard, *, encrypted: bool) -> None:
        self._guard, self._encrypted = guard, encrypted

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,  # noqa: ASYNC109 (the signature is httpcore's)
        local_address: str | None = None,
        socket_options: Iterable[httpcore2.SOCKET_OPTION] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        try:
            *others, last = await anyio.to_thread.run_sync(self._addresses, host, abandon_on_cancel=True)
        except RuntimeError as error:  # the SDK would end the whole connection
            raise httpcore2.ConnectError("no thread could be started for the lookup") from error
        for address in others:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return await httpcore2.AnyIOBackend().connect_tcp(address, port, _CONNECT_SECONDS)
        return await httpcore2.AnyIOBackend().connect_tcp(last, port, 2 * _CONNECT_SECONDS)

    def _addresses(self, host: str) -> list[str]:
        try:
            return self._guard.addresses(host, encrypted=self._encrypted)
        except (OSError, UnicodeError) as error:
            raise httpcore2.ConnectError(f"the name {host} was not found") from error


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
