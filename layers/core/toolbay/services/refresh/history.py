"""Adding to a connector's history when an account's tools have changed."""

import time
from collections.abc import Sequence
from dataclasses import replace

from toolbay.domain.accounts import Sync
from toolbay.domain.changes import ToolChange, Transition
from toolbay.domain.connectors import Connector
from toolbay.domain.ids import json_digest, new_id
from toolbay.domain.times import DAY
from toolbay.services.catalog.view_inputs import approvals_of
from toolbay.services.gateway import Gateway
from toolbay.services.refresh.backoff import CLOCK_SKEW_SECONDS
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write

_KEPT_SECONDS = 90 * DAY  # or for good, under review
_CLAIM_SECONDS = 3600
_TRANSITIONS_COMPARED = 20
_CHANGES_BEFORE_WARNING = 3
_CHANGES_BEFORE_MERGING = 5


def new_transition(
    connector: Connector, before: str, after: str, changes: Sequence[ToolChange], *, is_new_account: bool
) -> Transition:
    signature = json_digest([[change.kind, change.tool.version] for change in changes])[:32]
    return Transition(new_id(), connector.history_id, time.time(), before, after, is_new_account, signature)


def record(
    gateway: Gateway,
    layout: Layout,
    connector: Connector,
    earlier: Sync,
    sync: Sync,
    transition: Transition,
    changes: Sequence[ToolChange],
) -> tuple[Sync, list[Write]]:
    """Return the sync with the transition to announce, and the writes. Only the first to see a change records it."""
    shelf = layout.transitions(connector.history_id)
    recent = [each.value for each in gateway.records.scan(shelf, limit=_TRANSITIONS_COMPARED, backward=True)]
    past = [each for each in recent if each.at < transition.at + CLOCK_SKEW_SECONDS]  # or a wrong clock dated it
    unseen = [each for each in past if each is past[0] or each.at > (earlier.at or 0)]
    if any(each.signature == transition.signature for each in unseen):
        return replace(sync, last_transition=None), []
    claim = layout.transition_claims[
        json_digest([connector.history_id, transition.signature, *(each.id for each in recent)])
    ]
    writes: list[Write] = [claim.create(transition.at, expires_at=transition.at + _CLAIM_SECONDS)]
    # A description that holds the time would otherwise leave a snapshot behind at every refresh.
    # Under review, a return to a version that was approved goes live at once, and so always keeps its entry.
    approved = approvals_of(gateway, layout.project_id, connector)
    may_merge = not any(change.kind != "removed" and change.tool.version in approved for change in changes)
    merges = (
        may_merge and sync.changes_in_a_row > _CHANGES_BEFORE_MERGING and sync.last_transition not in sync.unannounced
    )
    if merges and sync.last_transition and (last := gateway.records.get(shelf[sync.last_transition])):
        since = last.value.merged_since or last.value.before
        transition = replace(transition, merged_since=None if since == transition.after else since)
        writes.append(last.slot.delete())
    transition = replace(transition, at=sync.at or transition.at)
    expires_at = None if connector.review_changes else transition.at + _KEPT_SECONDS
    writes.append(shelf[transition.id].put(transition, expires_at=expires_at))
    return replace(
        sync, unannounced=(*sync.unannounced[-99:], transition.id), last_transition=transition.id if may_merge else None
    ), writes


def warnings(sync: Sync, changes: Sequence[ToolChange]) -> list[str]:
    if sync.changes_in_a_row < _CHANGES_BEFORE_WARNING:
        return []
    example = f", such as {changes[0].tool.name[:80]!r}," if changes else ""
    return [
        f"Its tools{example} changed at each of the last {sync.changes_in_a_row:,} refreshes. If their text holds the "
        "time or a counter, ask the server's owner to leave that out: under review, such a tool is held every time."
    ]
