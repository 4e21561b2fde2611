"""Writing an account's sync record together with its entry in the index of due times."""

from toolbay.domain.accounts import DueAccount, Sync
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Put, Write
from toolbay.storage.records import Slot, Stored


def create(layout: Layout, sync: Sync) -> list[Write]:
    return [layout.syncs(sync.generation)[sync.account_id].create(sync), *due_entry(layout, sync)]


def update(layout: Layout, stored: Stored[Sync], sync: Sync) -> list[Write]:
    if due_slot(layout, stored.value) == due_slot(layout, sync):
        return [stored.replace(sync)]
    return [stored.replace(sync), *_without_entry(layout, stored.value), *due_entry(layout, sync)]


def delete(layout: Layout, stored: Stored[Sync]) -> list[Write]:
    return [stored.delete(), *_without_entry(layout, stored.value)]


def due_slot(layout: Layout, sync: Sync) -> Slot[DueAccount] | None:
    moment = sync.needs_work_at
    return None if moment is None else layout.due[f"{due_prefix(moment)}#{sync.account_id}"]


def due_prefix(moment: float) -> str:
    return f"{int(moment):012d}"


def due_entry(layout: Layout, sync: Sync) -> list[Put]:
    slot = due_slot(layout, sync)
    return [slot.put(DueAccount(sync.generation, sync.account_id))] if slot else []


def _without_entry(layout: Layout, sync: Sync) -> list[Write]:
    return [slot.delete()] if (slot := due_slot(layout, sync)) else []
