"""Telling a program or a model that a call has not ended: what it waits for, where, and what to do."""

from toolbay.domain.errors import CallError
from toolbay.domain.excerpts import literal
from toolbay.domain.results import ToolResult, text_block
from toolbay.domain.stored_calls import StoredCall
from toolbay.domain.tools import JsonObject
from toolbay.services.waiting import follow
from toolbay.web.requests import Request

CALL_ID = "toolbay/callId"

_QUESTION_CHARACTERS = 500


class Pending(CallError):
    def __init__(self, request: Request, call: StoredCall) -> None:
        self.call, self.url = call, request.site.call(call.id)
        self.questions = follow.open_questions(request.gateway, request.caller, call)
        self.progress = call.progress if call.maker.user == request.caller.user else None
        super().__init__("PENDING", self._awaited())

    @property
    def reference(self) -> JsonObject:
        return {"callId": self.call.id, "status": self.call.status, "url": self.url}

    @property
    def for_a_model(self) -> str:
        first = "Call" if self.call.status == "running" else "Give the user that link. Then call"
        how = f'toolbay_result with "id": "{self.call.id}" to wait for the result'
        return f"{self} {first} {how}. Do not make the call again."

    def as_rest(self) -> JsonObject:
        fields = {"ok": False, "code": self.code, "message": str(self), **self.reference}
        fields |= {"progress": self.progress} if self.progress else {}
        if question := next(iter(self.questions.values()), None):
            fields["question"] = {"id": str(self.call.round), **question}
        return fields

    def as_result(self, *, is_error: bool) -> ToolResult:
        return ToolResult([text_block(f"{self.code}: {self.for_a_model}")], None, is_error, {CALL_ID: self.call.id})

    def _awaited(self) -> str:
        call, approval = self.call, self.call.approval
        if call.status == "running":
            return f"{call.name} is still running." + (
                f" Its server says {literal(self.progress, 400)}." if self.progress else ""
            )
        if call.status == "needs_input":
            asked = " ".join(literal(each["message"], _QUESTION_CHARACTERS) for each in self.questions.values())
            return f"The server of {call.name} has a question for the user. {asked} They answer it at {self.url}"
        assert approval
        who = (
            "The user must confirm it"
            if approval.effect == "confirm"
            else f"Another person, {approval.deciders}, must approve it"
        )
        reason = f" {approval.reason}" if approval.reason else ""
        return f"{call.name} has not run yet.{reason} {who} at {self.url}"
