"""The SQLite file that holds the table and the queues."""

import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from toolbay.domain.errors import NewerFormat, ToolbayError, Unavailable
from toolbay.storage.embedded.files import disk_errors

DATABASE_FORMAT = 1

_DISK_FAULTS = ("SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_FULL")
_MOST_IDLE = 64
_PROBE_BYTES = 64 * 1024

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS items (
    partition TEXT NOT NULL, name TEXT NOT NULL, data TEXT NOT NULL, version INTEGER NOT NULL, expires_at INTEGER,
    PRIMARY KEY (partition, name)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS items_by_expiry ON items (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, body TEXT NOT NULL,
    visible_at REAL NOT NULL, deliveries INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS messages_by_time ON messages (queue, visible_at);
PRAGMA user_version = {DATABASE_FORMAT};
COMMIT;
"""


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: SimpleQueue[sqlite3.Connection] = SimpleQueue()
        self._writing = threading.Lock()  # SQLite makes a second writer poll; within a process, waiting is quicker
        with disk_errors():
            path.touch(mode=0o600, exist_ok=True)
        try:
            self._prepare()
        except ToolbayError:
            self.close()
            raise

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle_or_new()
            try:
                yield connection
            finally:
                if self._idle.qsize() < _MOST_IDLE:
                    self._idle.put(connection)
                else:  # or a burst would keep its file descriptors for good
                    connection.close()
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DISK_FAULTS):
                self._probe_disk()
            raise Unavailable(f"The data folder cannot be used just now: {error}.") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # its subclasses are mistakes in a statement
                raise
            raise ToolbayError(f"The data folder's {self._path.name} is damaged. Restore it from a backup.") from error

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """Either kind survives the end of the process. A durable one also survives a power cut."""
        with self._writing, self.connection() as connection, connection:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _idle_or_new(self) -> sqlite3.Connection:
        try:
            return self._idle.get_nowait()
        except Empty:
            return sqlite3.connect(self._path, timeout=10, isolation_level=None, check_same_thread=False)

    def _probe_disk(self) -> None:
        """SQLite says only "disk I/O error" or "unable to open". A write of our own fails with the system's reason."""
        with disk_errors(), tempfile.TemporaryFile(dir=self._path.parent) as probe:
            probe.write(bytes(_PROBE_BYTES))

    def _prepare(self) -> None:
        with self.connection() as connection:
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found > DATABASE_FORMAT:
                raise NewerFormat(f"The data folder {self._path.parent}", found, DATABASE_FORMAT)
            if found < DATABASE_FORMAT:
                # Of several that switch a new file at once, SQLite lets one do it and fails the rest without waiting.
                with suppress(sqlite3.OperationalError):
                    connection.execute("PRAGMA journal_mode = WAL")
                connection.executescript(_SCHEMA)
