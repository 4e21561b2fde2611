"""Calling a tool over REST."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from pydantic import Field

from toolbay.answers import Failed, Succeeded
from toolbay.domain import limits, names
from toolbay.domain.accounts import EVERY_ACCOUNT
from toolbay.domain.calls import Call
from toolbay.domain.cancellation import Cancellation
from toolbay.domain.errors import CallError
from toolbay.domain.results import as_outcome
from toolbay.domain.stored_calls import StoredCall
from toolbay.domain.tools import JsonObject
from toolbay.domain.traces import Trace
from toolbay.services import stored_calls
from toolbay.services.calls import large_results
from toolbay.services.calls.run import CallAnswer, Deferred, call_tool
from toolbay.services.waiting import audience, follow
from toolbay.web.observability import measure
from toolbay.web.pending import Pending
from toolbay.web.requests import Request
from toolbay.web.wire import Body


class CallBody(Body):
    connection_key: str = Field(pattern=names.KEY_PATTERN)
    tool_name: str = Field(min_length=1, max_length=1000)
    arguments: dict[str, Any] | None = None
    account: str | None = Field(
        None, max_length=1000, description='An account\'s id or label. "*" runs a read-only tool on all of them.'
    )


def run_call(request: Request, call: Call) -> CallAnswer:
    """Run a tool for REST, MCP or the dashboard, and cut a result that is too large for a response."""
    return large_results.fit_response(request.gateway, request.caller, request.site, run_uncut(request, call))


def run_uncut(request: Request, call: Call) -> CallAnswer:
    """Raises `Pending` for a call that has not ended when the request must."""
    gateway, caller = request.gateway, request.caller
    call = replace(call, cancellation=Cancellation.current(), trace=trace_of(request))
    if request.resumes:
        outcome: CallAnswer | Deferred = Deferred(audience.find_call(gateway, caller, request.resumes), is_repeat=True)
    else:
        outcome = call_tool(gateway, caller, request.site, call)
    if isinstance(outcome, CallAnswer):
        return outcome
    stored = follow.while_running(gateway, caller, outcome.call, call.began + limits.WAIT_SECONDS)
    if call.is_cancelled and not outcome.is_repeat:  # nobody has been told its id
        stored = stored_calls.update(gateway, caller.project_id, stored.id, stored_calls.cancelling)
    return pick_up(request, stored)


def trace_of(request: Request) -> Trace | None:
    """MCP's `_meta` comes first, as a header may only be that of a proxy on the way."""
    in_meta = Trace.parse(request.meta.get("traceparent"), request.meta.get("tracestate"))
    return in_meta or Trace.parse(request.header("traceparent"), request.header("tracestate"))


def pick_up(request: Request, call: StoredCall) -> CallAnswer:
    """The answer to the caller's own stored call."""
    if not call.has_ended:
        raise Pending(request, call)
    return follow.answer_of(request.gateway, request.caller, call)


def answer_call(request: Request, body: CallBody) -> Succeeded | Failed:
    name = names.copy_paste_name(body.connection_key, body.tool_name)
    fields = as_answer(partial(run_call, request, Call(name, body.arguments or {}, body.account)))
    if not fields["ok"] and fields["code"] != "PENDING":
        measure(request.gateway, "FailedToolCalls")
    return cast("Succeeded | Failed", fields)


def as_answer(run: Callable[[], CallAnswer]) -> JsonObject:
    try:
        answer = run()
    except Pending as pending:
        return pending.as_rest()
    except CallError as error:
        return as_outcome(error)
    account, fields = answer.account, as_outcome(answer.result)
    fields |= {"account": account.id, "accountLabel": account.label} if account else {"account": EVERY_ACCOUNT}
    return fields | ({"resultUrl": answer.result_url} if answer.result_url else {})
