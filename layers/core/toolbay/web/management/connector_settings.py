"""A connector's settings on the wire. Both directions follow from the fields of `domain.connectors.Configuration`."""

from dataclasses import Field as Setting
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, create_model
from pydantic.alias_generators import to_camel

from toolbay.answers import OAuthAnswer
from toolbay.domain import limits
from toolbay.domain.connectors import SETTINGS, Connector, OAuthClient, Transport
from toolbay.services.connectors.configure import GivenSettings, OAuthSettings
from toolbay.web.wire import Body, Line, Word

_TRANSPORT_NAMES = {
    "http": "streamable_http",
    "streamable-http": "streamable_http",
    "streamableHttp": "streamable_http",
}

_Words = Annotated[list[Word], Field(max_length=limits.TOOLS_PER_SNAPSHOT)]


class OAuthBody(Body):
    client_id: Word | None = None
    client_secret: Word | None = Field(None, repr=False)
    scopes: list[Word] = Field([], max_length=100)


# What a request may hold for a setting: by its name, else by its stored type, else that type itself.
_BY_NAME: dict[str, Any] = {
    "url": Annotated[Word, AfterValidator(str.strip)],
    "description": Annotated[str, Field(max_length=4000)],
    "transport": Annotated[Transport, BeforeValidator(lambda name: _TRANSPORT_NAMES.get(str(name), name))],
    "oauth": OAuthBody,
}
_BY_TYPE: dict[Any, Any] = {str: Line, tuple[str, ...]: _Words, tuple[str, ...] | None: _Words}


def _body_field(setting: Setting[Any]) -> Any:
    taken = _BY_NAME.get(setting.name) or _BY_TYPE.get(setting.type, setting.type)
    return taken | None, Field(None, description=setting.metadata.get("description"))


_Fields = create_model("_Fields", __base__=Body, **{name: _body_field(each) for name, each in SETTINGS.items()})


class ConnectorBody(_Fields):
    """A field that is null goes back to its default."""

    def settings(self) -> GivenSettings:
        return {name: _from_wire(getattr(self, name)) for name in self.model_fields_set}


def settings_answer(connector: Connector) -> dict[str, object]:
    return {to_camel(name): _to_wire(getattr(connector, name)) for name in SETTINGS}


def _from_wire(value: object) -> object:
    if isinstance(value, OAuthBody):
        return OAuthSettings(value.client_id, value.client_secret, tuple(value.scopes))
    return tuple(value) if isinstance(value, list) else value


def _to_wire(value: object) -> object:
    if isinstance(value, OAuthClient):
        return OAuthAnswer(clientId=value.client_id, hasClientSecret=bool(value.sealed_secret), scopes=[*value.scopes])
    return list(value) if isinstance(value, tuple) else value
