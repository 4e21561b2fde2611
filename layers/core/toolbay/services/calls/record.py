"""The last stage of a call, however it ended: its entry in the activity log."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from toolbay.domain import limits
from toolbay.domain.accounts import Account
from toolbay.domain.calls import Call
from toolbay.domain.errors import CallError, Unavailable
from toolbay.domain.keys import Caller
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
    tool_name: str  # its server's name for it; without a connector, the name as the caller wrote it
    connection_key: str | None = None
    began: float = field(default_factory=time.monotonic)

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
            "tool.call",
            self.connection_key,
            subject=self.tool_name[: limits.TOOL_NAME_CHARACTERS],
            account_id=account.id if account else None,
            outcome=outcome,
            duration_ms=round(1000 * (time.monotonic() - self.began)) if account else None,
        )
        if account:
            writes += last_used.note_use(self.gateway, Layout(self.caller.project_id), account)
        try:
            self.gateway.backend.table.append([*writes, *also])
        except Unavailable:  # the tool may have run, so its answer must still reach the caller
            logger.error("A call could not be written to the activity log.")
