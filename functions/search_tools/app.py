"""Tool search."""

from toolbay.startup import starting_up

with starting_up():
    from toolbay.answers import SearchAnswer
    from toolbay.web.api import Api
    from toolbay.web.requests import Request
    from toolbay.web.search import SearchQuery, answer_search

handler = Api()


@handler.route("GET", "/v1/mcp-connectors/tools/search", "mcpConnectors.search", public=True)
def search_tools(request: Request, query: SearchQuery) -> SearchAnswer:
    """Search the caller's tools, list a connector's, or get one tool's schema"""
    return answer_search(request, query)
