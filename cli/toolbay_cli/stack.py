"""Making a project in a deployed stack, with the operator's own AWS credentials."""

from botocore.exceptions import BotoCoreError, ClientError

from toolbay.domain.errors import NotFound, ToolbayError
from toolbay.domain.keys import Token
from toolbay.services.identity.projects import create_project
from toolbay.storage.aws.clients import Clients
from toolbay.storage.aws.table import DynamoTable
from toolbay.storage.records import Records


def create_project_in(stack: str, name: str) -> tuple[Token, str]:
    """Gives the project's first admin key, and the gateway's URL."""
    try:
        aws = Clients()
        [described] = aws["cloudformation"].describe_stacks(StackName=stack)["Stacks"]
        outputs = {each["OutputKey"]: each["OutputValue"] for each in described.get("Outputs", ())}
        if not {"TableName", "Url"} <= outputs.keys():
            raise NotFound(f"The stack {stack} has no TableName and Url outputs. Is it a finished Toolbay stack?")
        return create_project(Records(DynamoTable(aws, outputs["TableName"])), name), outputs["Url"]
    except (BotoCoreError, ClientError) as error:
        raise ToolbayError(f"{error} Check the stack's name, AWS_PROFILE and AWS_DEFAULT_REGION.") from None
