"""Lists and calls the tools of any connector, through the driver of its kind."""

from collections.abc import Callable, Collection

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.connectors import Connector, Convention, Kind
from toolbay.domain.questions import Exchange
from toolbay.domain.results import ToolResult
from toolbay.domain.tools import JsonObject, Tool
from toolbay.upstream.aws.roles import Roles
from toolbay.upstream.bulkhead import Bulkhead
from toolbay.upstream.credentials import Credentials
from toolbay.upstream.driver import Driver, NoServer
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.functions.drivers import AgentCoreDriver, FunctionDialer
from toolbay.upstream.mcp.dialer import RemoteDialer
from toolbay.upstream.mcp.drivers import RemoteDriver, StdioDriver
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.net.network import Network
from toolbay.upstream.openapi.driver import ApiDriver
from toolbay.upstream.targets import NO_DIALOGUE, Dialogue, Listing, Target

_NO_COMMANDS = NoServer("This gateway does not start commands. Only one on your own machine does.")


class Upstreams:
    def __init__(self, guard: Guard, *, long_running: bool, role_arns: Collection[str] = ()) -> None:
        """Only a process that keeps running between requests, unlike Lambda's, starts commands and holds streams."""
        self.network = Network(guard)
        self._bulkhead = Bulkhead()
        self._stdio = StdioDriver(self.network)
        credentials = Credentials(guard, Roles(role_arns))
        self._drivers: dict[Kind | Convention, Driver] = {
            "remote": RemoteDriver(self.network, RemoteDialer(credentials, listens=long_running)),
            "openapi": ApiDriver(self.network, credentials),
            "mcp": RemoteDriver(self.network, FunctionDialer(credentials)),
            "agentcore": AgentCoreDriver(self.network, credentials),
            "stdio": self._stdio if long_running else _NO_COMMANDS,
            "search_only": NoServer("A search-only connector has no server."),
        }

    def list_tools(self, target: Target, timeout: float | None = None) -> Listing:
        return self._driver_of(target.connector).list_tools(target, timeout)

    def call_tool(
        self,
        target: Target,
        tool: Tool,
        arguments: JsonObject,
        timeout: float,
        cancellation: Cancellation | None = None,
        dialogue: Dialogue = NO_DIALOGUE,
    ) -> ToolResult | Exchange:
        with self._bulkhead.admit(target.connector.generation):
            if cancellation and cancellation.is_cancelled:
                raise UpstreamError("The call was cancelled before it was sent.")
            driver = self._driver_of(target.connector)
            return driver.call_tool(target, tool, arguments, timeout, cancellation, dialogue)

    def end_outdated_processes(self, current_target: Callable[[str], Target | None]) -> None:
        """`current_target` gives an identity's target as it is stored now, or None if the account is gone."""
        self._stdio.end_outdated(current_target)

    def disconnect(self, identity: str) -> None:
        for driver in self._drivers.values():
            driver.disconnect(identity)

    def close(self) -> None:
        self.network.close()

    def _driver_of(self, connector: Connector) -> Driver:
        return self._drivers[connector.convention if connector.kind == "lambda" else connector.kind]
