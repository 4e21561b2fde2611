"""The routes that a client calls by itself. They answer in OAuth's words."""

from collections.abc import Callable

from aws_lambda_powertools.event_handler import Response
from pydantic import BaseModel

from toolbay.domain.errors import Unavailable
from toolbay.services.oauth_server.protocol import OAuthRefusal
from toolbay.web.api import Api
from toolbay.web.requests import HttpRequest
from toolbay.web.responses import for_the_caller, json_response

Step = Callable[[HttpRequest], BaseModel | None]


def client_route(api: Api, method: str, path: str, operation_id: str, status: int = 200) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        def answer(visit: HttpRequest) -> Response[str]:
            try:
                model = step(visit)
                return json_response(model.model_dump(mode="json", exclude_none=True) if model else {}, status)
            except Exception as error:
                return _failure(error)

        api.route(method, path, operation_id, needs_key=False)(answer)
        return step

    return register


def _failure(error: Exception) -> Response[str]:
    """A fault of the gateway's is never `invalid_grant`, on which a client throws its tokens away."""
    shown = for_the_caller(error)
    if shown.status >= 500:
        code = "temporarily_unavailable" if isinstance(shown, Unavailable) else "server_error"
        return json_response({"error": code, "error_description": str(shown)}, shown.status)
    refusal = shown if isinstance(shown, OAuthRefusal) else OAuthRefusal("invalid_request", str(shown))
    if refusal.error != "invalid_client":
        return json_response(refusal.fields, shown.status)
    response = json_response(refusal.fields, 401)
    response.headers["WWW-Authenticate"] = 'Basic realm="Toolbay"'
    return response
