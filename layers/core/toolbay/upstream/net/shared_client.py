"""One pool of connections for requests that belong to no session."""

from http.cookiejar import DefaultCookiePolicy

import httpx2

from toolbay.upstream.net.guard import Guard
from toolbay.upstream.net.http import GuardedClient
from toolbay.upstream.net.network import Network


class SharedClient:
    """Every account and project may use it, so it keeps no cookie. It lives on the network's loop."""

    def __init__(self, network: Network, guard: Guard, most_bytes: int) -> None:
        self._guard, self._most_bytes = guard, most_bytes
        self._client: GuardedClient | None = None
        network.before_close.append(self._close)

    async def send(self, request: httpx2.Request, auth: httpx2.Auth | None = None) -> httpx2.Response:
        """It reads the whole answer, and follows no redirect."""
        if self._client is None:
            self._client = GuardedClient(self._guard, self._most_bytes)
            self._client.cookies.jar.set_policy(DefaultCookiePolicy(allowed_domains=()))
        return await self._client.send(request, auth=auth)

    async def _close(self) -> None:
        if self._client:
            await self._client.aclose()
        self._client = None
