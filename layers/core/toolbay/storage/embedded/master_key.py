"""Checking that a data folder's key file fits what it has sealed, and going on without a key that is lost."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from toolbay.domain.errors import Conflict, ToolbayError
from toolbay.domain.ids import new_id
from toolbay.storage.embedded.data_keys import FileDataKeys
from toolbay.storage.embedded.database import Database
from toolbay.storage.embedded.files import disk_errors
from toolbay.storage.embedded.table import SqliteTable
from toolbay.storage.layout import PROJECT_IDS, Layout
from toolbay.storage.ports import Item, Write
from toolbay.storage.records import Records, Shelf, Stored
from toolbay.storage.vault import OAUTH_CLIENT, Binding, Vault

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Credential:
    sealed: str
    binding: Binding
    description: str
    forget: Write


class MasterKey:
    def __init__(self, path: Path, database: Database) -> None:
        self._keys = FileDataKeys(path)
        self._database = database
        self._records = Records(SqliteTable(database))

    def check(self) -> None:
        """Raise unless it is safe to seal with the key file or, where there is none, to make the first."""
        if fault := self._fault():
            raise ToolbayError(
                f"{self._keys.path} {fault}. Restore it from a backup. If it is lost for good, run "
                "`toolbay reset-master-key` on this data folder, and then connect each account again."
            )

    def reset(self) -> list[str]:
        """Forget all that was sealed, so that a new key can be made. Returns what must be entered again."""
        path = self._keys.path
        if not self._fault():
            raise Conflict(f"Nothing is wrong with {path}, so nothing was changed.")
        credentials = list(self._credentials())
        for credential in credentials:
            self._records.commit(credential.forget)
        for shelf in self._other_sealed_shelves():
            self._records.delete_all(self._records.scan(shelf))
        with disk_errors():
            if path.exists():  # it may be another folder's only copy
                path.rename(path.with_name(f"{path.name}.{new_id()}.old"))
        return [credential.description for credential in credentials]

    def _fault(self) -> str | None:
        if self._keys.is_damaged():
            return "is damaged"
        # One that opens is proof. Others may be from an earlier key, which the first release replaced without a word.
        vault, has_credentials = Vault(self._keys), False
        for credential in self._credentials():
            if vault.try_open(credential.sealed, credential.binding) is not None:
                return None
            has_credentials = True
        if self._keys.path.exists():
            return "is not the key that sealed this data folder's credentials" if has_credentials else None
        if has_credentials or any(self._records.scan(shelf, limit=1) for shelf in self._other_sealed_shelves()):
            return "is missing, and this data folder holds secrets that were sealed with it"
        return None

    def _credentials(self) -> Iterator[_Credential]:
        for layout in self._layouts():
            for stored in self._with_text_in(layout.all_accounts, "sealed", "grant_id"):
                account = stored.value
                if sealed := account.sealed or self._records.value(layout.upstream_grants[str(account.grant_id)]):
                    slot = layout.accounts(account.owner, account.generation)[account.id]
                    yield _Credential(
                        sealed,
                        Binding(layout.project_id, account.generation, account.id),
                        f"{account.key}: the account {account.label} of {account.owner or 'the project'}",
                        slot.put(replace(account, sealed=None, grant_id=None, active=False)),
                    )
            for kept in self._with_text_in(layout.connectors, "sealed_secret"):
                connector = kept.value
                if connector.oauth and connector.oauth.sealed_secret:
                    yield _Credential(
                        connector.oauth.sealed_secret,
                        Binding(layout.project_id, connector.generation, OAUTH_CLIENT),
                        f"{connector.key}: the secret of its OAuth client",
                        kept.slot.put(replace(connector, oauth=replace(connector.oauth, sealed_secret=None))),
                    )

    def _other_sealed_shelves(self) -> Iterator[Shelf[Any]]:
        for layout in self._layouts():
            yield from (layout.upstream_grants, layout.upstream_sessions, layout.sign_ins)

    def _layouts(self) -> list[Layout]:
        return [Layout(project_id) for project_id in self._records.values(PROJECT_IDS)]

    def _with_text_in(self, shelf: Shelf[T], *fields: str) -> Iterator[Stored[T]]:
        """The records in which one of these fields is set. SQLite picks them, as every command starts with this."""
        is_set = " OR ".join("instr(data, ?)" for _ in fields)
        statement = f"SELECT name, data, version FROM items WHERE partition = ? AND name GLOB ? AND ({is_set})"
        values = shelf.partition, f"{shelf.prefix}*", *(f'"{field}":"' for field in fields)
        with self._database.connection() as connection, closing(connection.execute(statement, values)) as rows:
            yield from map(shelf.decode, map(Item._make, rows))
