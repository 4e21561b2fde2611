"""What Toolbay asks of a language model."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from toolbay.domain.errors import ToolbayError

ANSWER_SECONDS = 60
ANSWER_TOKENS = 1000  # three examples take 60, but a reasoning model's thoughts count too


class Turn(NamedTuple):
    role: Literal["user", "assistant"]
    text: str


class Chat(Protocol):
    def answer(self, instructions: str, turns: Sequence[Turn]) -> str:
        """Return the next turn's text, or raise `ChatError`. It does not retry, so that its caller counts the cost."""

    def close(self) -> None: ...


class ChatError(ToolbayError):
    """Admins read its message. So it never quotes the model's server, which may repeat a key or a private tool."""


class Throttled(ChatError):
    def __init__(self, seconds: float | None = None) -> None:
        super().__init__("The model is throttling requests. If this lasts, raise its quota.")
        self.seconds = seconds  # how long it asked us to wait


class Unusable(ChatError):
    """The request was refused, or the answer makes no sense. The cause may lie in this one tool's text."""
