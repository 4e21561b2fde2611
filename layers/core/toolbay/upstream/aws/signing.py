"""AWS Signature Version 4, which botocore computes."""

import asyncio
from collections.abc import AsyncGenerator
from urllib.parse import parse_qsl

import httpx2

from toolbay.domain.connectors import AwsRole
from toolbay.upstream.aws.roles import Roles
from toolbay.upstream.redaction import Redactor

_SERVICES = {".lambda-url.": "lambda", "bedrock-agentcore.": "bedrock-agentcore", "aws-mcp.": "aws-mcp"}
_ADDED = "authorization", "x-amz-date", "x-amz-security-token"


class SigV4(httpx2.Auth):
    def __init__(self, roles: Roles, role: AwsRole, project_id: str, redactor: Redactor) -> None:
        self._roles, self._role, self._project_id, self._redactor = roles, role, project_id, redactor

    async def async_auth_flow(self, request: httpx2.Request) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        await request.aread()
        await asyncio.to_thread(self._sign, request)
        yield request

    def _sign(self, request: httpx2.Request) -> None:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        role, url = self._role, request.url
        keys = self._roles.keys(role.role_arn, role.region, self._project_id)
        self._redactor.add(keys.token)  # AWS quotes the whole request when a signature does not match
        signed = AWSRequest(
            request.method,
            str(url.copy_with(query=None)),
            {name: value for name, value in request.headers.items() if _must_be_signed(name)},
            request.content,
            # Given apart, they are encoded as AWS does before it compares. Inside the URL, a comma would stay as it is.
            params=parse_qsl(url.query.decode(), keep_blank_values=True),  # type: ignore[arg-type]
        )
        SigV4Auth(Credentials(*keys), role.service or _service_at(url.host), role.region).add_auth(signed)
        request.headers.update({name: signed.headers[name] for name in _ADDED})


def _must_be_signed(name: str) -> bool:
    """Other headers are left out, as a proxy on the way may change them."""
    return name in ("host", "content-type") or (name.startswith("x-amz-") and name not in _ADDED)


def _service_at(host: str) -> str:
    return next((service for mark, service in _SERVICES.items() if mark in host), "execute-api")
