"""Turns an HTTP request into an API Gateway event for the real handler, or a message into an SQS event."""

import re
import time
import uuid
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from toolbay.domain.jobs import QueueName
from toolbay.services.gateway import Gateway
from toolbay.wiring import LocalContext

# The first that matches. A table, and not the handlers' own routes, so that a command loads only the function it uses.
FUNCTION_PATHS = {
    "search_tools": re.compile(r"/v1/mcp-connectors/tools/search/?"),
    "list_connectors": re.compile(r"/v1/mcp-connectors/?|/healthz|/icons/.*"),
    "call_tool": re.compile(r"/v1/mcp-connectors/tools/call/?|/v1/results/.*|/v1/calls(/.*)?"),
    "serve_mcp": re.compile(r"/mcp(/search|/agent)?/?"),
    "dashboard": re.compile(r"/|/dashboard(/.*)?"),
    "authorize": re.compile(r"/(oauth|oidc|\.well-known)/.*"),
    "manage": re.compile(r".*", re.DOTALL),
}
QUEUE_FUNCTIONS: dict[QueueName, str] = {
    "refresh": "refresh_snapshot",
    "build": "build_index",
    "examples": "generate_examples",
    "calls": "run_call",
}
_IMPORTED_AT_FIRST_USE = "toolbay.upstream.upstreams", "toolbay.upstream.oauth.sign_in", "toolbay.storage.vault"


class Reply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


def function_for(path: str) -> str:
    return next(name for name, paths in FUNCTION_PATHS.items() if paths.fullmatch(path))


def invoke(function: str, event: dict[str, Any], gateway: Gateway) -> Any:
    return _handler(function)(event, LocalContext(gateway))


def deliver(gateway: Gateway, queue: QueueName, message_id: str, body: str) -> bool:
    """As SQS would. Says whether the job failed."""
    record = {
        "messageId": message_id,
        "body": body,
        "eventSource": "aws:sqs",
        "attributes": {},
        "messageAttributes": {},
    }
    return bool(invoke(QUEUE_FUNCTIONS[queue], {"Records": [record]}, gateway)["batchItemFailures"])


def load_before_threads(functions: Iterable[str] = (*FUNCTION_PATHS, "run_call")) -> None:
    """Two threads that import one library by different paths can each be handed a half-made module."""
    for function in functions:
        _handler(function)
    for module in _IMPORTED_AT_FIRST_USE:
        import_module(module)


@cache
def _handler(function: str) -> Any:
    return import_module(f"toolbay_functions.{function}.app").handler


@dataclass(frozen=True, slots=True)
class Router:
    gateway: Gateway

    def handle(self, method: str, target: str, headers: Iterable[tuple[str, str]], body: bytes = b"") -> Reply:
        """`target` is the path and query as they were sent, still percent-encoded. Any thread may call this."""
        event = http_event(method, target, headers, body)
        answer = invoke(function_for(event["rawPath"]), event, self.gateway)
        text = answer.get("body") or ""
        cookies = [("Set-Cookie", cookie) for cookie in answer.get("cookies", ())]
        data = b64decode(text) if answer.get("isBase64Encoded") else text.encode()
        return Reply(answer["statusCode"], [*answer.get("headers", {}).items(), *cookies], data)


def http_event(method: str, target: str, headers: Iterable[tuple[str, str]], body: bytes = b"") -> dict[str, Any]:
    """In the HTTP API's payload format 2.0."""
    path, _, query = target.partition("?")
    joined: dict[str, str] = {}
    cookies: list[str] = []
    for given, value in headers:
        if (name := given.lower()) == "cookie":
            cookies += (cookie.strip() for cookie in value.split(";"))
        else:
            joined[name] = f"{joined[name]},{value}" if name in joined else value
    context = {
        "domainName": joined.get("host", "localhost"),
        "http": {"method": method, "path": path, "protocol": "HTTP/1.1", "sourceIp": "127.0.0.1"},
        "requestId": str(uuid.uuid4()),
        "stage": "$default",
        "timeEpoch": int(time.time() * 1000),
    }
    return {
        "version": "2.0",
        "rawPath": path,
        "rawQueryString": query,
        "cookies": cookies,
        "headers": joined | {"x-forwarded-proto": "http"},
        "requestContext": context,
        "body": b64encode(body).decode(),
        "isBase64Encoded": True,
    }
