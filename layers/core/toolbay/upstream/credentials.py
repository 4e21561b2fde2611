"""Puts an account's credential on a request, where that is more than its fixed headers."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from urllib.parse import quote, unquote_plus, urlencode

import httpx2

from toolbay.upstream.aws.roles import Roles
from toolbay.upstream.aws.signing import SigV4
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.oauth.bearer import bearer
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Target


@dataclass(frozen=True, slots=True)
class Credentials:
    guard: Guard
    roles: Roles

    def auth_for(self, target: Target, redactor: Redactor) -> httpx2.Auth | None:
        if role := target.connector.aws:
            return SigV4(self.roles, role, target.project_id, redactor)
        return _InQuery(target.query) if target.query else bearer(target, self.guard)


class _InQuery(httpx2.Auth):
    def __init__(self, query: Mapping[str, str]) -> None:
        self._query = query

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        """The other parameters keep their spelling. One that a server could take for the credential's is dropped."""
        own = {name.lower().partition("[")[0] for name in self._query}
        pairs = filter(None, request.url.query.decode().split("&"))
        kept = [pair for pair in pairs if unquote_plus(pair.partition("=")[0]).lower().partition("[")[0] not in own]
        request.url = request.url.copy_with(query="&".join([*kept, urlencode(self._query, quote_via=quote)]).encode())
        yield request
