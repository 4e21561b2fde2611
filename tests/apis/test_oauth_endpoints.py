"""An API whose people sign in at given endpoints, against a real authorization server."""

import pytest

from tests.parts.api import add_api, reply
from tests.parts.gateway import CONNECTORS
from tests.parts.oauth import AuthorizationServer, client
from tests.parts.programs import free_port
from tests.services.connectors.browser import HERE, Browser, query
from toolbay.services.connectors import oauth_connect
from toolbay.storage.layout import Layout

pytestmark = pytest.mark.interop


def test_a_person_signs_in_and_their_token_is_renewed(admin, api):
    origin = f"http://127.0.0.1:{(port := free_port())}"
    oauth = {"authorizationUrl": f"{origin}/auth", "tokenUrl": f"{origin}/token", "scopes": ["openid"]}
    add_api(admin, api, auth="oauth", oauth=oauth | {"clientId": "toolbay", "clientSecret": "made-up"})
    connector = admin.bay.gateway.records.value(Layout(admin.project_id).connectors["shop"])
    registered = client("toolbay", "made-up", oauth_connect.registered_callback(HERE, connector))
    with AuthorizationServer(clients=[registered], registration=False, port=port) as authority:

        def whoami(seen):
            login = authority.login_of(seen.headers["authorization"].removeprefix("Bearer "))
            return reply({"login": login}, 200 if login else 401)

        api.answers["*"] = whoami
        ada = Browser(admin.new_key("ada"))
        asked = query(ada.begin("shop"))
        assert ("code_challenge" in asked, "resource" in asked) == (True, False)
        ada.connect("ada@work.test", key="shop")
        assert ada.person.call("shop/listOrders")["structuredContent"]["body"] == {"login": "ada@work.test"}
        authority.reject(api.last.headers["authorization"].removeprefix("Bearer "))
        assert ada.person.call("shop/createOrder", {"body": {"a": 1}})["ok"]
        assert (authority.refreshes, api.last.body) == (1, b'{"a": 1}')
    assert {each.path for each in api.seen} == {"/v1/orders"}
    assert admin.patch(f"{CONNECTORS}/shop", {"oauth": {"authorizationUrl": f"{origin}/other"}}).status == 409
