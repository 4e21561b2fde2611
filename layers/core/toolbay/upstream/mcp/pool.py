"""Keeps one connection for each account, and its session for every process."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from mcp.shared.exceptions import RequestTimeoutError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolbay.domain.accounts import Dialect
from toolbay.domain.ids import json_digest
from toolbay.upstream.mcp.connection import Connection, Session
from toolbay.upstream.mcp.dialer import Dialer
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Target

MOST_IDLE = 64  # of remote connections, and as many again of processes

_PING_SECONDS = 2
_QUIET_SECONDS = 55  # after that, a stream may have been dropped without a word, as while Lambda froze the process
_LINGER_SECONDS = 1  # for the notice that a request was cancelled to get out


@dataclass(slots=True)
class _Seat:
    settings: object
    is_process: bool
    connection: Connection | None = None
    callers: int = 0
    used_at: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def usable(self, refused: Sequence[Connection]) -> Connection | None:
        connection = self.connection
        return connection if connection and connection.channel.is_open and connection not in refused else None


class Pool:
    """Lives on the event loop."""

    def __init__(self, dialer: Dialer) -> None:
        self._dialer = dialer
        self._seats: dict[str, _Seat] = {}  # the least recently used first
        self._users = Counter[Connection]()
        self._checks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def lease(
        self, target: Target, redactor: Redactor, refused: Sequence[Connection] = ()
    ) -> AsyncIterator[Connection]:
        """`refused` are the connections whose session or dialect the server has just turned down."""
        seat = self._seat(target)
        seat.callers += 1
        try:
            async with seat.lock:
                await self._check_if_quiet(seat)
                connection = await self._connect(seat, target, redactor, refused)
            self._users[connection] += 1
            try:
                yield connection
            except asyncio.CancelledError:
                self._doubt(seat, connection)
                raise
            finally:
                self._users[connection] -= 1
                if seat.connection is not connection:
                    self._retire(connection)
        finally:
            seat.callers -= 1
            if not seat.callers and self._seats.get(target.identity) is not seat:
                self._unseat(seat)

    def forget(self, identity: str) -> Connection | None:
        """Gives the connection that is now ending. One that is in use ends when its last call has."""
        seat = self._seats.pop(identity, None)
        if seat is None or seat.callers or seat.connection is None:
            return None
        self._retire(seat.connection, after=0)
        return seat.connection

    def _seat(self, target: Target) -> _Seat:
        settings = _settings(target)
        if (seat := self._seats.get(target.identity)) and seat.settings == settings:
            del self._seats[target.identity]
        else:
            self.forget(target.identity)
            seat = _Seat(settings, is_process=target.connector.command is not None)
            idle = [
                name for name, each in self._seats.items() if not each.callers and each.is_process == seat.is_process
            ]
            for identity in idle[: max(0, len(idle) + 1 - MOST_IDLE)]:
                self.forget(identity)
        self._seats[target.identity] = seat
        return seat

    async def _connect(
        self, seat: _Seat, target: Target, redactor: Redactor, refused: Sequence[Connection]
    ) -> Connection:
        if (current := seat.usable(refused)) and not (current.session and target.session):
            return current
        known = seat.connection.dialect if seat.connection else target.dialect
        stored = await _load_session(target) if _may_have_session(target, known) else None
        if (current := seat.usable(refused)) and current.session == stored:
            return current
        self._unseat(seat)
        if stored and stored not in [connection.session for connection in refused]:
            seat.connection = self._dialer.assume(target, redactor, stored.revision, stored.id)
        elif known and not refused and _needs_no_greeting(known):
            seat.connection = self._dialer.assume(target, redactor, known.revision)
        else:
            seat.connection = await self._dialer.negotiate(target, redactor, keep_session=target.session is not None)
            if seat.connection.session != stored:
                await _save_session(target, seat.connection.session)
        return seat.connection

    def _doubt(self, seat: _Seat, connection: Connection) -> None:
        """After a request that was given up. A connection that is the session itself is kept if it still answers."""
        if connection.transport != "streamable_http":
            check = asyncio.create_task(self._check(seat, connection))
            self._checks.add(check)
            check.add_done_callback(self._checks.discard)
        elif seat.connection is connection and not connection.is_modern:
            self._unseat(seat)  # the SDK would leave the abandoned request open for ever

    async def _check_if_quiet(self, seat: _Seat) -> None:
        """A call over a dead stream would run, and its answer would be lost."""
        was_quiet, seat.used_at = time.time() - seat.used_at > _QUIET_SECONDS, time.time()
        if was_quiet and (connection := seat.usable(())) and connection.transport == "sse":
            await self._check(seat, connection)

    async def _check(self, seat: _Seat, connection: Connection) -> None:
        with suppress(Exception):  # even an error is an answer, and a closed connection is replaced anyway
            try:
                await connection.request("ping", {}, patience=_PING_SECONDS)
            except RequestTimeoutError:
                if seat.connection is connection:
                    self._unseat(seat)

    def _unseat(self, seat: _Seat) -> None:
        if seat.connection:
            self._retire(seat.connection)
        seat.connection = None

    def _retire(self, connection: Connection, after: float = _LINGER_SECONDS) -> None:
        if not self._users[connection]:
            del self._users[connection]
            connection.channel.close(after)


def _settings(target: Target) -> object:
    """A connection is made anew when any of these changes."""
    connector = target.connector
    credential = sorted(target.secrets.items()), target.grants and target.grants.id
    return connector.url, connector.command, connector.transport, connector.protocol, connector.oauth, credential


def _may_have_session(target: Target, known: Dialect | None) -> bool:
    if known is None:
        return target.connector.kind == "remote"
    return known.transport == "streamable_http" and known.revision not in MODERN_PROTOCOL_VERSIONS


def _needs_no_greeting(known: Dialect) -> bool:
    return known.transport == "streamable_http" and known.revision in MODERN_PROTOCOL_VERSIONS


async def _load_session(target: Target) -> Session | None:
    """A session belongs to the credential and settings that it was opened with."""
    stored = await asyncio.to_thread(target.session.load) if target.session else None
    fields = json.loads(stored) if stored else {}
    return Session(fields["id"], fields["revision"]) if fields.get("settings") == _stamp(target) else None


async def _save_session(target: Target, session: Session | None) -> None:
    if target.session:
        fields = session and {"id": session.id, "revision": session.revision, "settings": _stamp(target)}
        await asyncio.to_thread(target.session.save, json.dumps(fields) if fields else None)


def _stamp(target: Target) -> str:
    return json_digest(repr(_settings(target)))
