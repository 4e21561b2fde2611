"""The official conformance suite, through the gateway. conformance.toml says which scenarios do not apply, and why."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from starlette.requests import Request

from tests.parts.programs import NODE_MODULES, free_port, serving

pytestmark = pytest.mark.interop

HERE = Path(__file__).parent
PREFIX = b"fixture_"
FIXTURE_TOOL = rb"(?=test_|json_schema_)"


def shim(gateway, key):
    """The suite sends no key, and knows tools and prompts by their bare names. Nothing else is touched.

    It stands inside the gateway's own HTTP server, so no other parser tidies a request on its way.
    """

    async def application(scope, receive, send):
        body = re.sub(rb'(?<="name":")' + FIXTURE_TOOL, PREFIX, await Request(scope, receive).body())
        headers = [
            (name, re.sub(b"^" + FIXTURE_TOOL, PREFIX, value) if name == b"mcp-name" else value)
            for name, value in scope["headers"]
        ]

        async def prefixed():
            return {"type": "http.request", "body": body}

        async def send_bare(message):
            if "body" in message:  # padded, so that the gateway's Content-Length holds
                message["body"] = message["body"].replace(b'"name":"' + PREFIX, b" " * len(PREFIX) + b'"name":"')
            await send(message)

        headers.append((b"authorization", f"Bearer {key}".encode()))
        await gateway(scope | {"headers": headers}, prefixed, send_bare)

    return application


@pytest.fixture(scope="module")
def fixture_server():
    with serving(free_port(), sys.executable, "-W", "ignore", HERE / "conformance_server.py") as origin:
        yield SimpleNamespace(url=f"{origin}/mcp")


def excused(revision):
    groups = tomllib.loads((HERE / "conformance.toml").read_text())["inapplicable"]
    return [name for group in groups for name in group.get("both", []) + group.get(revision, [])]


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_every_scenario_passes_except_those_in_the_baseline(
    bay, admin, fixture_server, call_threads, revision, tmp_path
):
    admin.add_server("fixture", fixture_server, protocol=revision, resources=True, prompts=True, questions=True)
    baseline = tmp_path / "baseline.yml"
    baseline.write_text(json.dumps({"server": excused(revision)}))
    with bay.serving(wrap=lambda gateway: shim(gateway, admin.key)) as url:
        command = ["node", NODE_MODULES / ".bin/conformance", "server", "--url", f"{url}/mcp", "--suite", "all"]
        command += ["--spec-version", revision, "--expected-failures", baseline]
        suite = subprocess.run(command, capture_output=True, text=True)
    assert suite.returncode == 0, suite.stdout + suite.stderr

    # These scenarios would take the gateway's own "no such tool" for the tool's answer.
    calls = {(entry["subject"], entry["outcome"]) for entry in admin.get("/v1/activity", limit=100).ok()["activity"]}
    assert {("test_simple_text", "ok"), ("test_error_handling", "MCP_ERROR")} <= calls
