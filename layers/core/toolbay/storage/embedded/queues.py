"""The queues in SQLite, with the consumer's side that Lambda provides on AWS."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from toolbay.domain.jobs import QueueName
from toolbay.storage.embedded.database import Database

# Short, so that work resumes soon after a crash. A consumer that is alive keeps renewing it.
LEASE_SECONDS = 3
# A build waits a moment, so that a burst of changes becomes one build.
_DELAYS: dict[QueueName, float] = {"refresh": 0, "build": 0.1, "examples": 0, "calls": 0}
_MOST_DELIVERIES = 5
# No delay or lease is this long, so a message that is hidden for longer was written while the clock was ahead.
_LONGEST_HIDDEN_SECONDS = 10


class Message(NamedTuple):
    id: int
    body: str
    deliveries: int


@dataclass(frozen=True)
class SqliteQueues:
    database: Database

    def send(self, queue: QueueName, bodies: Sequence[str], delay: int = 0) -> None:
        rows = [(queue, body, time.time() + (delay or _DELAYS[queue])) for body in bodies]
        with self.database.transaction(durable=False) as connection:
            connection.executemany("INSERT INTO messages (queue, body, visible_at) VALUES (?, ?, ?)", rows)

    def receive(self, queue: QueueName) -> Message | None:
        """Leases the message that has waited longest."""
        is_visible = f"(visible_at <= :now OR visible_at > :now + {_LONGEST_HIDDEN_SECONDS})"
        waiting = f"SELECT id FROM messages WHERE queue = :queue AND {is_visible} ORDER BY visible_at LIMIT 1"
        with self.database.connection() as connection:  # polling an empty queue takes no write lock
            if not connection.execute(waiting, {"queue": queue, "now": time.time()}).fetchone():
                return None
        lease = f"UPDATE messages SET visible_at = :now + :lease, deliveries = deliveries + 1 WHERE id = ({waiting})"
        with self.database.transaction(durable=False) as connection:
            values = {"queue": queue, "now": time.time(), "lease": LEASE_SECONDS}
            rows = connection.execute(f"{lease} RETURNING id, body, deliveries", values).fetchall()
        return Message._make(rows[0]) if rows else None

    def renew(self, messages: Collection[Message]) -> None:
        rows = [(time.time() + LEASE_SECONDS, message.id) for message in messages]
        with self.database.transaction(durable=False) as connection:
            connection.executemany("UPDATE messages SET visible_at = ? WHERE id = ?", rows)

    def settle(self, message: Message, *, failed: bool) -> None:
        """A failed message comes back when its lease ends, until it is given up and left to the schedule."""
        if not failed or message.deliveries >= _MOST_DELIVERIES:
            with self.database.transaction(durable=False) as connection:
                connection.execute("DELETE FROM messages WHERE id = ?", (message.id,))

    def bodies(self) -> list[str]:
        """Of every message that is waiting or being worked on."""
        with self.database.connection() as connection:
            return [body for (body,) in connection.execute("SELECT body FROM messages")]
