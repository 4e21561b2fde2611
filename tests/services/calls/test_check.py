import pytest
from pydantic import TypeAdapter

from tests.parts.gateway import CONNECTORS, SITE
from tests.parts.upstream import tool
from toolbay.domain.calls import Call, PreparedCall
from toolbay.domain.errors import CallError
from toolbay.domain.site import Site
from toolbay.services.calls.check import check
from toolbay.services.calls.prepare import prepare
from toolbay.services.catalog.views import view_of
from toolbay.services.identity.authentication import identify


def change_the_tool(admin, server, account):
    server.tools = [tool("a", "Does something else.")]
    admin.refresh("crm")


CHANGES = {
    "has changed": change_the_tool,
    "switched it off": lambda admin, *_: admin.patch(f"{CONNECTORS}/crm", {"disabledTools": ["a"]}).ok(),
    "not one of your accounts": lambda admin, _, account: admin.delete(f"{CONNECTORS}/crm/accounts/{account}").ok(204),
    "no connector": lambda admin, *_: admin.delete(f"{CONNECTORS}/crm").ok(204),
}


@pytest.mark.parametrize("refusal", CHANGES)
def test_a_prepared_call_can_be_stored_and_is_refused_once_what_it_names_has_changed(bay, admin, server, refusal):
    def view():
        return view_of(bay.gateway, identify(bay.gateway, admin.key))

    admin.add_server("crm", server, auth="headers")
    account, _ = admin.add_account("crm", "work"), admin.add_account("crm", "home")
    site, codec = Site(SITE), TypeAdapter(PreparedCall)
    prepared = prepare(bay.gateway, site, view(), view().connectors["crm"].default, Call("crm_a", {"n": 1}))
    stored = codec.validate_json(codec.dump_json(prepared))

    checked = check(bay.gateway, site, view(), stored)
    assert (checked.account.id, checked.tool.name, checked.arguments) == (account, "a", {"n": 1})
    CHANGES[refusal](admin, server, account)
    with pytest.raises(CallError, match=refusal):
        check(bay.gateway, site, view(), stored)
