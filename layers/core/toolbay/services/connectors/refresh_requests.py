"""An admin asks for a connector's tools again."""

from toolbay.domain.connectors import Connector
from toolbay.domain.jobs import RefreshConnector
from toolbay.domain.keys import Caller
from toolbay.services import activity, jobs
from toolbay.services.connectors import syncs
from toolbay.services.connectors.lookup import find_connector, usable_accounts
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.records import retry_races


def request_refresh(gateway: Gateway, caller: Caller, key: str) -> None:
    caller.must_be_manager()
    mark_as_pending(gateway, caller, find_connector(gateway, caller, key).value)
    jobs.send(gateway, [RefreshConnector(caller.project_id, key)])
    gateway.backend.table.append(activity.entry(caller, "connector.refresh", key))


@retry_races
def mark_as_pending(gateway: Gateway, caller: Caller, connector: Connector) -> None:
    """Before a refresh is queued, so that pages can wait for its outcome. Only the caller's accounts, which are few."""
    layout, shelf = Layout(caller.project_id), Layout(caller.project_id).syncs(connector.generation)
    accounts = usable_accounts(gateway, caller, connector.generation) if connector.has_server else []
    for stored in gateway.records.get_many([shelf[each.id] for each in accounts if each.active]):
        if (asked := stored.value.asked_for()) != stored.value:
            gateway.records.commit(*syncs.update(layout, stored, asked))
