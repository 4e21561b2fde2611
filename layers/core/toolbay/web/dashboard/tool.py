"""One tool: its schema, a form that runs it, and for admins its examples."""

from dataclasses import dataclass
from typing import Any

from toolbay.domain import names
from toolbay.domain.calls import Call
from toolbay.domain.errors import CallError, NotFound
from toolbay.domain.keys import Caller
from toolbay.domain.tools import JsonObject, Tool
from toolbay.domain.views import View
from toolbay.services.calls.run import CallAnswer
from toolbay.services.catalog.views import tool_at, view_of
from toolbay.services.connectors import examples
from toolbay.web.calls import run_call
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.templating import address, call_path, tool_path
from toolbay.web.management.examples import ExamplesBody
from toolbay.web.pending import Pending
from toolbay.web.requests import Request, json_object
from toolbay.web.wire import parse

pages = Pages()

_TOOL = "/dashboard/tools/{name}"
_BLANKS: JsonObject = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    types: list[str]
    description: str
    is_required: bool
    example: Any


@pages.get(_TOOL)
def show_tool(page: Page, name: str, ran: CallAnswer | None = None, refusal: CallError | None = None) -> Answer:
    view, row = _find(page, name)
    tool, owner = tool_at(page.gateway, view, row), view.owner_of(row)
    parameters = _parameters(tool)
    key = owner.connector.key
    written, generated = examples.list_examples(page.gateway, page.caller, key) if page.caller.is_admin else ({}, {})
    return page.render(
        "tool.html",
        tool=tool,
        owner=owner,
        name=names.copy_paste_name(key, tool.name),
        is_read_only=owner.policy.is_read_only(row),
        parameters=parameters,
        example={each.name: each.example for each in parameters if each.is_required},
        written=written.get(tool.name, ()),
        generated=generated.get(tool.name, ()),
        ran=ran,
        refusal=refusal,
    )


@pages.post(_TOOL, form_of=show_tool)
def run_tool(page: Page, name: str) -> Answer:
    arguments = json_object(page.field("arguments"), "The Arguments field")
    call = Call(name, arguments, page.field("account") or None)
    try:
        ran = run_call(Request(page.event, page.gateway, page.caller), call)
    except Pending as pending:
        return redirect(call_path(pending.call.id))
    except CallError as refusal:
        return show_tool(page, name, refusal=refusal)
    return show_tool(page, name, ran)


@pages.post(f"{_TOOL}/examples", needs=Caller.must_be_manager, form_of=show_tool)
def save_examples(page: Page, name: str) -> Answer:
    view, row = _find(page, name)
    key, tool_name = view.tool_table.key(row), view.tool_table.names[row]
    lines = [" ".join(line.split()) for line in page.field("examples").splitlines() if line.strip()]
    body = parse(ExamplesBody, {"examples": {tool_name: lines}})
    examples.put_examples(page.gateway, page.caller, key, body.examples)
    return redirect(address(tool_path(key, tool_name), done="saved"))


def _find(page: Page, name: str) -> tuple[View, int]:
    view = view_of(page.gateway, page.caller)
    if (row := view.find(name)) is None:
        raise NotFound("You have no such tool. It may be switched off, or its account may have been removed.")
    return view, row


def _parameters(tool: Tool) -> list[Parameter]:
    """Required ones first. A schema is as its server sent it, so any part may have any type."""
    required = tool.required_parameters
    found = []
    for name, given in tool.parameters.items():
        schema = given if isinstance(given, dict) else {}
        choices = [schema, *_as_list(schema.get("anyOf")), *_as_list(schema.get("oneOf"))]
        types = [str(kind) for each in choices if isinstance(each, dict) for kind in _as_list(each.get("type"))]
        examples = [*_as_list(schema.get("enum")), *(_BLANKS.get(kind) for kind in types), None]
        example = schema.get("default", examples[0])
        found.append(Parameter(name, types, str(schema.get("description") or ""), name in required, example))
    return sorted(found, key=lambda each: not each.is_required)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
