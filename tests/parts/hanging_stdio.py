"""An MCP server on stdio that never answers the method named by its second argument.

It appends each message that it gets, with its own `pid`, to the file named by its first.
"""

import json
import os
import sys
from pathlib import Path

RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [{"name": "wait", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": []},
}

if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        with Path(sys.argv[1]).open("a") as log:
            print(json.dumps(message | {"pid": os.getpid()}), file=log)
        if "id" in message and message["method"] != sys.argv[2]:
            result = RESULTS.get(message["method"], {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
