"""Runs one listing or call on the network's loop, and puts its failure into words."""

from collections.abc import Coroutine
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx2

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.exhaustion import causes, is_exhaustion, overloaded
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.mcp import failures
from toolbay.upstream.net.network import Network
from toolbay.upstream.redaction import Redactor

T = TypeVar("T")


@dataclass(slots=True)
class Attempt:
    """One listing or call. Once `call_was_sent`, its failure says that the tool may have run."""

    redactor: Redactor
    call_was_sent: bool = False

    def run(
        self, network: Network, work: Coroutine[Any, Any, T], timeout: float, cancellation: Cancellation | None = None
    ) -> T:
        try:
            return network.run(work, timeout, cancellation)
        except failures.KNOWN as error:
            is_cancelled = isinstance(error, CancelledError) and cancellation and cancellation.is_cancelled
            failure = self._explain(UpstreamError("The call was cancelled.") if is_cancelled else error)
        raise failure  # outside the handler, so that no traceback carries the first error's text

    def _explain(self, error: BaseException) -> Exception:
        never_connected = any(isinstance(cause, httpx2.ConnectError) for cause in causes(error))
        if is_exhaustion(error) and (never_connected or not self.call_was_sent):
            return overloaded()  # no fault of the server's, and safe to repeat
        return failures.explain(error, self.redactor, call_was_sent=self.call_was_sent)
