"""STS and Lambda as a stand-in that checks signatures and passes on the client context, as the emulator does not."""

import hmac
import json
import re
from base64 import b64decode
from contextlib import contextmanager
from hashlib import sha256
from urllib.parse import quote

from tests.parts.api import Api, reply
from toolbay.upstream.functions import invocations

ROLE = "arn:aws:iam::123456789012:role/tools"
FUNCTION = "arn:aws:lambda:eu-west-1:123456789012:function:tools"
AWS = {"roleArn": ROLE, "region": "eu-west-1"}
KEY_ID, SECRET, TOKEN = "ASIAOFTHEROLE", "secret-of-the-role", "session-token-of-the-role"

_ASSUMED = f"""<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>{KEY_ID}</AccessKeyId>
<SecretAccessKey>{SECRET}</SecretAccessKey><SessionToken>{TOKEN}</SessionToken>
<Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"""
DENIED = reply(b"<ErrorResponse><Error><Code>AccessDenied</Code><Message>No</Message></Error></ErrorResponse>", 403)


def signed_for(seen):
    """The region and service, if the role's signature is right. It follows AWS's description, and not botocore."""
    found = re.fullmatch(
        r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)", seen.headers["authorization"]
    )
    key_id, scope, names, signature = found.groups()
    query = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in seen.query)
    headers = "".join(f"{name}:{seen.headers[name]}\n" for name in names.split(";"))
    request = [
        seen.method,
        quote(seen.path),
        "&".join(map("=".join, query)),
        headers,
        names,
        sha256(seen.body).hexdigest(),
    ]
    text = ["AWS4-HMAC-SHA256", seen.headers["x-amz-date"], scope, sha256("\n".join(request).encode()).hexdigest()]
    key = f"AWS4{SECRET}".encode()
    for part in (*scope.split("/"), "\n".join(text)):
        key = hmac.digest(key, part.encode(), "sha256")
    assert (key_id, key.hex(), seen.headers["x-amz-security-token"]) == (KEY_ID, signature, TOKEN)
    return tuple(scope.split("/")[1:3])


class Aws(Api):
    """Set `function` to a handler of an event and the client context's `custom`."""

    def __init__(self):
        super().__init__()
        self.function = None
        self.answers = {"/": reply(_ASSUMED.encode()), "*": self._invoke}

    @property
    def assumed(self):
        return [dict(each.form) for each in self.at("/")]

    def _invoke(self, seen):
        assert seen.path == f"/2015-03-31/functions/{quote(FUNCTION)}/invocations"
        assert signed_for(seen) == ("eu-west-1", "lambda")
        context = json.loads(b64decode(seen.headers.get("x-amz-client-context", "e30=")))
        try:
            return reply(self.function(json.loads(seen.body), context.get("custom")))
        except Exception as error:
            report = {"errorType": type(error).__name__, "errorMessage": str(error), "stackTrace": ["/var/task/app.py"]}
            return reply(report, x_amz_function_error="Unhandled")


@contextmanager
def standing_in(monkeypatch):
    with Aws() as aws:
        monkeypatch.setenv("AWS_ENDPOINT_URL", aws.origin)
        invocations._endpoint.cache_clear()
        yield aws
