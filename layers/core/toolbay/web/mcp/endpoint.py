"""An MCP server on the official SDK, for clients of every revision."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, get_args

import mcp_types as types
from aws_lambda_powertools.event_handler import Response
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.caching import CacheableMethod, CacheHint
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

import toolbay
from toolbay.domain.errors import BadRequest, CallError, Forbidden, PayloadTooLarge, Unauthorized, Unavailable
from toolbay.domain.resources import Listed
from toolbay.domain.site import origin_of
from toolbay.domain.tools import JsonObject
from toolbay.services.oauth_server.protocol import scope_of
from toolbay.web.mcp import calls, leniency, resources, tool_list
from toolbay.web.mcp.elicitation import Round, converse
from toolbay.web.mcp.in_flight import InFlight
from toolbay.web.mcp.tool_set import ToolSet
from toolbay.web.mcp.transport import Transport
from toolbay.web.requests import HttpRequest, Request, check_project
from toolbay.web.responses import bearer_challenge, error_response, for_the_caller, json_response

P = TypeVar("P", bound=types.RequestParams)
Context = ServerRequestContext[Any]

_request: ContextVar[Request] = ContextVar("request")


class _Server(Server[Any]):
    def get_capabilities(self, *arguments: Any, **options: Any) -> types.ServerCapabilities:
        offered, lacking = super().get_capabilities(*arguments, **options), set(resources.CAPABILITIES.values())
        if request := _request.get(None):
            with suppress(Unavailable):  # a client that cannot shake hands does not start at all
                lacking -= resources.capabilities(request)
        return offered.model_copy(update=dict.fromkeys(lacking))


class Endpoint:
    def __init__(self, path: str, tools: ToolSet, *, lists_connector_tools: bool = False) -> None:
        self.path, self._tools = path, tools
        self._lists_connector_tools = lists_connector_tools
        self._server = _Server(
            "toolbay",
            version=toolbay.__version__,
            title="Toolbay",
            instructions=tools.instructions,
            cache_hints=dict.fromkeys(get_args(CacheableMethod), CacheHint(0, "private")),
            get_tool_input_schema=lambda name: tool_list.input_schema_of(_request.get(), name),
        )
        self._server.middleware.clear()  # the SDK's OpenTelemetry spans, which nothing here collects
        self._serve("tools/list", types.PaginatedRequestParams, self._list_tools)
        self._serve("tools/call", types.CallToolRequestParams, self._call_tool)
        self._serve("resources/list", types.PaginatedRequestParams, partial(_list_entries, "resource"))
        self._serve("resources/templates/list", types.PaginatedRequestParams, partial(_list_entries, "template"))
        self._serve("prompts/list", types.PaginatedRequestParams, partial(_list_entries, "prompt"))
        self._serve("resources/read", types.ReadResourceRequestParams, _read_resource)
        self._serve("prompts/get", types.GetPromptRequestParams, _get_prompt)
        self._serve("completion/complete", types.CompleteRequestParams, _complete)
        self._transport = Transport(self._server)
        self._in_flight = InFlight()

    def answer(self, visit: HttpRequest) -> Response[Any]:
        try:
            _check_origin(visit)
            caller = visit.identify()
            check_project(caller, visit.query().get("projectId"))
            body = visit.body()
        except Unauthorized as error:
            return _challenge(visit, error)
        except (BadRequest, Forbidden, PayloadTooLarge) as error:
            fault = {"code": types.INVALID_REQUEST, "message": str(error)}
            return json_response({"jsonrpc": "2.0", "id": None, "error": fault}, error.status)
        self._in_flight.cancel_if_asked(caller, body)
        sent = leniency.accepting_json(visit.event["headers"])
        if visit.header("content-type") == "application/gzip":
            sent["content-type"] = "application/json"
        unpacked = visit.event | {"headers": sent, "body": body, "isBase64Encoded": False}
        token = _request.set(Request(visit.event, visit.gateway, caller))
        try:
            answer = leniency.as_accepted(self._transport.answer(unpacked), visit.header("accept"))
        finally:
            _request.reset(token)
        headers = {"cache-control": "no-store", **answer.get("headers", {})}
        return Response(answer["statusCode"], body=answer.get("body", ""), headers=headers)

    def _serve(self, method: str, params_type: type[P], step: Callable[[Request, Context, P], JsonObject]) -> None:
        async def handle(context: Context, params: P) -> JsonObject:
            request = replace(_request.get(), meta=context.meta or {})
            try:
                if (
                    needed := resources.CAPABILITIES.get(method.partition("/")[0])
                ) and needed not in resources.capabilities(request):
                    raise MCPError(types.METHOD_NOT_FOUND, "Method not found", method)
                with self._in_flight.track(request.caller, context.request_id):
                    return {"resultType": "complete", **step(request, context, params)}
            except MCPError:
                raise
            except CallError as error:
                raise resources.as_protocol_error(error) from None
            except Exception as error:  # the SDK would hand any exception's text to the caller
                shown = for_the_caller(error)
                code = types.INVALID_PARAMS if isinstance(shown, BadRequest) else types.INTERNAL_ERROR
                raise MCPError(code, str(shown)) from None

        self._server.add_request_handler(method, params_type, handle)

    def _list_tools(
        self, request: Request, context: Context, params: types.PaginatedRequestParams | None
    ) -> JsonObject:
        cursor = params.cursor if params else None
        return tool_list.list_tools(request, self._tools, cursor, context.protocol_version, self._lists_connector_tools)

    def _call_tool(self, request: Request, context: Context, params: types.CallToolRequestParams) -> JsonObject:
        arguments = params.arguments or {}
        this = _round(context, params, params.name, arguments)
        return calls.call(request, self._tools, params.name, arguments, context.protocol_version, this)


def _list_entries(
    kind: Listed, request: Request, _: Context, params: types.PaginatedRequestParams | None
) -> JsonObject:
    return resources.list_entries(request, kind, params.cursor if params else None)


def _read_resource(request: Request, context: Context, params: types.ReadResourceRequestParams) -> JsonObject:
    return converse(request, _round(context, params, params.uri), partial(resources.read_resource, uri=params.uri))


def _get_prompt(request: Request, context: Context, params: types.GetPromptRequestParams) -> JsonObject:
    get = partial(
        resources.get_prompt, name=params.name, arguments=params.arguments or {}, revision=context.protocol_version
    )
    return converse(request, _round(context, params, params.name, params.arguments or {}), get)


def _complete(request: Request, _: Context, params: types.CompleteRequestParams) -> JsonObject:
    return resources.complete(
        request, params.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"meta"})
    )


def _round(context: Context, params: types.InputResponseRequestParams, *subject: object) -> Round:
    """An older client says what it can do only once, in a handshake that a stateless endpoint does not remember."""
    is_modern = context.protocol_version in MODERN_PROTOCOL_VERSIONS
    declared = context.session.client_capabilities if is_modern else None
    modes = declared.elicitation if declared else None
    answers = {
        key: each.model_dump(mode="json", include={"action", "content"}, exclude_none=True)
        for key, each in (params.input_responses or {}).items()
        if isinstance(each, types.ElicitResult)
    }
    takes_forms = modes is not None and (modes.form is not None or modes.url is None)
    return Round([context.method, *subject], takes_forms, params.request_state, answers)


def _check_origin(visit: HttpRequest) -> None:
    origin, allowed = visit.header("origin"), visit.gateway.settings.cors_origins
    if origin is not None and "*" not in allowed and origin.lower() not in (origin_of(visit.site.url), *allowed):
        raise Forbidden("This Origin may not use the endpoint. Add it to the gateway's CORS origins.")


def _challenge(visit: HttpRequest, error: Unauthorized) -> Response[str]:
    """Tells a client where to learn how to sign in, for the path as it spelt it."""
    response = error_response(error, "mcp")
    metadata = f"{visit.site.url}/.well-known/oauth-protected-resource{visit.event['rawPath']}"
    parameters = f'resource_metadata="{metadata}", scope="{scope_of(read_only=False)}"'
    response.headers["WWW-Authenticate"] = bearer_challenge(visit.header("authorization"), parameters)
    return response
