"""What each kind of connector must be able to do. `upstreams.py` says which driver a kind has."""

from dataclasses import dataclass
from typing import NoReturn, Protocol

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.questions import Exchange
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject, Tool
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.targets import Dialogue, Listing, Target


class Driver(Protocol):
    """Every method blocks, and any thread may call it. Every failure of a server is an `UpstreamError`."""

    def list_tools(self, target: Target, timeout: float | None) -> Listing:
        """A `timeout` is in seconds, and covers all that a method does. None leaves it to the driver."""

    def call_tool(
        self,
        target: Target,
        tool: Tool,
        arguments: JsonObject,
        timeout: float,
        cancellation: Cancellation | None,
        dialogue: Dialogue,
    ) -> ToolResult | Exchange:
        """When it is cancelled or times out, it returns at once, and the server is told to stop.

        An `Exchange` has questions, whose answers the server wants in another request.
        """

    def disconnect(self, identity: str) -> None:
        """End an account's connection or process once its calls have finished. A process waits only a few seconds."""


@dataclass(frozen=True, slots=True)
class NoServer:
    """The driver of a kind whose tools this gateway cannot reach."""

    reason: str

    def list_tools(self, target: Target, timeout: float | None) -> NoReturn:
        raise UpstreamError(self.reason)

    def call_tool(
        self,
        target: Target,
        tool: Tool,
        arguments: JsonObject,
        timeout: float,
        cancellation: Cancellation | None,
        dialogue: Dialogue,
    ) -> NoReturn:
        raise UpstreamError(self.reason)

    def disconnect(self, identity: str) -> None:
        """There is no connection."""
