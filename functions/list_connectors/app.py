"""Connector listing, and the icons that it points to."""

from aws_lambda_powertools.event_handler import Response
from typing_extensions import TypedDict

from toolbay.answers import ListingAnswer
from toolbay.domain.errors import NotFound
from toolbay.providers.icons import icon
from toolbay.web.api import Api
from toolbay.web.listing import answer_listing
from toolbay.web.requests import HttpRequest, Request

handler = Api()


class Health(TypedDict):
    status: str


@handler.route("GET", "/v1/mcp-connectors", "mcpConnectors.list")
def list_connectors(request: Request) -> ListingAnswer:
    """List every connector, with the caller's accounts on it"""
    return answer_listing(request)


@handler.route("GET", "/icons/{file}", "icons.get", needs_key=False, media_type="image/svg+xml")
def get_icon(visit: HttpRequest, file: str) -> Response[str]:
    """Get a provider's logo, or a monogram"""
    if not file.endswith(".svg"):
        raise NotFound("An icon's name ends with .svg.")
    headers = {"Cache-Control": "public, max-age=86400", "Content-Security-Policy": "default-src 'none'"}
    return Response(200, "image/svg+xml", icon(file.removesuffix(".svg")), headers)


@handler.route("GET", "/healthz", "health.get", needs_key=False)
def get_health(visit: HttpRequest) -> Health:
    """Check that the gateway answers"""
    visit.gateway.check_workers()
    return {"status": "ok"}
