from typing import NamedTuple

import pytest

from tests.parts.gateway import CONNECTORS
from tests.web.dashboard.visitor import Visitor
from toolbay.domain.keys import Caller


class Trial(NamedTuple):
    """An `Access` with one more rule."""

    read_only: bool
    is_stranger: bool
    is_contractor: bool

    def may_see(self, connector):
        return not self.is_contractor


@pytest.mark.parametrize("first", ["ana", "bo"])
def test_a_connector_that_may_see_hides_is_gone_from_every_route_whoever_asked_first(admin, server, monkeypatch, first):
    admin.add_server("crm", server, auth="headers")
    shared = admin.add_account("crm", "team", shared=True)
    people = {"ana": admin.new_key("ana"), "bo": admin.new_key("bo")}
    own = people["bo"].add_account("crm", "own")
    monkeypatch.setattr(Caller, "access", property(lambda caller: Trial(False, False, caller.user == "bo")))
    people[first].names(namespace="crm")

    ana, bo = people.values()
    assert (ana.names(namespace="crm"), bo.names(namespace="crm")) == (["crm/a", "crm/b"], [])
    assert "crm" not in [each["id"] for each in bo.get(CONNECTORS).ok()["connectors"]]
    assert bo.call("crm/a")["code"] == "TOOL_NOT_ENABLED"
    accounts = f"{CONNECTORS}/crm/accounts"
    replies = [
        bo.get(accounts),
        bo.post(accounts, {"label": "new", "headers": {"X-Key": "new"}}),
        bo.patch(f"{accounts}/{shared}", {"isDefault": True}),
        bo.delete(f"{accounts}/{own}"),
        Visitor.of(bo).get("/dashboard/connectors/crm"),
    ]
    assert [reply.status for reply in replies] == [404] * 5
