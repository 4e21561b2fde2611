"""A connector's settings on the wire. Both directions follow from the fields of `domain.connectors.Configuration`."""

import re
from dataclasses import Field as Setting
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, create_model
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from toolbay.answers import AwsAnswer, OAuthAnswer
from toolbay.domain import limits
from toolbay.domain.connectors import SETTINGS, AwsRole, Connector, Grant, OAuthClient, Transport
from toolbay.services.connectors.given_settings import GivenSettings
from toolbay.services.connectors.oauth_settings import OAuthSettings
from toolbay.web.wire import Body, CallsPerMinute, Groups, Line, Word

_TRANSPORT_NAMES = {
    "http": "streamable_http",
    "streamable-http": "streamable_http",
    "streamableHttp": "streamable_http",
}

_Words = Annotated[list[Word], Field(max_length=limits.TOOLS_PER_SNAPSHOT)]

# What binds a sign-in to its client, browser and server. A request object (RFC 9101) would replace all of it.
_RESERVED_PARAMS = (
    *("response_type", "client_id", "client_secret", "redirect_uri", "state", "scope", "resource"),
    *("code_challenge", "code_challenge_method", "code_verifier", "request", "request_uri"),
)


def _check_params(params: dict[str, str]) -> dict[str, str]:
    for name in params:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,99}", name):  # some servers read `state[]` as `state`
            raise PydanticCustomError("params", "A name should have only letters, digits, _ and -")
        if name.lower() in _RESERVED_PARAMS:
            words = "{name} cannot be given here. Toolbay sets it, in part from clientId, scopes and sendResource"
            raise PydanticCustomError("params", words, {"name": name})
    return params


_Params = Annotated[
    dict[str, Annotated[str, Field(max_length=2048)]], Field(max_length=20), AfterValidator(_check_params)
]
_Url = Annotated[Word, AfterValidator(str.strip)]


class OAuthBody(Body):
    """Without any of the later fields, it replaces the first three. With one, it changes only what it names."""

    client_id: Word | None = None
    client_secret: Word | None = Field(None, repr=False)
    scopes: list[Word] = Field([], max_length=100)
    authorization_params: _Params | None = Field(
        None, description="Added to the authorization request. An empty value leaves that parameter out."
    )
    given_issuer: _Url | None = Field(
        None, alias="issuer", description="The authorization server to use, whatever its metadata calls it."
    )
    assume_pkce: bool | None = Field(None, description="Use PKCE although the metadata lists no method.")
    send_resource: bool | None = Field(None, description="When false, no request has the `resource` parameter.")
    authorization_url: _Url | None = Field(None, description="With tokenUrl, for a server that has no discovery.")
    token_url: _Url | None = None
    grant: Grant | None = Field(None, description="`client_credentials` makes one shared account, with no sign-in.")


class AwsBody(Body):
    role_arn: _Url = Field(description="One that the operator has listed.")
    region: str = Field(pattern=r"^[a-z]{2,4}(-[a-z]{2,20}){1,2}-[0-9]{1,2}$")
    service: str | None = Field(None, pattern=r"^[a-z0-9-]{1,60}$", description="By default, the address tells.")


# What a request may hold for a setting: by its name, else by its stored type, else that type itself.
_BY_NAME: dict[str, Any] = {
    "url": _Url,
    "document_url": _Url,
    "function_arn": _Url,
    "aws": AwsBody,
    "description": Annotated[str, Field(max_length=4000)],
    "transport": Annotated[Transport, BeforeValidator(lambda name: _TRANSPORT_NAMES.get(str(name), name))],
    "groups": Groups,
    "calls_per_minute": CallsPerMinute,
    "timeout_seconds": Annotated[int, Field(ge=1, le=limits.WORKER_CALL_SECONDS)],
    "oauth": OAuthBody,
}
_BY_TYPE: dict[Any, Any] = {str: Line, tuple[str, ...]: _Words, tuple[str, ...] | None: _Words}


def _body_field(setting: Setting[Any]) -> Any:
    taken = _BY_NAME.get(setting.name) or _BY_TYPE.get(setting.type, setting.type)
    return taken | None, Field(None, description=setting.metadata.get("description"))


_Fields = create_model("_Fields", __base__=Body, **{name: _body_field(each) for name, each in SETTINGS.items()})


class ConnectorBody(_Fields):
    """A field that is null goes back to its default.

    A PUT that leaves them out keeps kind, the settings from checkArguments to aws, and oauth's options.
    """

    kind: Literal["openapi", "lambda", "remote", "search_only"] | None = Field(
        None, description="For an MCP server, the url decides between the last two."
    )

    def settings(self) -> GivenSettings:
        given = _given_fields(self)
        if "kind" in given:
            given["given_kind"] = kind if (kind := given.pop("kind")) in ("openapi", "lambda") else None
        return given


def settings_answer(connector: Connector) -> dict[str, object]:
    return {to_camel(name): _to_wire(getattr(connector, name)) for name in SETTINGS}


def _given_fields(body: Body) -> dict[str, object]:
    return {name: _from_wire(getattr(body, name)) for name in body.model_fields_set}


def _from_wire(value: object) -> object:
    if isinstance(value, OAuthBody):
        return OAuthSettings(_given_fields(value))
    if isinstance(value, AwsBody):
        return AwsRole(**dict(value))
    if isinstance(value, dict):
        return tuple(value.items())
    return tuple(value) if isinstance(value, list) else value


def _to_wire(value: object) -> object:
    if isinstance(value, OAuthClient):
        return OAuthAnswer(
            clientId=value.client_id,
            hasClientSecret=bool(value.sealed_secret),
            scopes=[*value.scopes],
            authorizationParams=dict(value.authorization_params),
            issuer=value.given_issuer,
            assumePkce=value.assume_pkce,
            sendResource=value.send_resource,
            authorizationUrl=value.authorization_url,
            tokenUrl=value.token_url,
            grant=value.grant,
        )
    if isinstance(value, AwsRole):
        return AwsAnswer(roleArn=value.role_arn, region=value.region, service=value.service)
    return list(value) if isinstance(value, tuple) else value
