"""Which of a connector's settings go together, and which addresses and roles it may name."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from toolbay.domain.connectors import SETTINGS, Connector, OAuthClient
from toolbay.domain.errors import BadRequest, Conflict
from toolbay.settings import Settings
from toolbay.upstream.aws.roles import NOT_LISTED
from toolbay.upstream.net.guard import Guard

_FUNCTION_ARN = re.compile(
    r"arn:aws[a-z-]*:lambda:([a-z0-9-]+):\d{12}:function:[\w.-]{1,140}(:[\w$.-]{1,128})?", re.ASCII
)


# By setting: its name in a request, where it applies, and that in words.
_APPLIES: dict[str, tuple[str, Callable[[Connector], bool], str]] = {
    "url": ("url", lambda it: it.kind != "lambda", "a server or an API. A function has functionArn"),
    "document_url": ("documentUrl", lambda it: it.kind == "openapi", "kind 'openapi'"),
    "function_arn": ("functionArn", lambda it: it.kind == "lambda", "kind 'lambda'"),
    "convention": ("convention", lambda it: it.kind == "lambda", "kind 'lambda'"),
    "forward_identity": ("forwardIdentity", lambda it: it.kind in ("remote", "openapi"), "a server or an API at a url"),
    "aws": ("aws", lambda it: it.auth == "aws", "auth 'aws'"),
    **{name: (name, lambda it: it.speaks_mcp, "an MCP server") for name in ("questions", "resources", "prompts")},
}


def without_what_no_longer_applies(before: Connector, after: Connector, given: Collection[str]) -> Connector:
    """A setting that a change of kind or auth has left behind is dropped. One that this request gives is refused."""
    for name, (wire_name, applies, where) in _APPLIES.items():
        if not applies(after) and getattr(after, name) != SETTINGS[name].default:
            if name in given:
                raise BadRequest(f"{wire_name} belongs with {where}.")
            after = replace(after, **{name: SETTINGS[name].default})  # type: ignore[arg-type]
    if before.kind != after.kind:
        after = replace(after, uploaded=None, upload_warnings=())
    if (before.kind, before.document_url) != (after.kind, after.document_url):
        after = replace(after, credential_hint=None)
    return after


def check(settings: Settings, connector: Connector, given: Collection[str]) -> None:
    """Addresses and roles are checked only when `given`, so that a narrower reach does not bar every other change."""
    if connector.command and (connector.url or connector.auth != "none" or connector.given_kind):
        raise Conflict("This connector runs a local command, so it takes no url or auth. Delete it first.")
    if connector.kind == "lambda":
        _check_function(connector)
    elif connector.url is None and connector.kind == "openapi":
        raise BadRequest("kind 'openapi' needs a url: the API's base. The document never says where requests go.")
    elif connector.url is None and connector.auth != "none":
        raise BadRequest(f"auth {connector.auth!r} needs a url. Without one, a connector is search-only.")
    if connector.auth == "aws" and connector.aws is None:
        raise BadRequest("auth 'aws' needs aws, with roleArn and region.")
    if connector.aws and "aws" in given and connector.aws.role_arn not in settings.target_role_arns:
        raise BadRequest(f"aws.roleArn is refused. {NOT_LISTED}")
    guard = Guard(settings.upstream_reach)
    if connector.url is not None and "url" in given:
        guard.check_url(connector.url)
    if "document_url" in given:
        _check_url(guard, "documentUrl", connector.document_url)
    if connector.oauth and "oauth" in given:
        _check_oauth(guard, connector.oauth)


def _check_function(connector: Connector) -> None:
    if not (found := _FUNCTION_ARN.fullmatch(connector.function_arn or "")):
        raise BadRequest("kind 'lambda' needs a functionArn, as arn:aws:lambda:REGION:ACCOUNT:function:NAME.")
    if connector.auth != "aws":
        raise BadRequest("kind 'lambda' needs auth 'aws', with a role that may invoke the function.")
    if connector.aws and connector.aws.region != found[1]:
        raise BadRequest(f"aws.region must be the function's own, {found[1]}.")


def _check_oauth(guard: Guard, client: OAuthClient) -> None:
    _check_url(guard, "oauth.issuer", client.given_issuer)
    _check_url(guard, "oauth.authorizationUrl", client.authorization_url)
    _check_url(guard, "oauth.tokenUrl", client.token_url)
    if client.grant == "client_credentials":
        if not (client.client_id and client.known_issuer):
            raise BadRequest(
                "oauth.grant 'client_credentials' needs clientId, and either tokenUrl or issuer.",
                for_people="Client credentials need the client ID, and a token URL or an issuer.",
            )
    elif (client.token_url or client.authorization_url) and not (
        client.token_url and client.authorization_url and client.client_id
    ):
        raise BadRequest(
            "oauth needs authorizationUrl, tokenUrl and clientId together, or grant 'client_credentials'.",
            for_people="Give the client ID, the authorization URL and the token URL together.",
        )


def _check_url(guard: Guard, name: str, url: str | None) -> None:
    try:
        if url is not None:
            guard.check_url(url)
    except BadRequest as error:
        raise BadRequest(f"{name}: {error}") from None
