"""Lets a client from before 2026-07-28 be asked in its own window, over stdio.

Such a client is asked by a request on an open stream, which the endpoint does not have and the relay does. So the relay
makes its calls in the current revision, and turns each `input_required` into those requests.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count

import mcp_types as types
from mcp.shared.message import SessionMessage
from mcp_types.methods import INPUT_REQUIRED_METHODS
from mcp_types.version import LATEST_MODERN_VERSION

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.schemas.keywords import object_at
from toolbay.domain.tools import JsonObject

Reply = types.JSONRPCResponse | types.JSONRPCError
Ask = Callable[[types.JSONRPCRequest], Awaitable[Reply]]

_NEWER_FIELDS = "resultType", "ttlMs", "cacheScope"


class OlderClientQuestions:
    def __init__(self, send: Callable[[SessionMessage], Awaitable[None]]) -> None:
        self._send = send
        self._envelope: JsonObject | None = None  # once a handshake has declared elicitation
        self._open: dict[types.RequestId | None, asyncio.Future[Reply | None]] = {}
        self._ids = (f"toolbay-{number}" for number in count(1))

    async def converse(self, request: types.JSONRPCRequest, ask: Ask, cancellation: Cancellation) -> Reply:
        match request.method, request.params:
            case "initialize", {"capabilities": {"elicitation": dict(modes)}}:
                self._envelope = {
                    types.PROTOCOL_VERSION_META_KEY: LATEST_MODERN_VERSION,
                    types.CLIENT_CAPABILITIES_META_KEY: {"elicitation": modes},
                }
        if self._envelope is None or request.method not in INPUT_REQUIRED_METHODS:
            return await ask(request)
        params, resumed = request.params or {}, JsonObject()
        params = params | {"_meta": object_at(params, "_meta") | self._envelope}
        while True:
            reply = await ask(request.model_copy(update={"params": params | resumed}))
            if isinstance(reply, types.JSONRPCError):
                return reply
            if reply.result.get("resultType") != "input_required":
                return reply.model_copy(update={"result": _in_older_form(reply.result)})
            answers = {
                key: await self._elicit(each, cancellation) for key, each in reply.result["inputRequests"].items()
            }
            if cancellation.is_cancelled or self._envelope is None:  # the call can still be answered on its page
                return types.JSONRPCError(
                    jsonrpc="2.0", id=None, error=types.ErrorData(code=types.INTERNAL_ERROR, message="Nobody answered.")
                )
            resumed = {"requestState": reply.result["requestState"], "inputResponses": answers}

    def take(self, response: Reply) -> None:
        if waiting := self._open.get(response.id):
            _settle(waiting, response)

    def close(self) -> None:
        """The client has gone."""
        self._envelope = None
        for waiting in self._open.values():
            _settle(waiting, None)

    async def _elicit(self, question: JsonObject, cancellation: Cancellation) -> JsonObject:
        if cancellation.is_cancelled or self._envelope is None:
            return {"action": "cancel"}
        request_id = next(self._ids)
        waiting = self._open[request_id] = asyncio.get_running_loop().create_future()
        cancellation.on_cancel(partial(_settle, waiting, None))  # it is cancelled on this loop
        try:
            await self._send(SessionMessage(types.JSONRPCRequest(jsonrpc="2.0", id=request_id, **question)))
            response = await waiting
        finally:
            del self._open[request_id]
        if cancellation.is_cancelled and self._envelope is not None:  # or its window would stay open
            withdrawn = {"method": "notifications/cancelled", "params": {"requestId": request_id}}
            await self._send(SessionMessage(types.JSONRPCNotification.model_validate({"jsonrpc": "2.0", **withdrawn})))
        return response.result if isinstance(response, types.JSONRPCResponse) else {"action": "cancel"}


def _settle(waiting: asyncio.Future[Reply | None], response: Reply | None) -> None:
    if not waiting.done():
        waiting.set_result(response)


def _in_older_form(result: JsonObject) -> JsonObject:
    older = {name: value for name, value in result.items() if name not in (*_NEWER_FIELDS, "_meta")}
    if not isinstance(older.get("structuredContent"), dict):
        older.pop("structuredContent", None)
    meta = {name: value for name, value in result.get("_meta", {}).items() if name != types.SERVER_INFO_META_KEY}
    return older | ({"_meta": meta} if meta else {})
