"""Takes a client's requests to a gateway at a URL, such that another thread can cancel one."""

import httpx2

from toolbay.domain.cancellation import Cancellation
from toolbay.upstream.net.loop import Loop


class CancellableTransport(httpx2.BaseTransport):
    """Cancelling closes the request's connection, which tells the gateway. Only httpx's asynchronous client can."""

    def __init__(self) -> None:
        self._loop = Loop()
        # It has no limit on connections, as hung calls would use them all up.
        self._http = httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20))

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        return self._loop.run(self._send(request), None, Cancellation.current())

    def close(self) -> None:
        self._loop.run(self._http.aclose(), None)
        self._loop.stop()

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._http.send(request, stream=True)
        try:
            body = b"".join([chunk async for chunk in response.aiter_raw()])
        finally:
            await response.aclose()
        return httpx2.Response(response.status_code, headers=response.headers, content=body)
