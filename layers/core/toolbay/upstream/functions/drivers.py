"""The drivers of Lambda functions, in both conventions."""

import json
from base64 import b64encode
from typing import NoReturn
from uuid import uuid4

import httpx2

from toolbay.domain import limits
from toolbay.domain.accounts import TransportName
from toolbay.domain.cancellation import Cancellation
from toolbay.domain.results import ToolResult, text_block
from toolbay.domain.tools import JsonObject, Tool
from toolbay.upstream.aws.signing import SigV4
from toolbay.upstream.credentials import Credentials
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.functions.invocations import LAMBDA_GUARD, function_error, invocation_url, signing_role
from toolbay.upstream.mcp.attempts import Attempt
from toolbay.upstream.mcp.dialer import RemoteDialer
from toolbay.upstream.mcp.refusals import HttpRefusal, RequestFailed
from toolbay.upstream.mcp.remote import McpHttp
from toolbay.upstream.net.network import Network
from toolbay.upstream.net.shared_client import SharedClient
from toolbay.upstream.openapi.answers import parsed_or_text
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Dialogue, Target


class FunctionDialer(RemoteDialer):
    """An invocation is a POST of one JSON-RPC message, so such a function is a server over HTTP with no session."""

    def __init__(self, credentials: Credentials) -> None:
        super().__init__(credentials, listens=False)

    def transports(self, target: Target) -> list[TransportName]:
        return ["streamable_http"]

    def _client(self, target: Target, redactor: Redactor) -> tuple[str, McpHttp]:
        async def check(response: httpx2.Response) -> None:
            if "x-amz-function-error" in response.headers:
                await response.aread()
                raise RequestFailed from UpstreamError(_failure(response, redactor))

        http = McpHttp(LAMBDA_GUARD, {}, _signer(self._credentials, target, redactor), redactor)
        http.event_hooks["response"].append(check)
        return invocation_url(target.connector), http


class AgentCoreDriver:
    """The event is the call's arguments, and the tool's name is in the client context."""

    def __init__(self, network: Network, credentials: Credentials) -> None:
        self._network, self._credentials = network, credentials
        self._http = SharedClient(network, LAMBDA_GUARD, limits.UPSTREAM_ANSWER_BYTES)

    def list_tools(self, target: Target, timeout: float | None) -> NoReturn:
        raise UpstreamError("A function written for AgentCore cannot list its tools. Upload them.")

    def call_tool(
        self,
        target: Target,
        tool: Tool,
        arguments: JsonObject,
        timeout: float,
        cancellation: Cancellation | None,
        dialogue: Dialogue,
    ) -> ToolResult:
        headers = {"x-amz-client-context": _client_context(target, tool, dialogue)}
        request = httpx2.Request("POST", invocation_url(target.connector), headers=headers, json=arguments)
        attempt = Attempt(Redactor(target), call_was_sent=True)

        async def call() -> ToolResult:
            response = await self._http.send(request, _signer(self._credentials, target, attempt.redactor))
            if not response.is_success:
                raise HttpRefusal(response, response.content)
            return _result_of(response, attempt.redactor)

        return attempt.run(self._network, call(), timeout, cancellation)

    def disconnect(self, identity: str) -> None:
        """No connection belongs to an account."""


def _signer(credentials: Credentials, target: Target, redactor: Redactor) -> SigV4:
    return SigV4(credentials.roles, signing_role(target.connector), target.project_id, redactor)


def _client_context(target: Target, tool: Tool, dialogue: Dialogue) -> str:
    key = target.connector.key
    custom = {
        "bedrockAgentCoreMessageVersion": "1.0",
        "bedrockAgentCoreAwsRequestId": str(uuid4()),
        "bedrockAgentCoreMcpMessageId": str(uuid4()),
        "bedrockAgentCoreGatewayId": target.project_id,
        "bedrockAgentCoreTargetId": key,
        "bedrockAgentCoreToolName": f"{key}___{tool.name}",
        **dialogue.trace_fields,
    }
    return b64encode(json.dumps({"custom": custom}).encode()).decode()


def _result_of(response: httpx2.Response, redactor: Redactor) -> ToolResult:
    if function_error(response) is not None:
        return ToolResult([text_block(_failure(response, redactor))], is_error=True)
    value = parsed_or_text(text := response.content.decode(errors="replace") or "null", is_labelled_json=True)
    return ToolResult(
        [text_block(value if isinstance(value, str) else text)], value if isinstance(value, dict) else None
    )


def _failure(response: httpx2.Response, redactor: Redactor) -> str:
    said = redactor(function_error(response))
    return f"The function failed: {said.removesuffix('.')}." if said else "The function failed."
