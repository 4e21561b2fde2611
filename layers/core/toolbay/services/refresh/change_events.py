"""The `Tools Changed` event, for the operator's automation. It is sent at least once."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from toolbay.domain import limits
from toolbay.domain.changes import Transition
from toolbay.services.connectors import change_list, syncs
from toolbay.services.connectors.lookup import read_account
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races

EVENT_KIND = "Tools Changed"
_NAMES_BYTES = 60 * limits.KIB  # three lists of this size fit in an event of 256 KB


@retry_races
def announce(gateway: Gateway, layout: Layout, generation: str, account_id: str) -> None:
    found = read_account(gateway, layout, generation, account_id)
    if found is None or not found.sync.value.unannounced:
        return
    connector, sync = found.connector.value, found.sync.value
    transitions = layout.transitions(connector.history_id)
    for transition in gateway.records.get_many([transitions[each] for each in sync.unannounced]):
        gateway.backend.events.emit(EVENT_KIND, _detail(gateway, layout.project_id, connector.key, transition.value))
    gateway.records.commit(*syncs.update(layout, found.sync, replace(sync, unannounced=())))


def _detail(gateway: Gateway, project_id: str, key: str, transition: Transition) -> str:
    changes = change_list.changes_in(gateway, project_id, transition, transition.before)
    names = {
        kind: _as_many_as_fit([change.tool.name for change in changes if change.kind == kind])
        for kind in ("added", "changed", "removed")
    }
    truncated = sum(map(len, names.values())) < len(changes)
    return json.dumps(
        {"projectId": project_id, "connectionKey": key, "changeId": transition.id, **names, "truncated": truncated}
    )


def _as_many_as_fit(names: Sequence[str]) -> list[str]:
    sizes = accumulate(len(json.dumps(name)) + 2 for name in names)
    return [name for name, size in zip(names, sizes, strict=True) if size <= _NAMES_BYTES]
