"""A connector's page: the caller's accounts on it, and its tools."""

from pydantic import Field

from toolbay.domain import resources
from toolbay.domain.keys import Caller
from toolbay.services.catalog.resources import entries_of
from toolbay.services.connectors import tool_switches
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address, connector_path
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.subjects import CONNECTOR, subject_of
from toolbay.web.wire import Flag, Query, Word, parse

pages = Pages()

_PAGE_SIZE = 50
_OTHER_LISTS: dict[str, list[resources.Listed]] = {"Prompts": ["prompt"], "Resources": ["template", "resource"]}


class ToolFilter(Query):
    query: str = ""
    offset: int = Field(0, ge=0)


class Switching(ToolFilter):
    tool_name: Word
    on: Flag
    position: int = Field(0, ge=0)


@pages.get(CONNECTOR)
def show_connector(page: Page, key: str) -> Answer:
    asked, subject = parse(ToolFilter, page.query()), subject_of(page, key)
    switches, others = [], {}
    if owner := subject.owner:
        switches = tool_switches.switches_of(page.gateway, page.caller, subject.view, owner)
        others = {
            title: [
                each.listed for kind in kinds for each in entries_of(page.gateway, page.caller.project_id, owner, kind)
            ]
            for title, kinds in _OTHER_LISTS.items()
        }
    words = asked.query.casefold().split()
    found = [each for each in switches if all(word in _text_of(each) for word in words)]
    return page.render(
        "connector.html",
        subject=subject,
        asked=asked,
        others=others,
        has_tools=bool(switches),
        switches=found[asked.offset : asked.offset + _PAGE_SIZE],
        total=len(found),
        size=_PAGE_SIZE,
    )


@pages.post(f"{CONNECTOR}/tools", needs=Caller.must_be_manager)
def switch_tool(page: Page, key: str) -> Answer:
    asked = page.parse(Switching)
    tool_switches.switch_tool(page.gateway, page.caller, key, asked.tool_name, on=asked.on)
    back = address(connector_path(key), query=asked.query, offset=asked.offset)
    return redirect(f"{back}#switch-{asked.position}")


def _text_of(switch: tool_switches.Switch) -> str:
    return f"{switch.tool.name} {switch.tool.description}".casefold()
