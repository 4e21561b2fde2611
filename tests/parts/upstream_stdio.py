"""An MCP server on stdio that misbehaves to order. It starts in milliseconds, as it imports no SDK.

Every tool answers with the process's id, folder, arguments and environment, unless its name says otherwise.
With the argument `stubborn`, it outlives its input and ignores SIGTERM. With `verbose` it logs every request, and
with `broken` it fails at its start.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path


def run_tool(name):
    if name == "crash":
        sys.exit(f"Traceback: the key {os.environ.get('API_KEY')} was refused")
    if name == "freeze":
        time.sleep(60)
    while name == "flood":
        sys.stdout.write("x" * 2**20)
    seen = {"pid": os.getpid(), "folder": str(Path.cwd()), "arguments": sys.argv[1:], "environment": dict(os.environ)}
    return {"content": [], "structuredContent": seen}


def answer(method, params):
    if method == "initialize":
        server = {"name": "stdio", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server}
    if method == "tools/list":
        names = ["whoami", "crash"] if "verbose" in sys.argv else ["whoami"]
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
    return run_tool(params["name"]) if method == "tools/call" else {}


if __name__ == "__main__":
    if "stubborn" in sys.argv:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "broken" in sys.argv:
        sys.exit("Replaying a request: confidential")
    print("Server listening on stdio", flush=True)
    for message in map(json.loads, sys.stdin):
        if "verbose" in sys.argv:
            print(message, file=sys.stderr, flush=True)
        if "id" in message and message.get("params", {}).get("name") != "ignore":
            result = answer(message["method"], message.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
    if "stubborn" in sys.argv:
        time.sleep(60)
