"""Settings. Each field comes from the environment variable TOOLBAY_<FIELD>, and an empty one counts as unset."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field, SecretStr, ValidationError, ValidationInfo, field_validator

from toolbay.domain import limits
from toolbay.domain.errors import ToolbayError
from toolbay.domain.site import origin_of


class Settings(BaseModel, frozen=True):
    # With a table, the back end is AWS. Without one, it is the data folder.
    table: str | None = None
    bucket: str = ""
    refresh_queue: str = ""
    build_queue: str = ""
    examples_queue: str = ""
    call_queue: str = ""
    kms_key: str = ""
    event_bus: str = "default"
    data: Path | None = None

    public_url: str | None = None
    cors_origins: tuple[str, ...] = ()
    upstream_reach: Literal["public", "private", "loopback"] = "public"
    target_role_arns: tuple[str, ...] = ()  # that connectors may sign with
    refresh_minutes: float = Field(60, gt=0)
    refresh_workers: int = Field(20, ge=2)  # only to work out one server's share of them
    semantic: Literal["on", "off"] | None = None
    model: str | None = None
    cache_mib: int = Field(256, gt=0)
    audit_log: Literal["on", "off"] = "off"
    trace: bool = False  # needs the X-Ray SDK, which only the Lambda layer has

    llm_model: str | None = None  # lets projects have examples written
    llm_url: str | None = None  # without one, the model is on Bedrock
    llm_api_key: SecretStr | None = None
    llm_api_key_parameter: str | None = None  # its name in Parameter Store, instead
    llm_daily_requests: int = Field(2000, gt=0)  # for each project

    grant_days: float = Field(30, gt=0)  # then the person signs their MCP client in again
    app_schemes: tuple[str, ...] = ()  # that MCP clients may be redirected to, besides https and loopback
    client_documents: Literal["on", "off"] = "on"  # off leaves MCP clients only registration

    oidc_client_id: str = ""
    oidc_project: UUID | None = None
    oidc_issuer: str | None = None  # turns company sign-in on
    oidc_client_secret: SecretStr | None = None
    oidc_secret_parameter: str | None = None  # its name in Parameter Store, instead
    oidc_scopes: str = "openid email profile"
    oidc_user_claim: str = "sub"
    oidc_admin_claim: str = "groups"
    oidc_admin_value: str | None = None
    oidc_groups_claim: str | None = None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ, /, **defaults: object) -> Self:
        given = {name: environment.get(f"TOOLBAY_{name.upper()}", "").strip() for name in cls.model_fields}
        try:
            return cls.model_validate(defaults | {name: value for name, value in given.items() if value})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            raise ToolbayError(f"TOOLBAY_{str(fault['loc'][0]).upper()} is not valid. {cause}.") from None

    @property
    def call_seconds(self) -> float:
        """For a connector without `timeoutSeconds`."""
        return limits.REQUEST_CALL_SECONDS if self.table else 300

    @field_validator("cors_origins", "app_schemes", "target_role_arns", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        """A scheme may be written as `myapp://`, and an origin with its last slash."""
        return [part.rstrip(":/") for part in value.replace(",", " ").split()] if isinstance(value, str) else value

    @field_validator("public_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url and not origin_of(url):
            raise ValueError("It must be a URL such as https://tools.example.com")
        return url and url.rstrip("/")

    @field_validator("llm_url")
    @classmethod
    def _check_llm_url(cls, url: str | None) -> str | None:
        if url and not origin_of(url):
            raise ValueError("It must be a URL such as http://127.0.0.1:8080/v1")
        return url

    @field_validator("oidc_issuer")
    @classmethod
    def _check_issuer(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url and not origin_of(url):
            raise ValueError("It must be a URL such as https://example.okta.com")
        if url and not (info.data.get("oidc_client_id") and info.data.get("oidc_project")):
            raise ValueError("It needs TOOLBAY_OIDC_CLIENT_ID and TOOLBAY_OIDC_PROJECT")
        return url

    @field_validator("oidc_scopes")
    @classmethod
    def _check_scopes(cls, scopes: str) -> str:
        if "openid" not in scopes.split():
            raise ValueError("It must include openid, with spaces between the scopes")
        return scopes
