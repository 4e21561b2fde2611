"""The options of `connectors add` and `connectors set`, and the settings that they stand for."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from toolbay.domain.connectors import Auth, Convention, Grant, Transport, region_of
from toolbay.domain.errors import BadRequest
from toolbay_cli import options

SignIn = Annotated[Auth | None, typer.Option(help="How its accounts sign in.")]
Name = Annotated[str | None, typer.Option(help="The name that people see.")]
TransportName = Annotated[Transport | None, typer.Option(help="By default it is found out.")]
ReadOnly = Annotated[bool | None, typer.Option("--read-only/--writable", help="Offer only its read-only tools.")]
ForwardIdentity = Annotated[bool | None, typer.Option(help="Tell the server each caller's user and groups.")]
Review = Annotated[bool | None, typer.Option("--review/--no-review", help="Hold changed tools until approved.")]
ClientId = Annotated[str | None, typer.Option(help="Of an OAuth client that you registered with the vendor.")]
ClientSecret = Annotated[str | None, typer.Option(metavar="VARIABLE", help="The variable that holds its secret.")]
Scopes = Annotated[list[str] | None, typer.Option("--scope", help="An OAuth scope. May be repeated.")]
Params = Annotated[
    list[str] | None,
    typer.Option(
        "--authorization-param",
        metavar="NAME=VALUE",
        help="Add it to the OAuth authorization request. Repeat it for each, or give '' to clear them.",
    ),
]
Issuer = Annotated[str | None, typer.Option(metavar="URL", help="The authorization server to use. '' clears it.")]
AssumePkce = Annotated[bool | None, typer.Option(help="Use PKCE although that server lists no method.")]
SendResource = Annotated[bool | None, typer.Option(help="Send OAuth's resource parameter, which Entra refuses.")]
CheckArguments = Annotated[bool | None, typer.Option(help="Mend and check a call's arguments before sending it.")]
Groups = Annotated[
    list[str] | None,
    typer.Option("--group", help="Show it only to admins and this group. Repeat it, or give '' for everyone."),
]
Timeout = Annotated[
    str | None, typer.Option("--timeout", metavar="SECONDS", help="How long a call may take: up to 840, or `off`.")
]
AdminsOnly = Annotated[bool, typer.Option("--admins-only", help="Show it to no group.")]
AuthorizationUrl = Annotated[str | None, typer.Option(metavar="URL", help="For OAuth with no discovery. '' clears it.")]
TokenUrl = Annotated[str | None, typer.Option(metavar="URL", help="Likewise, the token endpoint.")]
GrantName = Annotated[Grant | None, typer.Option(help="client_credentials makes one account for everyone.")]
DocumentUrl = Annotated[str | None, typer.Option(metavar="URL", help="A REST API's OpenAPI document. '' clears it.")]
FunctionArn = Annotated[str | None, typer.Option(metavar="ARN", help="A Lambda function to invoke.")]
ConventionName = Annotated[Convention | None, typer.Option(help="What that function takes. By default mcp.")]
RoleArn = Annotated[str | None, typer.Option(metavar="ARN", help="The AWS role that signs its requests.")]
Region = Annotated[str | None, typer.Option(help="To sign for. A function's own is the default.")]
Service = Annotated[str | None, typer.Option(help="To sign for, such as execute-api. By default the URL tells.")]


def tools_option(flag: str, summary: str) -> Any:
    return typer.Option(flag, metavar="TOOL", help=f"{summary} Repeat it for each, or give '' to clear the list.")


def restrictions(groups: list[str] | None, calls_per_minute: str | None, *, admins_only: bool) -> dict[str, Any]:
    if groups and admins_only:
        raise BadRequest("Give either --group or --admins-only, not both.")
    found: dict[str, Any] = {}
    if admins_only:
        found["groups"] = []
    if groups:
        found["groups"] = options.listed(groups) or None
    if calls_per_minute is not None:
        found["callsPerMinute"] = options.limit(calls_per_minute)
    return found


def timeout(typed: str | None) -> dict[str, Any]:
    return {} if typed is None else {"timeoutSeconds": options.limit(typed, "--timeout")}


def oauth_client(client_id: str | None, secret_variable: str | None, scopes: list[str] | None) -> dict[str, Any]:
    secret = secret_variable and options.secret("client secret", secret_variable)
    return given(clientId=client_id, clientSecret=secret, scopes=options.listed(scopes))


def oauth_options(
    params: list[str] | None, issuer: str | None, assume_pkce: bool | None, send_resource: bool | None
) -> dict[str, Any]:
    found = given(assumePkce=assume_pkce, sendResource=send_resource) | _given_or_cleared(issuer=issuer)
    if params:
        if any(each and "=" not in each for each in params):
            raise BadRequest("--authorization-param takes NAME=VALUE, as in prompt=consent.")
        found["authorizationParams"] = dict(each.split("=", 1) for each in params if each)
    return found


def given(**settings: object) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _given_or_cleared(**settings: str | None) -> dict[str, Any]:
    return {name: text or None for name, text in given(**settings).items()}


def oauth_endpoints(authorization_url: str | None, token_url: str | None, grant: Grant | None) -> dict[str, Any]:
    return _given_or_cleared(authorizationUrl=authorization_url, tokenUrl=token_url) | given(grant=grant)


def api_or_function(
    document_url: str | None, function_arn: str | None, convention: Convention | None
) -> dict[str, Any]:
    kind = "openapi" if document_url else "lambda" if function_arn else None
    return given(kind=kind, functionArn=function_arn, convention=convention) | _given_or_cleared(
        documentUrl=document_url
    )


def role(
    arn: str | None, region: str | None, service: str | None, function_arn: str | None, stored: Mapping[str, Any] | None
) -> dict[str, Any]:
    """What is not given stays as it is stored."""
    region = region or region_of(function_arn or "")
    if not (aws := given(roleArn=arn, region=region, service=service)):
        return {}
    aws = {**(stored or {}), **aws}
    if missing := [option for name, option in (("roleArn", "--role-arn"), ("region", "--region")) if name not in aws]:
        raise BadRequest(f"Signing with an AWS role needs {' and '.join(missing)}.")
    return {"auth": "aws", "aws": aws}
