"""Runs a stdio MCP server in a Lambda function, which takes one JSON-RPC message in each invocation.

To wrap another server, change COMMAND and requirements.txt.
"""

import json
import os
import subprocess
import sys
from itertools import count
from pathlib import Path
from typing import Any

COMMAND = [sys.executable, "-m", "mcp_server_time", "--local-timezone", "UTC"]

Message = dict[str, Any]


class Server:
    """The process lasts as long as Lambda keeps its instance, which has one invocation at a time."""

    def __init__(self) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])
        self.process = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self._ids = count(1)
        client = {"name": "lambda", "version": "1"}
        self.greeting = self.ask(
            "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        )
        self._send({"method": "notifications/initialized"})

    def ask(self, method: str, params: Message) -> Message:
        self._send({"id": (own_id := next(self._ids)), "method": method, "params": params})
        for line in self.process.stdout or ():
            message: Message = json.loads(line) if line.startswith(b"{") else {}
            if "method" in message and "id" in message:
                self._send({"id": message["id"], **_no_such_method()})
            elif message.get("id") == own_id:
                return message
        raise RuntimeError("The server has exited. Its output is in the function's log.")

    def _send(self, message: Message) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()


_server: Server | None = None


def handler(event: Message, context: object) -> Message:
    """The next invocation may reach another instance, so each instance has its own handshake with its process."""
    global _server
    if "id" not in event:
        return {}
    if event["method"] == "server/discover":
        return {"jsonrpc": "2.0", "id": event["id"], **_no_such_method()}
    if _server is None or _server.process.poll() is not None:
        _server = Server()
    answer = (
        _server.greeting if event["method"] == "initialize" else _server.ask(event["method"], event.get("params", {}))
    )
    return answer | {"id": event["id"]}


def _no_such_method() -> Message:
    return {"error": {"code": -32601, "message": "Method not found"}}
