"""The last stage of a call, however it ended: its entry in the activity log."""

import logging
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from toolbay.domain import limits, names
from toolbay.domain.accounts import Account
from toolbay.domain.activity import CALL
from toolbay.domain.calls import Call
from toolbay.domain.errors import CallError, Unavailable
from toolbay.domain.keys import Caller
from toolbay.domain.traces import Trace
from toolbay.services import activity
from toolbay.services.connectors import last_used
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Put

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CallLog:
    gateway: Gateway
    caller: Caller
    connection_key: str | None
    tool_name: str  # its server's name for it; without a connector, the name as the caller wrote it
    trace: Trace | None
    began: float = field(default_factory=time.monotonic)

    @classmethod
    def before_lookup(cls, gateway: Gateway, caller: Caller, call: Call) -> Self:
        """It names the connector and the tool that the caller seems to mean, in case there are none."""
        key = names.key_part(call.name)
        if (tool_name := call.name[len(key) + 1 :]) and re.fullmatch(names.KEY_PATTERN, key):
            return cls(gateway, caller, key, tool_name, call.trace)
        return cls(gateway, caller, None, call.name, call.trace)

    @contextmanager
    def recording_failure(self, call: Call, account: Account | None) -> Iterator[None]:
        try:
            yield
        except CallError as error:
            self.record("CANCELLED" if call.is_cancelled else error.code, account)
            raise
        except BaseException as error:
            self.record(error.code if isinstance(error, Unavailable) else "INTERNAL", account)
            raise

    def record(self, outcome: str, account: Account | None = None, also: Sequence[Put] = ()) -> None:
        """There is no account for a call that was refused before one was chosen."""
        writes = activity.entry(
            self.caller,
            CALL,
            self.connection_key,
            subject=self.tool_name[: limits.TOOL_NAME_CHARACTERS],
            account=account,
            trace=self.trace,
            outcome=outcome,
            duration_ms=round(1000 * (time.monotonic() - self.began)) if account else None,
        )
        if account:
            writes += last_used.note_use(self.gateway, Layout(self.caller.project_id), account)
        try:
            self.gateway.backend.table.append([*writes, *also])
        except Unavailable:  # the tool may have run, so its answer must still reach the caller
            logger.error("A call could not be written to the activity log.")
