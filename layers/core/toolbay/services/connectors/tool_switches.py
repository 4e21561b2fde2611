"""A connector's tools with the reason why each is hidden, and switching one off or on."""

from dataclasses import dataclass, replace

from toolbay.domain.keys import Caller
from toolbay.domain.policy import Refusal
from toolbay.domain.tool_table import NO_ROWS
from toolbay.domain.tools import Tool
from toolbay.domain.views import ConnectorView, View
from toolbay.services import activity
from toolbay.services.catalog import published
from toolbay.services.connectors.lookup import find_connector
from toolbay.services.gateway import Gateway
from toolbay.storage.records import retry_races


@dataclass(frozen=True, slots=True)
class Switch:
    tool: Tool
    is_read_only: bool
    refusal: Refusal | None
    in_view: bool


def switches_of(gateway: Gateway, caller: Caller, view: View, owner: ConnectorView) -> list[Switch]:
    """List tools by name: a member's view, or for an admin also those that policy hides, even with no account."""
    connector, usable = owner.connector, frozenset(owner.rows)
    snapshots = {listed.snapshot: listed.rows for listed in owner.account_tools}
    if caller.is_admin and (latest := connector.latest_snapshot):
        snapshots.setdefault(latest, view.tool_table.rows(connector.generation, latest) or NO_ROWS)
    found: dict[str, Switch] = {}
    for digest, rows in snapshots.items():
        tools = published.snapshot_of(gateway, caller.project_id, digest).tools if rows else {}
        for row in rows:
            name = view.tool_table.names[row]
            if row in usable or (caller.is_admin and name not in found):
                found[name] = Switch(
                    tools[name], owner.policy.is_read_only(row), owner.policy.refusal(row), row in usable
                )
    return [found[name] for name in sorted(found)]


@retry_races
def switch_tool(gateway: Gateway, caller: Caller, key: str, name: str, *, on: bool) -> None:
    """Change only that name in the connector's lists, so two admins at once do not undo each other."""
    caller.must_be_manager()
    stored = find_connector(gateway, caller, key)
    disabled, enabled = [each for each in stored.value.disabled_tools if each != name], stored.value.enabled_tools
    if not on:
        disabled.append(name)
    elif enabled is not None and name not in enabled:
        enabled = (*enabled, name)
    changed = replace(stored.value, disabled_tools=tuple(disabled), enabled_tools=enabled)
    logged = activity.entry(caller, "tool.enable" if on else "tool.disable", key, subject=name)
    gateway.records.commit(stored.replace(changed), *logged)
