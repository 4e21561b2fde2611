"""The fields of one server in a client's config, and the forms that clients give them."""
# ruff: noqa: RUF012 (pydantic copies a field's default)

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from toolbay.domain.yaml_documents import WrittenFloat
from toolbay_cli.files.documents import Shape, check, without_none


def _as_written(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return value.text if isinstance(value, WrittenFloat) else value


def _spelled(*names: str) -> Any:
    return Field(validation_alias=AliasChoices(*names))


_Text = Annotated[str, BeforeValidator(_as_written)]
_Name = Annotated[str, BeforeValidator(lambda value: value.get("name") if isinstance(value, dict) else value)]
_Scopes = Annotated[list[str], BeforeValidator(lambda value: value.split() if isinstance(value, str) else value)]

# They describe the entry to its client, and change nothing that the server does.
_LABELS = ("name", "serverName", "source", "bundled", "faviconUrl")
_ONLY_REMOTE = ("url", "headers", "env_http_headers", "bearer_token_env_var", "scopes", "auth")
_ONLY_STDIO = ("command", "args", "cwd", "env_file", "env_vars", "sandbox_enabled")


class OAuthFields(Shape, extra="allow"):
    enabled: bool | None = None
    client_id: Annotated[str | None, _spelled("clientId", "CLIENT_ID")] = None
    client_secret: Annotated[str | None, _spelled("clientSecret", "CLIENT_SECRET")] = None
    scopes: Annotated[_Scopes, _spelled("scopes", "scope")] = []
    authorization_params: dict[str, _Text] | None = None
    issuer: str | None = None
    assume_pkce: bool | None = None
    send_resource: bool | None = None


class ServerFields(Shape, extra="allow"):
    type: Annotated[str, _spelled("type", "transportType", "transport")] = ""
    enabled: bool = True
    disabled: bool = False
    include_tools: list[str] | None = None  # Gemini CLI
    exclude_tools: list[str] = []  # Gemini CLI
    available_tools: list[str] = []  # Goose, where an empty list allows all

    url: Annotated[str, _spelled("httpUrl", "url", "serverUrl")] = ""
    headers: Annotated[dict[str, _Text], _spelled("headers", "http_headers", "requestOptions.headers")] = {}
    env_http_headers: dict[str, str] = {}  # Codex
    bearer_token_env_var: str = ""  # Codex
    continue_api_key: str = ""
    headers_helper: Annotated[str, _spelled("headersHelper", "http_headers_helper")] = ""
    auth: str = ""  # Codex
    oauth: OAuthFields = OAuthFields()
    scopes: _Scopes = []
    socket: str = ""  # Goose

    command: str = ""
    args: list[_Text] = []
    cwd: str = ""
    env: dict[str, _Text | None] = {}
    env_file: str = ""
    env_vars: list[_Name] = []  # Codex: passed on if they are set
    env_keys: list[str] = []  # Goose: secrets in its keyring
    sandbox_enabled: bool = False  # VS Code

    @property
    def is_remote(self) -> bool:
        """Cline lets an entry keep the fields of another transport, so with both its type decides."""
        return bool(self.url.strip()) and not (self.command.strip() and self.type == "stdio")

    @property
    def others(self) -> dict[str, Any]:
        """The fields that are none of the above, or that mean nothing for its transport."""
        misplaced = {name: getattr(self, name) for name in (_ONLY_STDIO if self.is_remote else _ONLY_REMOTE)}
        return {
            **{name: value for name, value in (self.model_extra or {}).items() if name not in _LABELS},
            **{f"oauth.{name}": value for name, value in (self.oauth.model_extra or {}).items()},
            **{name: value for name, value in misplaced.items() if value},
        }


def read_fields(fields: object, spellings: Mapping[str, str]) -> ServerFields:
    if isinstance(fields, dict):
        fields = _flat({spellings.get(name, name): value for name, value in fields.items()})
    return check(ServerFields, fields)


def _flat(fields: dict[Any, Any]) -> dict[str, Any]:
    """Rewrite the forms that one client has as those that most have."""
    match fields:
        case {"transport": dict(inner), **rest}:  # Continue's config.json
            return _flat(rest | inner)
        case {"command": {"path": program, **launch}, **rest}:  # earlier versions of Zed
            return _flat(rest | launch | {"command": program})
        case {"command": [program, *arguments], **rest} if "args" not in rest:  # opencode
            return _flat(rest | {"command": program, "args": arguments})
        case {"requestOptions": dict(inner), **rest}:  # Continue
            return _flat(rest | {f"requestOptions.{name}": value for name, value in inner.items()})
        case {"auth": dict(client), **rest} if "oauth" not in rest:  # Cursor
            return _flat(rest | {"oauth": client})
        case {"oauth": bool(enabled)}:  # opencode
            return fields | {"oauth": {"enabled": enabled}}
        case {"oauth": dict(client)}:
            return fields | {"oauth": without_none(client)}
    return fields
