"""One tool: its schema, a form that runs it, and for admins its examples."""

from dataclasses import replace
from functools import partial

from toolbay.domain import names
from toolbay.domain.calls import Call
from toolbay.domain.errors import NotFound, Unavailable
from toolbay.domain.json_objects import json_object
from toolbay.domain.keys import Caller
from toolbay.domain.schemas.mending import mend_and_check
from toolbay.domain.tools import JsonObject
from toolbay.domain.views import View
from toolbay.services.calls import tried_calls
from toolbay.services.catalog.views import tool_at, view_of
from toolbay.services.connectors import examples
from toolbay.web.calls import as_answer, run_call
from toolbay.web.dashboard import edits, schema_forms
from toolbay.web.dashboard.edits import Edits
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import address, call_path, connector_path, tool_path
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.schema_values import refusal_of, values_in
from toolbay.web.management.examples import ExamplesBody
from toolbay.web.requests import Request
from toolbay.web.wire import parse

pages = Pages()

_TOOL = "/dashboard/tools/{name}"


@pages.get(_TOOL)
def show_tool(page: Page, name: str) -> Answer:
    tried_id = page.query().get("ran", "")[:40]
    tried = tried_calls.find(page.gateway, page.caller, tried_id) if tried_id and not page.problem else None
    if tried and tried["name"] == name:
        return _show(replace(page, form=tried["form"]), name, tried["outcome"])
    return _show(page, name, None)


@pages.post(_TOOL, form_of=show_tool)
def run_tool(page: Page, name: str) -> Answer:
    view = view_of(page.gateway, page.caller)
    row = _row_of(view, name)
    shown_name = names.copy_paste_name(view.tool_table.key(row), view.tool_table.names[row])
    call = Call(shown_name, _arguments(page, view, row), page.field("account") or None)
    outcome = as_answer(partial(run_call, Request(page.event, page.gateway, page.caller), call))
    if outcome.get("code") == "PENDING":
        return redirect(call_path(outcome["callId"]))
    form = {field: value for field, value in page.form.items() if field != "csrf"}
    try:
        tried_id = tried_calls.keep(page.gateway, page.caller, {"name": name, "form": form, "outcome": outcome})
    except Unavailable:  # the tool has run, so its answer must still be shown
        return _show(page, name, outcome)
    return redirect(address(_TOOL.format(name=name), ran=tried_id) + "#result")


@pages.post(f"{_TOOL}/examples", needs=Caller.must_be_manager, form_of=show_tool)
def save_examples(page: Page, name: str) -> Answer:
    view = view_of(page.gateway, page.caller)
    row = _row_of(view, name)
    key, tool_name = view.tool_table.key(row), view.tool_table.names[row]
    lines = [" ".join(line.split()) for line in page.lines("examples")]
    if (made := Edits.of(page, "examples", {"examples": lines})).changed:
        made.check({"examples": examples.list_examples(page.gateway, page.caller, key)[0].get(tool_name, ())})
        body = parse(ExamplesBody, {"examples": {tool_name: lines}})
        examples.put_examples(page.gateway, page.caller, key, body.examples)
    return redirect(address(tool_path(key, tool_name), done="saved"))


def _show(page: Page, name: str, outcome: JsonObject | None) -> Answer:
    view = view_of(page.gateway, page.caller)
    if key := _signed_out_of(view, name):
        return redirect(address(connector_path(key), done="signed-out"))
    row = _row_of(view, name)
    tool, owner = tool_at(page.gateway, view, row), view.owner_of(row)
    key = owner.connector.key
    written, generated = examples.list_examples(page.gateway, page.caller, key) if page.caller.is_admin else ({}, {})
    return page.render(
        "tool.html",
        tool=tool,
        owner=owner,
        name=names.copy_paste_name(key, tool.name),
        is_read_only=owner.policy.is_read_only(row),
        fields=schema_forms.of_tool(tool.input_schema),
        written=written.get(tool.name, ()),
        seen=edits.seen({"examples": written.get(tool.name, ())}),
        generated=generated.get(tool.name, ()),
        outcome=outcome,
    )


def _signed_out_of(view: View, name: str) -> str | None:
    """The connector, if its tools have left the view because its accounts have lost their sign-in."""
    owners = view.named_by(name) if view.find(name) is None else ()
    return next((each.connector.key for each in owners if each.accounts and not each.active_accounts), None)


def _row_of(view: View, name: str) -> int:
    if (row := view.find(name)) is None:
        raise NotFound("You have no such tool. It may be switched off, or its account may have been removed.")
    return row


def _arguments(page: Page, view: View, row: int) -> JsonObject:
    """They are checked here too, so that a fault can be told beside its field."""
    schema, fields = tool_at(page.gateway, view, row).input_schema, []
    if page.field("arguments"):
        arguments = json_object(page.field("arguments"), "The Arguments field")
    elif page.field("version") != view.tool_table.versions[row]:  # fields are numbered, so they may be others now
        raise edits.Outdated("The tool has changed since you opened this page, so it was not run. Look again.")
    else:
        arguments = values_in(fields := schema_forms.of_tool(schema), page.form)
    if view.owner_of(row).connector.check_arguments and (fault := mend_and_check(schema, arguments)[1]):
        raise refusal_of(fault, fields)
    return arguments
