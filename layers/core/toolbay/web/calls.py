"""Calling a tool over REST."""

from typing import Any, Literal, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from toolbay.domain import names
from toolbay.domain.accounts import EVERY_ACCOUNT
from toolbay.domain.errors import CallCode, CallError
from toolbay.domain.results import as_outcome
from toolbay.services.calls.run import Call, call_tool
from toolbay.web.observability import measure
from toolbay.web.requests import Request
from toolbay.web.wire import Body


class CallBody(Body):
    connection_key: str = Field(pattern=names.KEY_PATTERN)
    tool_name: str = Field(min_length=1, max_length=1000)
    arguments: dict[str, Any] | None = None
    account: str | None = Field(
        None, max_length=1000, description='An account\'s id or label. "*" runs a read-only tool on all of them.'
    )


class _Ended(TypedDict, total=False):
    accountLabel: str
    structuredContent: Any
    resultUrl: str


class Succeeded(_Ended):
    ok: Literal[True]
    account: str
    content: list[dict[str, Any]]


class Failed(_Ended):
    ok: Literal[False]
    code: CallCode
    message: str
    account: NotRequired[str]
    content: NotRequired[list[dict[str, Any]]]


def answer_call(request: Request, body: CallBody) -> Succeeded | Failed:
    call = Call(names.copy_paste_name(body.connection_key, body.tool_name), body.arguments or {}, body.account)
    try:
        answer = call_tool(request.gateway, request.caller, request.site, call)
    except CallError as error:
        fields = as_outcome(error)
    else:
        account = answer.account
        fields = as_outcome(answer.result)
        fields |= {"account": account.id, "accountLabel": account.label} if account else {"account": EVERY_ACCOUNT}
        fields |= {"resultUrl": answer.result_url} if answer.result_url else {}
    if not fields["ok"]:
        measure(request.gateway, "FailedToolCalls")
    return cast("Succeeded | Failed", fields)
