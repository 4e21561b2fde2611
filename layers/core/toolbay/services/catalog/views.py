"""The caller's view, made once for each revision and index."""

from toolbay.domain.keys import Caller
from toolbay.domain.tool_table import ToolTable
from toolbay.domain.tools import Tool
from toolbay.domain.views import View, make_view
from toolbay.services.catalog import published
from toolbay.services.catalog.view_inputs import Standing, audience_of, standing_of
from toolbay.services.gateway import Gateway

_CONNECTOR_BYTES = 1500  # roughly, in memory


def view_of(gateway: Gateway, caller: Caller) -> View:
    standing = standing_of(gateway, caller)
    return view_over(
        gateway, caller, standing, published.tool_table_of(gateway, caller.project_id, standing.publication)
    )


def view_over(gateway: Gateway, caller: Caller, standing: Standing, tool_table: ToolTable) -> View:
    def make() -> tuple[View, int]:
        view = make_view(standing.holdings, tool_table)
        return view, sum(_CONNECTOR_BYTES + each.rows.nbytes for each in view.connectors.values())

    return gateway.cache.get(("view", caller.project_id, audience_of(caller)), (standing, tool_table), make)


def tool_at(gateway: Gateway, view: View, row: int) -> Tool:
    """The full definition of a tool in the view."""
    return published.snapshot_of(gateway, view.project.id, view.snapshot_holding(row)).tools[view.tool_table.names[row]]
