"""JSON-RPC over one open transport, with results as the server sent them.

This stands on the SDK's dispatcher and not on its session, which would refuse a whole list for one malformed tool.
"""

import asyncio
from typing import Any, NoReturn

import anyio
from mcp import MCPError
from mcp.client import Transport
from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import ConnectionClosedError
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.shared.message import SessionMessage
from mcp_types import CONNECTION_CLOSED, METHOD_NOT_FOUND

from toolbay.domain.tools import JsonObject
from toolbay.upstream.mcp.inbox import Inbox
from toolbay.upstream.mcp.refusals import HttpRefusal
from toolbay.upstream.mcp.server_requests import ELICITATION, QUESTIONS_OFF, Recipient


class Channel:
    """A transport must be entered and left by one task, so each channel has a task of its own."""

    def __init__(self, transport: Transport, inbox: Inbox, *, has_one_stream: bool) -> None:
        self._inbox, self.tool_changes = inbox, inbox.tool_changes
        self._has_one_stream = has_one_stream  # then a request is cut off only when the whole channel ends
        self._dispatcher: JSONRPCDispatcher[Any] | None = None
        self._failure: BaseException | None = None
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._hold(transport))

    @property
    def is_open(self) -> bool:
        """Or still opening."""
        return self._dispatcher is not None or not self._settled.is_set()

    def close(self, after: float = 0) -> None:
        self._scope.deadline = min(self._scope.deadline, anyio.current_time() + after)

    async def request(
        self, method: str, params: JsonObject, options: CallOptions, recipient: Recipient | None = None
    ) -> JsonObject:
        dispatcher = await self._opened()
        with self._inbox.expecting() as pending, self._inbox.requests.passing_to(recipient, pending.id):
            if recipient:
                params = params | {"_meta": params.get("_meta", {}) | {"progressToken": pending.id}}
            try:
                with pending.wait:
                    await dispatcher.send_raw_request(method, params, {**options, "request_id": pending.id})
            except ConnectionClosedError:
                if self._has_one_stream:
                    await self._raise_ending()
                raise
            return pending.result()

    async def notify(self, method: str, options: CallOptions) -> None:
        self._inbox.note_notification()
        await (await self._opened()).notify(method, None, options)

    async def _opened(self) -> JSONRPCDispatcher[Any]:
        await self._settled.wait()
        return self._dispatcher or await self._raise_ending()

    async def _raise_ending(self) -> NoReturn:
        await asyncio.wait([self.task])
        if isinstance(self._failure, HttpRefusal):
            raise self._failure
        raise ConnectionClosedError(CONNECTION_CLOSED, "Connection closed") from self._failure

    async def _hold(self, transport: Transport) -> None:
        try:
            with self._scope:
                async with transport as (read, write):
                    self._inbox.requests.send = lambda message: write.send(SessionMessage(message))
                    await self._dispatch(JSONRPCDispatcher(read, write, on_stream_exception=self._note))
        except Exception as error:
            await self._note(error)
        finally:
            self._settled.set()

    async def _dispatch(self, dispatcher: JSONRPCDispatcher[Any]) -> None:
        self._dispatcher = dispatcher
        self._settled.set()
        try:
            await dispatcher.run(_answer, _ignore)
        finally:
            self._dispatcher = None

    async def _note(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._failure = error


async def _answer(_context: object, method: str, _params: object) -> JsonObject:
    if method == ELICITATION:
        raise MCPError(METHOD_NOT_FOUND, QUESTIONS_OFF)
    if method != "ping":
        raise MCPError(METHOD_NOT_FOUND, "The gateway does not pass requests on to its clients.")
    return {}


async def _ignore(_context: object, _method: str, _params: object) -> None:
    pass
