"""A connector's tools with the reason why each is hidden, and switching one off or on."""

from dataclasses import dataclass, replace

from toolbay.domain.connectors import Connector
from toolbay.domain.keys import Caller
from toolbay.domain.policy import Refusal
from toolbay.domain.tool_table import NO_ROWS
from toolbay.domain.tools import Tool
from toolbay.domain.views import ConnectorView, View
from toolbay.services import activity
from toolbay.services.catalog import published
from toolbay.services.connectors.lookup import find_connector
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races

_MOST_NAMES_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Switch:
    tool: Tool
    is_read_only: bool
    refusal: Refusal | None
    in_view: bool
    is_anothers: bool = False  # only other people's accounts list it, so it has no more than its name


def switches_of(gateway: Gateway, caller: Caller, view: View, owner: ConnectorView) -> list[Switch]:
    """List tools by name: a member's view, or for an admin all that any account has, even if policy hides them."""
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
    for row in view.tool_table.span(connector.key, connector.generation) if caller.is_admin else ():
        if (name := view.tool_table.names[row]) not in found:
            policy = owner.policy
            found[name] = Switch(Tool({"name": name}), policy.is_read_only(row), policy.refusal(row), False, True)
    return [found[name] for name in sorted(found)]


def count_held_tools(view: View, owner: ConnectorView) -> int:
    """On anyone's account, so it is for admins."""
    connector, table = owner.connector, view.tool_table
    rows = table.span(connector.key, connector.generation) if connector.review_changes else ()
    return len({table.names[row] for row in rows if owner.policy.refusal(row) is Refusal.HELD})


def unmatched_names(gateway: Gateway, caller: Caller, connector: Connector) -> list[str]:
    """Warn an admin of names in the connector's lists that no account's tool has.

    These are worked out when they are read, so that they follow the settings as well as the tools.
    """
    lists = {
        "disabledTools": connector.disabled_tools,
        "enabledTools": connector.enabled_tools or (),
        "readOnlyTools": connector.read_only_tools,
    }
    if not (caller.is_admin and any(lists.values())):
        return []
    if (latest := published.snapshot_or_none(gateway, caller.project_id, connector.latest_snapshot)) is None:
        return []
    publication = gateway.records.value(Layout(caller.project_id).publication)
    tool_table = published.tool_table_or_empty(gateway, caller.project_id, publication)
    known = {*latest.tools, *(tool_table.names[row] for row in tool_table.span(connector.key, connector.generation))}
    warnings = []
    for setting, names in lists.items():
        if unknown := [name for name in names if name not in known]:
            shown = ", ".join(repr(name[:80]) for name in unknown[:_MOST_NAMES_SHOWN])
            more = f" and {len(unknown) - _MOST_NAMES_SHOWN:,} more" if len(unknown) > _MOST_NAMES_SHOWN else ""
            verb = "matches" if len(unknown) == 1 else "match"
            has_key = any(name.startswith(f"{connector.key}/") for name in unknown)
            mend = (
                f"Give names without {connector.key}/." if has_key else "Give whole names, as there are no wildcards."
            )
            warnings.append(f"In {setting}, {shown}{more} {verb} no tool. {mend}")
    return warnings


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
