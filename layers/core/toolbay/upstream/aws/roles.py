"""Temporary credentials of the roles that the operator lists. The gateway's own sign nothing but `AssumeRole`."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from toolbay.upstream.errors import NotSent

NOT_LISTED = "The operator has not listed this role. Its ARN belongs in TargetRoleArns, or TOOLBAY_TARGET_ROLE_ARNS."

_SECONDS = 3600  # the most that one role may assume another for
_MARGIN_SECONDS = 600


class Keys(NamedTuple):
    access_key: str
    secret_key: str
    token: str


class Roles:
    """boto3 is imported at the first use, so that a gateway on a laptop does not wait for it."""

    def __init__(self, listed: Collection[str] = ()) -> None:
        self._listed = listed
        self._kept: dict[tuple[str, str, str], tuple[Keys, float]] = {}
        self._locks: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)

    def keys(self, role_arn: str, region: str, project_id: str) -> Keys:
        """It may block. The project's id is the external id, by which a role trusts one project and not all."""
        if role_arn not in self._listed:
            raise NotSent(NOT_LISTED)
        wanted = role_arn, region, project_id
        with self._locks[wanted]:
            if wanted not in self._kept or self._kept[wanted][1] < time.time():
                self._kept[wanted] = _assume(*wanted), time.time() + _SECONDS - _MARGIN_SECONDS
            return self._kept[wanted][0]


def _assume(role_arn: str, region: str, project_id: str) -> Keys:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

    config = Config(connect_timeout=2, read_timeout=5, retries={"mode": "standard", "total_max_attempts": 3})
    try:
        sts = boto3.Session().client("sts", region_name=region, config=config)
        given = sts.assume_role(
            RoleArn=role_arn, RoleSessionName=f"toolbay-{project_id}", ExternalId=project_id, DurationSeconds=_SECONDS
        )["Credentials"]
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        mend = f" Its trust policy must allow this gateway, with the external id {project_id}."
        raise NotSent(f"The connector's role could not be assumed ({code}).{mend * (code == 'AccessDenied')}") from None
    except NoCredentialsError:
        raise NotSent("The gateway has no AWS credentials with which to assume the connector's role.") from None
    except BotoCoreError as error:
        raise NotSent(f"The connector's role could not be assumed ({type(error).__name__}).") from None
    return Keys(given["AccessKeyId"], given["SecretAccessKey"], given["SessionToken"])
