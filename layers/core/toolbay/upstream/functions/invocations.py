"""Lambda's Invoke API, over the gateway's own HTTP client. Unlike boto3 it never retries, and it can be cancelled."""

from dataclasses import replace
from functools import cache
from urllib.parse import quote

import httpx2

from toolbay.domain.connectors import AwsRole, Connector
from toolbay.upstream.mcp import leniency
from toolbay.upstream.net.guard import Guard

# Lambda's address comes from the operator's AWS settings, and inside a VPC it is a private one.
LAMBDA_GUARD = Guard("loopback")


def invocation_url(connector: Connector) -> str:
    endpoint = _endpoint(signing_role(connector).region)
    return f"{endpoint}/2015-03-31/functions/{quote(str(connector.function_arn))}/invocations"


def signing_role(connector: Connector) -> AwsRole:
    assert connector.aws, "a function has a role"
    return replace(connector.aws, service="lambda")


def function_error(response: httpx2.Response) -> str | None:
    """Lambda answers 200 for a function that failed. Its stack trace is left out."""
    if "x-amz-function-error" not in response.headers:
        return None
    try:
        report = leniency.parse_json(leniency.as_utf8(response.content))
        return ": ".join(str(report[name]) for name in ("errorType", "errorMessage") if report.get(name))
    except (ValueError, AttributeError):
        return ""


@cache
def _endpoint(region: str) -> str:
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config

    client = boto3.Session().client("lambda", region_name=region, config=Config(signature_version=UNSIGNED))
    return str(client.meta.endpoint_url).rstrip("/")
