"""What the file may hold. Each part is the body of the route that applies it, and the JSON Schema comes from these."""

from typing import Annotated, Any

from pydantic import Field

from toolbay.domain import limits, names
from toolbay.domain.connectors import Kind
from toolbay.domain.examples import EXAMPLES_PER_TOOL, TOOLS_WITH_EXAMPLES
from toolbay.web.management.access import RuleBody
from toolbay.web.management.connector_settings import ConnectorBody
from toolbay.web.management.connectors import CredentialHintBody
from toolbay.web.management.examples import ToolName
from toolbay.web.management.project import ProjectBody
from toolbay.web.wire import Body, Groups, Line, UserName

NOT_SETTINGS = {"tools", "document", "credential_hint", "examples"}


class ConnectorEntry(ConnectorBody):
    """A connector. A setting that is left out has its default."""

    kind: Kind | None = Field(  # type: ignore[assignment]
        None, description="Left out, it is an MCP server. `stdio` only sets one that `toolbay import` has added."
    )
    document: str | None = Field(None, description="The path of an API's OpenAPI document, from this file's folder.")
    tools: Any = Field(
        None,
        description="Tools to upload, as a list or as the path of a JSON file.",
        json_schema_extra={"type": ["array", "string"]},
    )
    credential_hint: CredentialHintBody | None = Field(None, description="Where the key of an exported API goes.")
    examples: dict[ToolName, Annotated[list[Line], Field(max_length=EXAMPLES_PER_TOOL)]] | None = Field(
        None, max_length=TOOLS_WITH_EXAMPLES, description="By tool name. They replace all that admins gave."
    )


class UserEntry(Body):
    groups: Groups


class ConfigFile(Body, title="Toolbay project"):
    """A section that is left out is untouched. Any value may be ${NAME}, which is read from the environment."""

    project: ProjectBody | None = Field(None, description="A setting that is left out has its default, but for name.")
    connectors: dict[str, ConnectorEntry] | None = Field(
        None,
        max_length=limits.CONNECTORS_PER_PROJECT,
        json_schema_extra={"propertyNames": {"pattern": names.KEY_PATTERN}},
    )
    rules: list[RuleBody] | None = Field(
        None,
        max_length=limits.RULES_PER_PROJECT,
        description="They replace all the rules. The first that applies decides.",
    )
    users: dict[UserName, UserEntry] | None = None
