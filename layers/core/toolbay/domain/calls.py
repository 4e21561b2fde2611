"""A tool call: as it was asked for, and once its names are resolved."""

import time
from dataclasses import dataclass, field

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.errors import CallCode, CallError
from toolbay.domain.tools import JsonObject
from toolbay.domain.traces import Trace


@dataclass(frozen=True, slots=True)
class Call:
    name: str  # the copy-paste or MCP name
    arguments: JsonObject
    account: str | None = None  # an id, a label, or EVERY_ACCOUNT
    only_reads: bool = False
    account_is_an_argument: bool = False  # as when a tool is called by its own MCP name
    cancellation: Cancellation | None = None
    trace: Trace | None = None
    began: float = field(default_factory=time.monotonic)

    @property
    def is_cancelled(self) -> bool:
        return self.cancellation is not None and self.cancellation.is_cancelled


@dataclass(frozen=True, slots=True)
class PreparedCall:
    """One version of one tool, on one account. It is plain data, which can be stored and checked again later."""

    name: str  # as the caller wrote it, for messages
    connection_key: str
    account_id: str
    tool_name: str
    tool_version: str
    arguments: JsonObject
    only_reads: bool
    on_every_account: bool
    is_method: bool = False


class NotRun(CallError):
    """A refusal whose `cause` can also end the sentence for a call that was stopped halfway."""

    def __init__(self, code: CallCode, name: str, cause: str) -> None:
        super().__init__(code, f"{name} was not run: {cause}")
        self.cause = cause
