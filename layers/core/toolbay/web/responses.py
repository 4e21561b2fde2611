"""JSON responses, and the status and body that an error gets in REST."""

from aws_lambda_powertools.event_handler import Response
from pydantic_core import to_json
from typing_extensions import TypedDict

from toolbay.domain.errors import ToolbayError, Unauthorized, Unavailable
from toolbay.domain.exhaustion import is_exhaustion, overloaded
from toolbay.web.observability import logger


class ErrorAnswer(TypedDict):
    code: str
    message: str
    operationId: str


def for_the_caller(error: Exception) -> ToolbayError:
    """Only our own errors are written for callers. Any other might hold anything, so it goes to the log alone."""
    if isinstance(error, ToolbayError):
        return error
    if is_exhaustion(error):
        return overloaded()
    logger.exception("A request failed.", exc_info=error)
    return ToolbayError("Something went wrong in the gateway. Its log has the cause.")


def error_response(error: Exception, operation_id: str, authorization: str | None = None) -> Response[str]:
    shown = for_the_caller(error)
    response = json_response(ErrorAnswer(code=shown.code, message=str(shown), operationId=operation_id), shown.status)
    if isinstance(shown, Unavailable):
        response.headers["Retry-After"] = "2"
    elif isinstance(shown, Unauthorized):
        response.headers["WWW-Authenticate"] = bearer_challenge(authorization, 'realm="Toolbay"')
    return response


def bearer_challenge(authorization: str | None, parameters: str) -> str:
    """It blames the token only if the request had one (RFC 6750, 3.1)."""
    had_token = (authorization or "").lower().startswith("bearer ")
    return f'Bearer error="invalid_token", {parameters}' if had_token else f"Bearer {parameters}"


def json_response(answer: object, status: int = 200) -> Response[str]:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(status, "application/json", to_json(answer, inf_nan_mode="null").decode(), headers)
