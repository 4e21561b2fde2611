"""An `Upstream` whose tool `wait` never answers, and which notes when such a call is cancelled.

    with Hanging(revision="legacy") as server:
        ...
        server.waiting, server.cancelled    # how many calls of `wait` are running, and how many were cancelled

Its other tool, `find`, answers at once. Both are read-only.
"""

from dataclasses import dataclass, field

import anyio

from tests.parts.upstream import Upstream, tool


@dataclass
class Hanging(Upstream):
    tools: list = field(default_factory=lambda: [tool("wait", read_only=True), tool("find", read_only=True)])
    streaming: bool = True  # the SDK does not watch the connection of a call that it will answer with JSON
    waiting: int = 0
    cancelled: int = 0

    @property
    def connections(self):
        return len(self._server.server_state.connections)

    async def _answer(self, context, call_next):
        if context.method != "tools/call" or context.params["name"] != "wait":
            return await super()._answer(context, call_next)
        self.waiting += 1
        try:
            await anyio.sleep_forever()
        finally:
            self.waiting -= 1
            self.cancelled += 1
