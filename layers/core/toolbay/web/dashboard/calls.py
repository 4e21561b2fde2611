"""The inbox, and the page of a call that waits."""

from toolbay.domain.errors import BadRequest
from toolbay.domain.invisible import visible_json
from toolbay.domain.schemas.validation import find_fault
from toolbay.services.calls.large_results import fit_response
from toolbay.services.waiting import audience, follow, responses
from toolbay.web.calls import as_answer
from toolbay.web.dashboard import schema_forms
from toolbay.web.dashboard.page import Answer, Page, redirect
from toolbay.web.dashboard.paths import call_path
from toolbay.web.dashboard.routing import Pages
from toolbay.web.dashboard.schema_values import refusal_of, values_in
from toolbay.web.wire import Flag, Paging, Query, parse

pages = Pages()

_INBOX = "/dashboard/calls"
_CALL = f"{_INBOX}/{{callId}}"
_MOST_SHOWN = 700_000  # characters of arguments: escaped at their worst, they fit Lambda's answer


class DecisionForm(Query):
    approve: Flag


@pages.get(_INBOX)
def show_inbox(page: Page) -> Answer:
    found = audience.list_calls(page.gateway, page.caller, parse(Paging, page.query()).cursor, 100)
    calls = sorted(found.values, key=lambda call: call.id)
    needing_action = [call for call in calls if audience.waits_for(page.caller, call)]
    return page.render(
        "inbox.html",
        needing_action=needing_action,
        others=[call for call in calls if call not in needing_action],
        cursor=found.cursor,
    )


@pages.get(_CALL)
def show_call(page: Page, call_id: str) -> Answer:
    gateway, caller = page.gateway, page.caller
    call = audience.find_call(gateway, caller, call_id)
    is_own, outcome = call.maker.user == caller.user, None
    if is_own and call.has_ended:
        outcome = as_answer(lambda: fit_response(gateway, caller, page.site, follow.answer_of(gateway, caller, call)))
    question = next(iter(follow.open_questions(gateway, caller, call).values()), None)
    arguments = None if call.has_ended else visible_json(follow.arguments_of(gateway, caller, call))
    return page.render(
        "call.html",
        call=call,
        is_own=is_own,
        needs_them=audience.waits_for(caller, call),
        arguments=arguments,
        is_too_long=len(arguments or "") > _MOST_SHOWN,
        question=question,
        fields=schema_forms.of_question(question) if question else [],
        outcome=outcome,
    )


@pages.post(f"{_CALL}/decision", needs=responses.must_be_deciding_key, form_of=show_call)
def decide_call(page: Page, call_id: str) -> Answer:
    responses.decide(page.gateway, page.caller, call_id, approve=page.parse(DecisionForm).approve)
    return redirect(call_path(call_id))


@pages.post(f"{_CALL}/answer", form_of=show_call)
def answer_question(page: Page, call_id: str) -> Answer:
    call = audience.find_call(page.gateway, page.caller, call_id)
    questions = follow.open_questions(page.gateway, page.caller, call)
    if (action := page.field("action")) not in ("accept", "decline"):
        raise BadRequest("Press either Send or Decline.")
    content = {}
    if action == "accept" and questions and page.field("question") == str(call.round):  # else it is refused below
        question = next(iter(questions.values()))
        content = values_in(fields := schema_forms.of_question(question), page.form)
        if fault := find_fault(question["requestedSchema"], content):
            raise refusal_of(fault, fields)
    responses.answer(page.gateway, page.caller, call_id, {"action": action, "content": content}, page.field("question"))
    return redirect(call_path(call_id))


@pages.post(f"{_CALL}/cancel", form_of=show_call)
def cancel_call(page: Page, call_id: str) -> Answer:
    responses.cancel(page.gateway, page.caller, call_id)
    return redirect(call_path(call_id))
