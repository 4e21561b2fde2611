"""Calling a tool over REST, following a call that waits, and fetching a result that was too large to send."""

from aws_lambda_powertools.event_handler import Response

from toolbay.answers import Failed, Succeeded
from toolbay.services.calls import kept_results
from toolbay.web import stored_calls
from toolbay.web.api import Api
from toolbay.web.calls import CallBody, answer_call
from toolbay.web.requests import Request

handler = Api(stored_calls.api)


@handler.route("POST", "/v1/mcp-connectors/tools/call", "mcpConnectors.call")
def call_tool(request: Request, body: CallBody) -> Succeeded | Failed:
    """Run a tool on one of the caller's accounts"""
    return answer_call(request, body)


@handler.route("GET", "/v1/results/{resultId}", "results.get", redirects=True)
def get_result(request: Request, result_id: str) -> Response[str]:
    """Get a stored tool result, or on AWS a redirect to it"""
    found = kept_results.fetch(request.gateway, request.caller, result_id)
    if isinstance(found, str):
        return Response(302, body="", headers={"Location": found, "Cache-Control": "no-store"})
    return Response(200, "application/json", found.decode(), {"Cache-Control": "no-store"})
