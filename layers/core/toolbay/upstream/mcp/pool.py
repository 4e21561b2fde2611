"""Keeps one connection for each account, and its session for every process."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field

from mcp.shared.exceptions import RequestTimeoutError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolbay.domain.accounts import Dialect
from toolbay.domain.ids import json_digest
from toolbay.upstream.mcp.connection import Connection, Session
from toolbay.upstream.mcp.dialer import Dialer
from toolbay.upstream.redaction import Redactor
from toolbay.upstream.targets import Target

MOST_IDLE = 64  # in each driver's pool

_PING_SECONDS = 2
_QUIET_SECONDS = 55  # after that, a stream may have been dropped silently, as while Lambda froze the process
_LINGER_SECONDS = 1  # for the notice that a request was cancelled to get out


@dataclass(slots=True)
class _Entry:
    settings: object
    connection: Connection | None = None
    callers: set[asyncio.Timeout] = field(default_factory=set)  # the time limit of each, which `forget` may set
    used_at: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def usable(self, refused: Sequence[Connection]) -> Connection | None:
        connection = self.connection
        return connection if connection and connection.channel.is_open and connection not in refused else None


class Pool:
    """Lives on the event loop."""

    def __init__(self, dialer: Dialer, grace_seconds: float | None) -> None:
        self._dialer, self._grace_seconds = dialer, grace_seconds
        self._entries: dict[str, _Entry] = {}  # the least recently used first
        self._users = Counter[Connection]()
        self._checks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def lease(
        self, target: Target, redactor: Redactor, refused: Sequence[Connection] = ()
    ) -> AsyncIterator[Connection]:
        """`refused` are the connections whose session or dialect the server has just turned down."""
        async with self._use_entry(target) as entry:
            async with entry.lock:
                await self._check_if_quiet(entry)
                connection = await self._connect(entry, target, redactor, refused)
            self._users[connection] += 1
            try:
                yield connection
            except asyncio.CancelledError:
                self._recheck_after_cancel(entry, connection)
                raise
            finally:
                self._users[connection] -= 1
                if entry.connection is not connection:
                    self._retire(connection)

    def forget(self, identity: str) -> Connection | None:
        """Gives the connection that is now ending. One that is in use ends with its last call, or the grace period."""
        entry = self._entries.pop(identity, None)
        if entry and self._grace_seconds is not None:
            for limit in entry.callers:
                limit.reschedule(asyncio.get_running_loop().time() + self._grace_seconds)
        if entry is None or entry.callers or entry.connection is None:
            return None
        self._retire(entry.connection, after=0)
        return entry.connection

    async def drop_session(self, target: Target, connection: Connection) -> None:
        """Make the account's next request open another session, in whichever process."""
        if (entry := self._entries.get(target.identity)) and entry.connection is connection:
            self._drop_connection(entry)
        if connection.session and connection.session == await _load_session(target):
            await _save_session(target, None)

    def settings(self) -> dict[str, object]:
        """What each account's connection was opened with, by identity. Any thread may ask."""
        return {identity: entry.settings for identity, entry in self._entries.copy().items()}

    @asynccontextmanager
    async def _use_entry(self, target: Target) -> AsyncIterator[_Entry]:
        entry = self._entry(target)
        async with asyncio.timeout(None) as limit:
            entry.callers.add(limit)
            try:
                yield entry
            finally:
                entry.callers.remove(limit)
                if not entry.callers and self._entries.get(target.identity) is not entry:
                    self._drop_connection(entry)

    def _entry(self, target: Target) -> _Entry:
        settings = settings_of(target)
        if (entry := self._entries.get(target.identity)) and entry.settings == settings:
            del self._entries[target.identity]
        else:
            self.forget(target.identity)
            entry = _Entry(settings)
            idle = [name for name, each in self._entries.items() if not each.callers]
            for identity in idle[: max(0, len(idle) + 1 - MOST_IDLE)]:
                self.forget(identity)
        self._entries[target.identity] = entry
        return entry

    async def _connect(
        self, entry: _Entry, target: Target, redactor: Redactor, refused: Sequence[Connection]
    ) -> Connection:
        if (current := entry.usable(refused)) and not (current.session and target.session):
            return current
        known = entry.connection.dialect if entry.connection else target.dialect
        stored = await _load_session(target) if self._may_have_session(target, known) else None
        if (current := entry.usable(refused)) and current.session == stored:
            return current
        self._drop_connection(entry)
        if stored and stored not in [connection.session for connection in refused]:
            entry.connection = self._dialer.assume(target, redactor, stored.revision, stored)
        elif known and not refused and _needs_no_handshake(known):
            entry.connection = self._dialer.assume(target, redactor, known.revision)
        else:
            entry.connection = await self._dialer.negotiate(target, redactor, keep_session=target.session is not None)
            if entry.connection.session != stored:
                await _save_session(target, entry.connection.session)
        return entry.connection

    def _may_have_session(self, target: Target, known: Dialect | None) -> bool:
        if known is None:
            return self._dialer.transports(target) != ["stdio"]
        return known.transport == "streamable_http" and known.revision not in MODERN_PROTOCOL_VERSIONS

    def _recheck_after_cancel(self, entry: _Entry, connection: Connection) -> None:
        """After a cancelled request, keep a process or SSE stream, which is the session, if it answers a ping."""
        if connection.transport != "streamable_http":
            check = asyncio.create_task(self._check(entry, connection))
            self._checks.add(check)
            check.add_done_callback(self._checks.discard)
        elif entry.connection is connection and not connection.is_modern:
            self._drop_connection(entry)  # the SDK would leave the abandoned request open for ever

    async def _check_if_quiet(self, entry: _Entry) -> None:
        """Ping an idle SSE stream. If it were dead, a call would run but its answer would be lost."""
        was_quiet, entry.used_at = time.time() - entry.used_at > _QUIET_SECONDS, time.time()
        if was_quiet and (connection := entry.usable(())) and connection.transport == "sse":
            await self._check(entry, connection)

    async def _check(self, entry: _Entry, connection: Connection) -> None:
        with suppress(Exception):  # even an error is an answer, and a closed connection is replaced anyway
            try:
                await connection.request("ping", {}, probe_seconds=_PING_SECONDS)
            except RequestTimeoutError:
                if entry.connection is connection:
                    self._drop_connection(entry)

    def _drop_connection(self, entry: _Entry) -> None:
        if entry.connection:
            self._retire(entry.connection)
        entry.connection = None

    def _retire(self, connection: Connection, after: float = _LINGER_SECONDS) -> None:
        if not self._users[connection]:
            del self._users[connection]
            connection.channel.close(after)


def settings_of(target: Target) -> object:
    """A connection is made anew when any of these changes. Stored sessions hold a hash of its `repr`: keep that."""
    connector = target.connector
    credential = sorted(target.secrets.items()), target.grants and target.grants.id
    settings = connector.url, connector.command, connector.transport, connector.protocol, connector.oauth, credential
    later = ["questions"] if connector.questions else []
    return *settings, *later, *target.caller_headers.items()


def _needs_no_handshake(known: Dialect) -> bool:
    return known.transport == "streamable_http" and known.revision in MODERN_PROTOCOL_VERSIONS


async def _load_session(target: Target) -> Session | None:
    """A session belongs to the credential and settings that it was opened with."""
    stored = await asyncio.to_thread(target.session.load) if target.session else None
    fields = json.loads(stored) if stored else {}
    if fields.get("settings") != _stamp(target):
        return None
    return Session(fields["id"], fields["revision"], fields.get("announces_changes", False))


async def _save_session(target: Target, session: Session | None) -> None:
    if target.session:
        fields = session and {**asdict(session), "settings": _stamp(target)}
        await asyncio.to_thread(target.session.save, json.dumps(fields) if fields else None)


def _stamp(target: Target) -> str:
    return json_digest(repr(settings_of(target)))
