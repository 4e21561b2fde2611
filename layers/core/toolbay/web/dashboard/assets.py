"""The stylesheet, the script and the logo."""

from aws_lambda_powertools.event_handler import Response

from toolbay.domain.errors import NotFound
from toolbay.web.api import Api
from toolbay.web.dashboard.templating import STATIC_TYPES, static_file
from toolbay.web.requests import HttpRequest

api = Api()


@api.route("GET", "/dashboard/static/{file}", "page.asset", needs_key=False)
def get_asset(visit: HttpRequest, file: str) -> Response[str]:
    if file not in STATIC_TYPES:
        raise NotFound("The dashboard has no such file.")
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "X-Content-Type-Options": "nosniff"}
    return Response(200, f"{STATIC_TYPES[file]}; charset=utf-8", static_file(file), headers)
