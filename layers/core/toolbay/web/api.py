"""A function's HTTP routes, on Powertools' resolver.

A route's annotations say what it takes and gives: `query` and `body` are pydantic models, any other parameter comes
from the path, and the return type is the answer. The OpenAPI document is made from the same annotations.
"""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import unquote

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2
from pydantic.alias_generators import to_snake

from toolbay.domain import limits
from toolbay.domain.errors import NotFound, ToolbayError
from toolbay.domain.keys import Caller
from toolbay.web import wire
from toolbay.web.observability import begin_invocation
from toolbay.web.requests import Event, HttpRequest, Request, check_project
from toolbay.web.responses import error_response, json_response

F = TypeVar("F", bound=Callable[..., Any])

_PATH_PARAMETER_BYTES = 800  # a table's sort key takes 1,024, prefix included


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str  # as API Gateway spells it, with {parameters}
    operation_id: str
    function: Callable[..., Any]
    status: int = 200
    media_type: str = "application/json"
    redirects: bool = False
    needs_key: bool = True
    public: bool = False  # a public project answers it without a key
    needs: Callable[[Caller], None] | None = (
        None  # a permission check, made before validation so that 403 comes before 400
    )

    def answer(self, visit: HttpRequest, path_values: dict[str, str]) -> Response[Any]:
        try:
            answer = self.function(**self._arguments(visit), **path_arguments(visit, path_values))
            if isinstance(answer, Response):
                return answer
            return Response(self.status, body="") if answer is None else json_response(answer, self.status)
        except Exception as error:
            return error_response(error, self.operation_id, visit.header("authorization"))

    def _arguments(self, visit: HttpRequest) -> dict[str, Any]:
        if not self.needs_key:
            return {"visit": visit}
        models, query = self.function.__annotations__, visit.query()
        caller = visit.identify(public_project=query.get("projectId") if self.public else None)
        check_project(caller, query.get("projectId"))
        if self.needs:
            self.needs(caller)
        arguments: dict[str, Any] = {"request": Request(visit.event, visit.gateway, caller)}
        if "query" in models:
            arguments["query"] = wire.parse(models["query"], query)
        if "body" in models:
            body = visit.json()
            check_project(caller, body.pop("projectId", None))
            arguments["body"] = wire.parse(models["body"], body)
        return arguments


class Api:
    """A Lambda handler."""

    def __init__(self, *parts: "Api") -> None:
        self.routes: list[Route] = [route for part in parts for route in part.routes]
        self._threads = threading.local()

    def route(self, method: str, path: str, operation_id: str, **options: Any) -> Callable[[F], F]:
        """`options` are the other fields of `Route`. The function takes `request`, or `visit` if it needs no key."""

        def register(function: F) -> F:
            self.routes.append(Route(method, path, operation_id, function, **options))
            return function

        return register

    def __call__(self, event: Event, context: Any) -> dict[str, Any]:
        # Powertools keeps the current event on a class that all resolvers share, and the local server has many
        # threads. So each thread has a resolver of its own, whose own attribute hides the shared one.
        resolver: APIGatewayHttpResolver | None = getattr(self._threads, "resolver", None)
        if resolver is None:
            resolver = self._threads.resolver = self._make_resolver()
        resolver.current_event, resolver.lambda_context = APIGatewayProxyEventV2(event), context
        return resolver.resolve(event, context)

    def _make_resolver(self) -> APIGatewayHttpResolver:
        resolver = APIGatewayHttpResolver()
        for route in self.routes:
            resolver.route(re.sub(r"\{(\w+)\}", r"<\1>", route.path), route.method)(_bind(route, resolver))
        resolver.not_found(lambda _: _no_such_route())
        return resolver


def _no_such_route() -> Response[str]:
    return error_response(NotFound("No route has that method and path. GET /openapi.json lists them."), "unknown")


def _bind(route: Route, resolver: APIGatewayHttpResolver) -> Callable[..., Response[Any]]:
    def answer(**path_values: str) -> Response[Any]:
        event = resolver.current_event.raw_event
        gateway = begin_invocation(resolver.lambda_context)
        response = route.answer(HttpRequest(event, gateway), path_values)
        if gateway.settings.table and not _fits_lambda(response.body or ""):
            too_large = ToolbayError("The answer is larger than the 6 MiB that Lambda can send. Ask for less at once.")
            return error_response(too_large, route.operation_id)
        return response

    return answer


def _fits_lambda(body: str) -> bool:
    """Otherwise the caller would get API Gateway's bare 500. Escaped, a character takes at most six bytes."""
    most = limits.LAMBDA_ANSWER_BYTES - 4 * limits.KIB  # for headers
    return 6 * len(body) <= most or len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) <= most


def path_arguments(visit: HttpRequest, path_values: dict[str, str]) -> dict[str, str]:
    decoded = visit.event.get("pathParameters") or {}
    values = {name: decoded.get(name) or unquote(value) for name, value in path_values.items()}
    if any(len(value.encode()) > _PATH_PARAMETER_BYTES for value in values.values()):
        raise NotFound("Nothing has so long a name.")
    return {to_snake(name): value for name, value in values.items()}
