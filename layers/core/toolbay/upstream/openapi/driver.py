"""The driver of REST APIs."""

import httpx2

from toolbay.domain import limits
from toolbay.domain.cancellation import Cancellation
from toolbay.domain.errors import ToolbayError
from toolbay.domain.results import ToolResult
from toolbay.domain.site import server_address
from toolbay.domain.tools import REQUEST_TEMPLATE, JsonObject, Tool
from toolbay.upstream.credentials import Credentials
from toolbay.upstream.errors import CredentialRejected, UpstreamError
from toolbay.upstream.mcp.attempts import Attempt
from toolbay.upstream.net.http import USER_AGENT
from toolbay.upstream.net.network import Network
from toolbay.upstream.net.shared_client import SharedClient
from toolbay.upstream.oauth.bearer import mark_as_under
from toolbay.upstream.openapi.answers import result_of
from toolbay.upstream.openapi.requests import build_request
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Dialogue, Listing, Target

_LISTING_SECONDS = 30
_MOST_REDIRECTS = 5
_DOCUMENT_HEADERS = {"user-agent": USER_AGENT, "accept": "application/json, */*", "accept-encoding": "gzip"}


class ApiDriver:
    def __init__(self, network: Network, credentials: Credentials) -> None:
        self._network, self._credentials = network, credentials
        self._http = SharedClient(network, network.guard, max(limits.UPSTREAM_ANSWER_BYTES, limits.DOCUMENT_BYTES))

    def list_tools(self, target: Target, timeout: float | None) -> Listing:
        from toolbay.domain.openapi import conversion, documents  # a call needs neither

        attempt = Attempt(Redactor(target))
        data = attempt.run(self._network, self._download(target, attempt.redactor), timeout or _LISTING_SECONDS)
        try:
            found = conversion.convert(attempt.redactor.definition(documents.parse_document(data)))
        except ToolbayError as error:
            raise UpstreamError(f"documentUrl: {attempt.redactor(str(error))}") from None
        warnings = [*found.advice_on(str(target.connector.url)), *found.warnings]
        return Listing([*found.tools], None, warnings, credential_hint=found.credential_hint)

    def call_tool(
        self,
        target: Target,
        tool: Tool,
        arguments: JsonObject,
        timeout: float,
        cancellation: Cancellation | None,
        dialogue: Dialogue,
    ) -> ToolResult:
        own = dialogue.trace_fields | target.headers
        request = build_request(tool.definition[REQUEST_TEMPLATE], str(target.connector.url), arguments, own)
        attempt = Attempt(Redactor(target), call_was_sent=True)

        async def call() -> ToolResult:
            return result_of(await self._send(request, target, attempt.redactor), attempt.redactor)

        return attempt.run(self._network, call(), timeout, cancellation)

    def disconnect(self, identity: str) -> None:
        """No connection belongs to an account."""

    async def _send(self, request: httpx2.Request, target: Target, redactor: Redactor) -> httpx2.Response:
        mark_as_under(request, str(target.connector.url))
        response = await self._http.send(request, self._credentials.auth_for(target, redactor))
        if sent := response.request.headers.get("authorization"):
            redactor.add(sent)
        return response

    async def _download(self, target: Target, redactor: Redactor) -> bytes:
        """Each address on the way gets the credential only if it has the origin of the connector's url."""
        url, home = httpx2.URL(str(target.connector.document_url)), server_address(str(target.connector.url))[0]
        for _ in range(_MOST_REDIRECTS + 1):
            request = httpx2.Request("GET", url, headers=_DOCUMENT_HEADERS)
            if is_home := server_address(str(url))[0] == home:
                request.headers.update(target.headers)
            response = await (self._send(request, target, redactor) if is_home else self._http.send(request))
            if response.is_success:
                return response.content
            if not response.has_redirect_location:
                refusal = CredentialRejected if is_home and response.status_code == 401 else UpstreamError
                reason = httpx2.codes.get_reason_phrase(response.status_code)
                raise refusal(f"documentUrl answered HTTP {response.status_code} {reason}.")
            url = url.join(response.headers["location"])
        raise UpstreamError(f"documentUrl redirects more than {_MOST_REDIRECTS} times.")
