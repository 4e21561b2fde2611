"""Starts a gateway with the example server, two accounts on it and a sample catalog. Ctrl-C stops it all.

python examples/demo/run.py [--port 8740] [--data .demo]
"""

import argparse
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from toolbay.client import Client
from toolbay.domain.errors import NotFound

HERE = Path(__file__).parent
TOOLBAY = Path(sys.executable).with_name("toolbay")
TOKENS = {"work": "demo-token-work", "home": "demo-token-home"}  # the two that server.py accepts


def main() -> None:
    parser = argparse.ArgumentParser(description="Starts a gateway with a small demo.")
    parser.add_argument("--port", type=int, default=8740)
    parser.add_argument("--data", type=Path, default=HERE.parents[1] / ".demo")
    options = parser.parse_args()
    data, notes_port = options.data.absolute(), free_port()
    os.environ.setdefault("POWERTOOLS_LOG_LEVEL", "WARNING")
    os.environ.pop("TOOLBAY_API_KEY", None)  # it would be another gateway's
    os.environ.pop("TOOLBAY_PROJECT_ID", None)

    with (
        running(sys.executable, HERE / "server.py", "--port", notes_port) as notes,
        running(TOOLBAY, "serve", "--data", data, "--port", options.port) as gateway,
    ):
        greeting = gateway.stdout.read1().decode()
        if not greeting:
            sys.exit(gateway.wait())
        url = re.search(r"http\S+", greeting)[0]
        api_key = json.loads((data / "credentials.json").read_text())["apiKey"]
        subprocess.run([TOOLBAY, "import", HERE / "catalog.json", "--data", data], check=True, stdout=subprocess.PIPE)
        wait_until(lambda: notes.poll() is not None or is_listening(notes_port))
        with Client(url, api_key) as client:
            connect_notes(client, f"http://127.0.0.1:{notes_port}/mcp")
        print(f"\n{greeting}{things_to_try(url, api_key, data)}", flush=True)
        sys.exit(gateway.wait())


def connect_notes(client: Client, url: str) -> None:
    with suppress(NotFound):
        client.delete_connector("notes")  # of an earlier run, on another port
    client.put_connector("notes", url=url, auth="headers", displayName="Notes", category="productivity")
    for label, token in TOKENS.items():
        client.add_account("notes", label, {"Authorization": f"Bearer {token}"})
    wait_until(lambda: all(each["sync"]["at"] for each in client.accounts("notes")))
    wait_until(lambda: not client.project()["indexing"])


def things_to_try(url: str, api_key: str, data: Path) -> str:
    toolbay, folder = shlex.quote(str(TOOLBAY)), shlex.quote(str(data))
    finding = {"name": "toolbay_find", "arguments": {"queries": ["find a note"], "limit": 2}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": finding})
    return f"""Paste these into another terminal:

  export TOOLBAY_API_KEY={api_key}
  curl {url}/mcp/agent -H "Authorization: Bearer $TOOLBAY_API_KEY" -H 'Content-Type: application/json' -d '{request}'
  {toolbay} search post a message --data {folder}
  {toolbay} call notes/search_notes query=Thursday --account '*' --data {folder}

Ctrl-C stops the demo."""


@contextmanager
def running(*command: object):
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(is_done) -> None:
    deadline = time.monotonic() + 60
    while not is_done():
        if time.monotonic() > deadline:
            sys.exit("The demo did not start within a minute.")
        time.sleep(0.05)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        main()
