"""A table that also prints each entry of the activity log as one line of JSON, for a log pipeline."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from toolbay.domain.activity import Activity
from toolbay.storage.audit_layout import AuditLayout
from toolbay.storage.ports import Address, Item, Put, Table, Write
from toolbay.storage.records import decode


@dataclass(frozen=True, slots=True)
class TableWithAuditLines:
    """A change is logged in its own transaction, so only here is it known that an entry was really written."""

    table: Table

    def get(self, addresses: Sequence[Address]) -> list[Item | None]:
        return self.table.get(addresses)

    def query(self, partition: str, prefix: str, *, after: str | None, limit: int | None, backward: bool) -> list[Item]:
        return self.table.query(partition, prefix, after=after, limit=limit, backward=backward)

    def write(self, writes: Sequence[Write]) -> None:
        self.table.write(writes)
        _print_entries(writes)

    def append(self, puts: Sequence[Put]) -> None:
        """The call has been made, so its line is due even if the table is down."""
        _print_entries(puts)
        self.table.append(puts)


def _print_entries(writes: Sequence[Write]) -> None:
    """Not through `logging`, where a level could drop it. To stderr, as under `toolbay stdio` stdout is taken."""
    for write in writes:
        project_id = write.address.partition.partition("#")[0]
        if isinstance(write, Put) and write.address.partition == AuditLayout(project_id).activity().partition:
            line = {"message": "activity", "projectId": project_id, **decode(Activity, write.data).as_json()}
            sys.stderr.write(f"{json.dumps(line)}\n")
            sys.stderr.flush()
