"""A server's questions to the person behind a call, which MCP calls elicitation."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from toolbay.domain.errors import BadRequest
from toolbay.domain.tools import JsonObject


@dataclass(frozen=True, slots=True)
class Exchange:
    """One round. A question is `{message, requestedSchema}`, and its answer `{action, content?}`, under one key."""

    questions: dict[str, JsonObject]
    request_state: str | None = None  # the server's own, which goes back with the answers
    answers: dict[str, JsonObject] = field(default_factory=dict)

    @property
    def unanswered(self) -> dict[str, JsonObject]:
        return {key: question for key, question in self.questions.items() if key not in self.answers}

    def with_answers(self, answers: Mapping[str, JsonObject]) -> Self:
        """Those to no open question are left out."""
        return replace(self, answers=self.answers | {key: answers[key] for key in self.unanswered if key in answers})


def check_content(content: JsonObject) -> None:
    """MCP's forms are flat, and a server's SDK would refuse anything else."""
    for name, value in content.items():
        items = value if isinstance(value, list) and all(isinstance(each, str) for each in value) else [value]
        if not all(isinstance(each, str | int | float) for each in items):
            raise BadRequest(f"content.{name[:60]} must be a text, a number, true, false or a list of texts.")
    try:
        json.dumps(content, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        raise BadRequest("content holds a number or a character that JSON cannot carry.") from None
