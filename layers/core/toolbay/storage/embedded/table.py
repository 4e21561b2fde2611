"""The table in SQLite."""

import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass

from toolbay.domain.times import DAY
from toolbay.storage.embedded.database import Database
from toolbay.storage.ports import ABSENT, Add, Address, Delete, Item, Put, Raced, Write

_SELECT = "SELECT name, data, version FROM items WHERE (expires_at IS NULL OR expires_at > ?) AND partition = ?"
_HIGHEST = "\U0010ffff"
_MOST_WRITES = 100

_PURGE_MARK = Address("housekeeping", "purge-mark")  # its version is a time
_PURGE_DELAY_SECONDS = DAY
_PURGED_AT_ONCE = 500


@dataclass(frozen=True)
class SqliteTable:
    database: Database

    def get(self, addresses: Sequence[Address]) -> list[Item | None]:
        with self.database.connection() as connection:
            return [_get(connection, address) for address in addresses]

    def query(self, partition: str, prefix: str, *, after: str | None, limit: int | None, backward: bool) -> list[Item]:
        low, high = prefix, prefix + _HIGHEST
        if after:
            low, high = (low, after) if backward else (after, high)
        statement = f"{_SELECT} AND name BETWEEN ? AND ? AND name IS NOT ? ORDER BY name {'DESC' * backward} LIMIT ?"
        with self.database.connection() as connection:
            rows = connection.execute(statement, (time.time(), partition, low, high, after, limit or -1)).fetchall()
        return list(map(Item._make, rows))

    def write(self, writes: Sequence[Write]) -> None:
        # As on DynamoDB, so that tests on either back end find it.
        if len(writes) > _MOST_WRITES or len({write.address for write in writes}) < len(writes):
            raise ValueError(f"A transaction may touch {_MOST_WRITES} addresses, each once.")
        with self.database.transaction() as connection:
            for write in writes:
                _apply(connection, write)
            _purge(connection)

    def append(self, puts: Sequence[Put]) -> None:
        with self.database.transaction(durable=False) as connection:
            for put in puts:
                _apply(connection, put)
            _purge(connection)


def _purge(connection: sqlite3.Connection) -> None:
    """Delete the rows that had expired at the last mark, once the clock is a day past it. Then set a new mark.

    Reads skip expired rows at once. Deleting them waits, so that a clock that jumps ahead and comes back loses nothing.
    """
    now, mark = int(time.time()), _get(connection, _PURGE_MARK)
    if mark and mark.version <= now:
        if now < mark.version + _PURGE_DELAY_SECONDS:
            return
        expired = "SELECT partition, name FROM items WHERE expires_at <= ? LIMIT ?"
        statement = f"DELETE FROM items WHERE (partition, name) IN ({expired})"
        if connection.execute(statement, (mark.version, _PURGED_AT_ONCE)).rowcount == _PURGED_AT_ONCE:
            return  # the next write goes on
    _apply(connection, Put(_PURGE_MARK, "", now))


def _get(connection: sqlite3.Connection, address: Address) -> Item | None:
    row = connection.execute(f"{_SELECT} AND name = ?", (time.time(), *address)).fetchone()
    return Item._make(row) if row else None


def _apply(connection: sqlite3.Connection, write: Write) -> None:
    if write.expect is not None:
        current = _get(connection, write.address)
        if write.expect != (current.version if current else ABSENT):
            raise Raced
    match write:
        case Put():
            row = (*write.address, write.data, write.version, write.expires_at)
            connection.execute("INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?)", row)
        case Delete():
            connection.execute("DELETE FROM items WHERE partition = ? AND name = ?", write.address)
        case Add():
            upsert = "ON CONFLICT DO UPDATE SET version = version + excluded.version"
            connection.execute(f"INSERT INTO items VALUES (?, ?, '', ?, NULL) {upsert}", (*write.address, write.amount))
