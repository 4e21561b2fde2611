"""Setting up an MCP client."""

from toolbay.domain.keys import Caller
from toolbay.domain.patterns import EVERY_TOOL
from toolbay.services.identity import keys
from toolbay.web.dashboard import new_keys
from toolbay.web.dashboard.client_configs import client_configs
from toolbay.web.dashboard.page import Answer, Page
from toolbay.web.dashboard.routing import Pages

pages = Pages()

_CLIENTS = "/dashboard/clients"


@pages.get(_CLIENTS)
def show_clients(page: Page) -> Answer:
    lists_all = page.query().get("tools") == "all"
    url = page.site.url + ("/mcp" if lists_all else "/mcp/agent")

    def render(made: new_keys.NewKey | None) -> Answer:
        configs = client_configs(url, made.text if made else None)
        return page.render("clients.html", url=url, lists_all=lists_all, configs=configs, made=made)

    return new_keys.show_once(page, render)


@pages.post(_CLIENTS, needs=Caller.must_be_writer)
def fill_in_a_key(page: Page) -> Answer:
    """A member's key that manages nothing, even for an admin: a config file is no place for more."""
    made = keys.create_key(page.gateway, page.caller, page.caller.user, name="MCP client", tools=EVERY_TOOL)
    return new_keys.redirect_to_show(page, made, _CLIENTS, tools=page.query().get("tools"))
