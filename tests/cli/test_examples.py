"""The demo of `make run`, and the examples and manual pages that are written against it."""

import doctest
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import anyio
import httpx2
import pytest

from tests.parts.answers import cut_to
from tests.parts.clients import mcp_client
from tests.parts.manual import ROOT, blocks_of, run_commands
from tests.parts.programs import TOOLS
from tests.parts.serve import clean_environment

RUN = sys.executable, ROOT / "examples/demo/run.py"


@dataclass(frozen=True)
class Demo:
    data: Path
    printed: str

    @property
    def url(self):
        return re.search(r"running at (\S+)", self.printed)[1]

    @property
    def environment(self):
        return {"TOOLBAY_URL": self.url, "TOOLBAY_API_KEY": re.search(r"TOOLBAY_API_KEY=(\w+)", self.printed)[1]}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    data, printed = tmp_path_factory.mktemp("a demo"), ""
    command = [*RUN, "--port", "0", "--data", data]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, env=clean_environment(), process_group=0, **pipes) as process:
        try:
            while "Ctrl-C" not in printed:
                line = process.stdout.readline()
                assert line, printed
                printed += line
            yield (running := Demo(data, printed))
        finally:
            os.killpg(process.pid, signal.SIGINT)  # as Ctrl-C does
        assert "Traceback" not in process.stdout.read()
    assert process.returncode == 0
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(running.url)


def as_curl_would(command, demo):
    filled = command.replace("$TOOLBAY_API_KEY", demo.environment["TOOLBAY_API_KEY"]).replace("\\\n", "")
    _, url, *options = shlex.split(filled.replace("http://127.0.0.1:8740", demo.url))
    headers = [value.split(": ") for option, value in pairwise(options) if option == "-H"]
    return httpx2.post(url, headers=headers, content=options[-1]).json()["result"]["content"][0]["text"]


def test_the_readmes_first_call_goes_through_the_agent_endpoint(demo):
    (command,) = [text for *_, text in blocks_of("README.md") if "/mcp/agent" in text]
    assert json.loads(as_curl_would(command, demo))["text"] == "The train leaves on Thursday at 08:10."


def test_what_the_demo_prints_works_when_pasted(demo, toolbay):
    pasted = re.findall(r"^  (\S.*)", demo.printed.partition("Paste")[2], re.MULTILINE)
    search, call = map(shlex.split, pasted[2:])
    assert as_curl_would(pasted[1], demo).startswith("notes/search_notes")
    assert "chat/post_message" in subprocess.check_output(search, text=True, env=clean_environment())
    assert re.findall(r"Account '(\w+)'", toolbay(*call[1:]).out) == ["work", "home"]
    assert "Continue as admin" in httpx2.get(re.search(r"Dashboard +(\S+)", demo.printed)[1]).text


def test_the_demos_config_starts_an_mcp_server_even_beside_a_clone(demo, tmp_path, monkeypatch):
    (tmp_path / "toolbay").mkdir()
    monkeypatch.chdir(tmp_path)
    config, _ = json.JSONDecoder().raw_decode(demo.printed, demo.printed.index('{"mcpServers"'))
    server = config["mcpServers"]["toolbay"]
    arguments = {"name": "notes/list_notes", "account": "home"}
    request = {"id": 1, "method": "tools/call", "params": {"name": "toolbay_read", "arguments": arguments}}
    line = json.dumps({"jsonrpc": "2.0", **request}).encode() + b"\n"
    answer = subprocess.check_output([server["command"], *server["args"]], input=line, env={"TOOLBAY_SEMANTIC": "off"})
    assert json.loads(answer)["result"]["structuredContent"] == {"result": ["Groceries", "Trip plan"]}


def test_the_agent_loop_does_the_tasks_of_its_docstring(demo):
    script = ROOT / "examples/agent_loop.py"
    tasks = shlex.split(re.search(r"agent_loop\.py (.*)", script.read_text())[1])
    said = subprocess.check_output([sys.executable, script, *tasks], text=True, env=demo.environment).splitlines()
    assert ("Release plan" in said[0], "Invoices are next" in said[1]) == (True, True)


@pytest.mark.parametrize("page", ["command-line.md", "importing.md", "config-as-code.md"])
def test_a_pages_commands_print_what_it_shows(demo, toolbay, file, page):
    run_commands(f"docs/{page}", toolbay, file, TOOLBAY_DATA=str(demo.data))


def test_the_python_pages_examples_give_what_it_shows(demo, toolbay, monkeypatch):
    for name, value in demo.environment.items():
        monkeypatch.setenv(name, value)
    text = "\n".join(text for _, _, text in blocks_of("docs/python.md"))
    failed, attempted = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0))
    assert (failed, attempted > 0) == (0, True)


def test_the_rest_pages_requests_get_what_it_shows(demo):
    examples = [(text, shown) for (kind, _, text), (*_, shown) in pairwise(blocks_of("docs/rest.md")) if kind == "http"]
    assert examples
    headers = {"Authorization": f"Bearer {demo.environment['TOOLBAY_API_KEY']}"}
    for request, shown in examples:
        method, target, *body = request.split(maxsplit=2)
        answer = httpx2.request(method, demo.url + target, content="".join(body), headers=headers).json()
        assert cut_to(answer, json.loads(shown)) == json.loads(shown), request


@pytest.mark.parametrize(("path", "language"), [("/mcp/agent", "text"), ("/mcp/search", "json")])
def test_the_mcp_pages_calls_get_what_it_shows(demo, path, language):
    async def call_each():
        async with mcp_client(demo.url + path, demo.environment["TOOLBAY_API_KEY"]) as client:
            return [await client.call_tool(name, json.loads(text)) for name, text, _ in examples]

    pairs = pairwise(blocks_of("docs/mcp.md"))
    examples = [(name, text, shown) for (_, name, text), (kind, _, shown) in pairs if name and kind == language]
    assert examples
    for answer, (*_, shown) in zip(anyio.run(call_each), examples, strict=True):
        if language == "json":
            assert cut_to(answer.structured_content, json.loads(shown)) == json.loads(shown)
        else:
            flags, text = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE, answer.content[0].text
            assert doctest.OutputChecker().check_output(shown, text, flags), text


@pytest.mark.interop
def test_the_readmes_commands_lead_from_a_clients_config_to_a_call(toolbay, file):
    config = file({"mcpServers": {"time": {"command": f"{TOOLS}/servers/bin/mcp-server-time"}}})
    lines = [line for *_, text in blocks_of("README.md") for line in text.splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if re.match("toolbay (?!serve)", line)]
    imported, found, called = (toolbay(*(config if "~" in word else word for word in each)) for each in commands)
    assert "ready" in imported.rows["time"]
    assert list(found.rows)[1] == "time/get_current_time"
    assert "+09:00" in called.out
