"""Managing connectors, accounts, keys, users, rules and the project, and the document that describes every route."""

from importlib.resources import files

from aws_lambda_powertools.event_handler import Response

from toolbay.web.api import Api
from toolbay.web.management import (
    access,
    accounts,
    audit,
    changes,
    connectors,
    examples,
    keys,
    preview,
    project,
    resources,
    users,
)
from toolbay.web.requests import HttpRequest

handler = Api(
    connectors.api,
    accounts.api,
    changes.api,
    examples.api,
    keys.api,
    project.api,
    users.api,
    access.api,
    resources.api,
    audit.api,
    preview.api,
)


@handler.route("GET", "/openapi.json", "openapi.get", needs_key=False)
def get_openapi(visit: HttpRequest) -> Response[str]:
    """Get this document"""
    return Response(200, "application/json", files("toolbay.web").joinpath("openapi.json").read_text(encoding="utf-8"))
