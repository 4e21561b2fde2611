"""Carries MCP between this process's standard streams and the gateway's endpoint, one request for each message."""

import asyncio
import logging
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp.server.stdio import stdio_server
from mcp.shared import inbound
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from toolbay.client import Client
from toolbay.domain.cancellation import Cancellation
from toolbay.domain.errors import ToolbayError, Unavailable
from toolbay_cli.local.threads import ThreadPool
from toolbay_cli.relay_questions import OlderClientQuestions

logger = logging.getLogger(__name__)

_ACCEPT = {"Accept": "application/json, text/event-stream"}
_Answer = types.JSONRPCResponse | types.JSONRPCError


class Relay:
    def __init__(self, client: Client, path: str) -> None:
        self._client, self._path = client, path
        self._agreed_version: str | None = None  # for clients from before 2026-07-28, which say it only once
        self._schemas: dict[str, Any] = {}
        self._waiting: dict[types.RequestId, Cancellation] = {}
        self._threads = ThreadPool("request")  # not anyio's, which are few, and which read and write the streams

    async def run(self) -> None:
        """Until the input ends and every request has its answer."""
        async with stdio_server() as (incoming, outgoing), outgoing, anyio.create_task_group() as tasks:
            questions = OlderClientQuestions(outgoing.send)

            async def answer(request: types.JSONRPCRequest, cancellation: Cancellation) -> None:
                reply = await questions.converse(request, partial(self._ask_in_thread, cancellation), cancellation)
                if self._waiting.get(request.id) is cancellation:
                    del self._waiting[request.id]
                if not cancellation.is_cancelled:
                    await outgoing.send(SessionMessage(reply.model_copy(update={"id": request.id})))

            # The endpoint keeps no state, so no notification is passed on.
            async for received in incoming:
                match received:
                    case SessionMessage(message=types.JSONRPCRequest() as request):
                        self._waiting[request.id] = Cancellation()
                        tasks.start_soon(answer, request, self._waiting[request.id])
                    case SessionMessage(message=types.JSONRPCResponse() | types.JSONRPCError() as response):
                        questions.take(response)
                    case SessionMessage(
                        message=types.JSONRPCNotification(
                            method="notifications/cancelled", params={"requestId": str(cancelled) | int(cancelled)}
                        )
                    ) if cancelled in self._waiting:
                        self._waiting[cancelled].cancel()
                    case Exception():
                        await outgoing.send(SessionMessage(_failure("This line is not JSON-RPC.", types.PARSE_ERROR)))
            questions.close()

    async def _ask_in_thread(self, cancellation: Cancellation, request: types.JSONRPCRequest) -> _Answer:
        try:
            return await asyncio.wrap_future(
                self._threads.submit(partial(cancellation.run, partial(self._ask, request)))
            )
        except Unavailable as error:
            return _failure(str(error))

    def _ask(self, request: types.JSONRPCRequest) -> _Answer:
        body = request.model_dump_json(by_alias=True, exclude_unset=True).encode()
        try:
            reply = _read(self._client.send("POST", self._path, body, _ACCEPT | self._headers(request)))
        except ToolbayError as error:
            reply = _failure(str(error))
        except CancelledError:
            reply = _failure("The request was cancelled.")
        except Exception:  # unanswered, the client would wait for ever
            logger.exception("A request failed.")
            reply = _failure("Something went wrong in `toolbay stdio`. Its standard error has the cause.")
        if isinstance(reply, types.JSONRPCResponse):
            if request.method == "initialize":
                self._agreed_version = reply.result.get("protocolVersion")
            elif request.method == "tools/list":
                self._schemas |= {tool["name"]: tool["inputSchema"] for tool in reply.result["tools"]}
        return reply

    def _headers(self, request: types.JSONRPCRequest) -> dict[str, str]:
        """Over HTTP, parts of a message must be repeated in headers. A client on stdio knows nothing of that."""
        params = request.params or {}
        match params:
            case {"_meta": {types.PROTOCOL_VERSION_META_KEY: str(version)}}:
                headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: request.method}
            case _:
                return {inbound.MCP_PROTOCOL_VERSION_HEADER: self._agreed_version} if self._agreed_version else {}
        if isinstance(name := params.get(inbound.NAME_BEARING_METHODS.get(request.method, "")), str):
            headers[inbound.MCP_NAME_HEADER] = name
        headers = {header: inbound.encode_header_value(value) for header, value in headers.items()}
        if request.method == "tools/call" and isinstance(name, str):
            mirrored = inbound.x_mcp_header_map(self._schemas.get(name))
            headers |= inbound.mcp_param_headers(mirrored, params.get("arguments") or {})
        return headers


def _read(response: httpx2.Response) -> _Answer:
    try:
        reply = types.jsonrpc_message_adapter.validate_json(response.content)
    except ValidationError:
        reply = None
    if isinstance(reply, _Answer):
        return reply
    return _failure(f"The gateway answered HTTP {response.status_code}: {response.text[:300]}")


def _failure(message: str, code: int = types.INTERNAL_ERROR) -> types.JSONRPCError:
    return types.JSONRPCError(jsonrpc="2.0", id=None, error=types.ErrorData(code=code, message=message))
