"""Routes that list a connector's resources and prompts. They are read as tools are called."""

from itertools import islice

from toolbay.answers import PromptsAnswer, ResourcesAnswer
from toolbay.domain.errors import NotFound
from toolbay.domain.resources import Listed
from toolbay.domain.tools import JsonObject
from toolbay.services.catalog.resources import entries_of
from toolbay.services.catalog.views import view_of
from toolbay.storage.records import Page
from toolbay.web.api import Api
from toolbay.web.management.connectors import CONNECTOR
from toolbay.web.paging import OffsetCursor, page_of
from toolbay.web.requests import Request
from toolbay.web.wire import Query

api = Api()


class CursorQuery(Query):
    cursor: OffsetCursor = "0"


@api.route("GET", f"{CONNECTOR}/resources", "resources.list")
def list_resources(request: Request, connection_key: str, query: CursorQuery) -> ResourcesAnswer:
    """List the resources and templates that the caller can read, by calling the tool resources/read"""
    page = _page(request, connection_key, query, "resource", "template")
    templates = [each for each in page.values if "uriTemplate" in each]
    resources = [each for each in page.values if "uriTemplate" not in each]
    return {"resources": resources, "resourceTemplates": templates, "nextCursor": page.cursor}


@api.route("GET", f"{CONNECTOR}/prompts", "prompts.list")
def list_prompts(request: Request, connection_key: str, query: CursorQuery) -> PromptsAnswer:
    """List the prompts that the caller can fetch, by calling the tool prompts/get"""
    page = _page(request, connection_key, query, "prompt")
    return {"prompts": page.values, "nextCursor": page.cursor}


def _page(request: Request, key: str, query: CursorQuery, *kinds: Listed) -> Page[JsonObject]:
    if (owner := view_of(request.gateway, request.caller).connectors.get(key)) is None:
        raise NotFound("There is no connector with that key. GET /v1/mcp-connectors lists them.")
    entries = (each for kind in kinds for each in entries_of(request.gateway, request.caller.project_id, owner, kind))
    start = int(query.cursor)
    return page_of((each.listed for each in islice(entries, start, None)), start)
