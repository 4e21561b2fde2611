"""Routes for a connector's examples."""

from typing import Annotated

from pydantic import Field

from toolbay.answers import Examples
from toolbay.domain import limits
from toolbay.domain.examples import EXAMPLES_PER_TOOL
from toolbay.domain.keys import Caller
from toolbay.services.connectors import examples
from toolbay.web.api import Api
from toolbay.web.management.connectors import CONNECTOR, ToolsQuery
from toolbay.web.paging import page_of
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Line

api = Api()

ToolName = Annotated[str, Field(min_length=1, max_length=limits.TOOL_NAME_CHARACTERS)]


class ExamplesBody(Body):
    examples: dict[ToolName, Annotated[list[Line], Field(max_length=EXAMPLES_PER_TOOL)]] = Field(
        description="By tool name. An empty list removes a tool's."
    )
    generated: object = Field(None, description="Ignored, so that what GET gave can be sent back.")


@api.route("GET", f"{CONNECTOR}/examples", "examples.get", needs=Caller.must_be_admin)
def get_examples(request: Request, connection_key: str, query: ToolsQuery) -> Examples:
    """Read the examples that admins gave a connector's tools, and those that the model wrote"""
    return _page(request, connection_key, int(query.cursor))


@api.route("PUT", f"{CONNECTOR}/examples", "examples.put", needs=Caller.must_be_manager)
def put_examples(request: Request, connection_key: str, body: ExamplesBody) -> Examples:
    """Replace the examples of the given tools, and keep the rest"""
    examples.put_examples(request.gateway, request.caller, connection_key, body.examples)
    return _page(request, connection_key, 0)


def _page(request: Request, key: str, start: int) -> Examples:
    """In order of name, as many tools as one answer holds."""
    written, generated = examples.list_examples(request.gateway, request.caller, key)
    names = sorted({*written, *generated})[start:]
    page = page_of(((name, written.get(name), name, generated.get(name)) for name in names), start)
    answer: Examples = {
        "examples": {name: list(written[name]) for name, *_ in page.values if name in written},
        "generated": {name: list(generated[name]) for name, *_ in page.values if name in generated},
    }
    if page.cursor:
        answer["nextCursor"] = page.cursor
    return answer
