"""Tool search on the wire, for REST and MCP alike."""

from typing import TYPE_CHECKING

from pydantic import Field

from toolbay.answers import ConnectorHit, SearchAnswer, Suggestion, ToolHit
from toolbay.domain import limits, names
from toolbay.domain.publication import RankingMethod
from toolbay.domain.site import Site
from toolbay.domain.views import ConnectorView, View
from toolbay.services.search.tool_search import Hit, Search, search
from toolbay.web.requests import Request
from toolbay.web.wire import Flag, Query

if TYPE_CHECKING:
    from toolbay.services.catalog.listing import Listed

_MOST_NAMED = 40


class SearchQuery(Query):
    query: str = Field(
        "",
        max_length=limits.QUERY_CHARACTERS,
        description="What the tool should do, in a few words, or its exact name.",
    )
    namespace: str = Field("", description="Only the tools of this connectionKey or providerId.")
    limit: int = Field(10, ge=1, le=100)
    offset: int = Field(0, ge=0)
    include_input_schema: Flag = Field(
        False,
        description="Give one tool with its inputSchema. Needs its connectionKey as namespace, its name as query.",
    )
    ranking: RankingMethod = Field("bm25", description="bm25 matches words. hybrid matches meaning too.")
    suggest: Flag = Field(False, description="Also name connectors that fit the query but are not connected yet.")


def answer_search(request: Request, asked: SearchQuery) -> SearchAnswer:
    wanted = Search(asked.query, asked.namespace, asked.limit, asked.offset, asked.include_input_schema, asked.ranking)
    found = search(request.gateway, request.caller, wanted)
    answer: SearchAnswer = {
        "kind": "tools" if found.connectors is None else "connectors",
        "total": found.total,
        "connectors": [_connector(each) for each in found.connectors or ()],
        "tools": [_tool(hit) for hit in found.tools],
        "ranking": found.ranking,
    }
    if asked.suggest:
        from toolbay.services.search.suggestions import (
            suggest,  # a cold start that suggests nothing is spared the providers
        )

        missing = suggest(request.gateway, found.view, wanted)
        answer["suggestions"] = [_suggestion(listed, request.site) for listed in missing]
        if found.connectors is None and found.total < (1 if asked.namespace.strip() else asked.limit):
            answer["hint"] = _hint(found.view, request.site)
    return answer


def _tool(hit: Hit) -> ToolHit:
    connector = hit.owner.connector
    answer: ToolHit = {
        "connectionKey": connector.key,
        "toolName": hit.name,
        "name": names.copy_paste_name(connector.key, hit.name),
        "providerId": connector.provider_id,
        "displayName": connector.display_name,
        "isReadOnly": hit.is_read_only,
        "callable": connector.has_server,
        "description": hit.description,
        "score": hit.score,
    }
    if hit.input_schema is not None:
        answer["inputSchema"] = hit.input_schema
    return answer


def _connector(view: ConnectorView) -> ConnectorHit:
    connector = view.connector
    return {
        "connectionKey": connector.key,
        "displayName": connector.display_name,
        "providerId": connector.provider_id,
        "toolCount": len(view.rows),
    }


def _suggestion(listed: "Listed", site: Site) -> Suggestion:
    return {
        "connectionKey": listed.key,
        "displayName": listed.name,
        "status": listed.status,
        "connectUrl": site.connect(listed.key),
    }


def _hint(view: View, site: Site) -> str:
    """Few hits often mean that the words were not the vendor's, or that the service is not there."""
    keys = [key for key, each in view.connectors.items() if each.rows]
    named = ", ".join(keys[:_MOST_NAMED]) + (", and more" if keys[_MOST_NAMED:] else "")
    return (
        "If nothing here fits, try other words, or list one service's tools by giving only its key as `namespace`. "
        f"The connected services: {named or 'none'}. Any other must first be added at {site.url}/dashboard"
    )
