"""The protocol's reference server behind `toolbay serve`: a link is read, a prompt fetched and a question answered."""

import base64
import gzip
import json
import subprocess
from pathlib import Path

import anyio
import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters

from tests.parts.clients import mcp_client
from tests.parts.programs import EVERYTHING, TOOLS, free_port, serving
from tests.parts.serve import TOOLBAY, Serve, clean_environment

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module", params=["http", "stdio"])
def served(tmp_path_factory, request):
    home = tmp_path_factory.mktemp("home")
    with serving(free_port(), *EVERYTHING, "streamableHttp") as everything, Serve(home / "data") as served:
        command, *arguments = map(str, EVERYTHING)
        server = {"url": f"{everything}/mcp"} if request.param == "http" else {"command": command, "args": arguments}
        (config := home / "config.json").write_text(json.dumps({"mcpServers": {"everything": server}}))
        flags = "--resources", "--prompts", "--questions", "--data", served.data
        subprocess.run([*TOOLBAY, "import", config, *flags], env=clean_environment(), check=True)
        yield served


def check(blob, prompt, answered):
    assert gzip.decompress(base64.b64decode(blob)) == b"Hello"
    assert "Oslo" in prompt
    assert "Name: Ada" in "".join(answered)


async def give_name(_, params):
    assert params.requested_schema["required"] == ["name"]
    return types.ElicitResult(action="accept", content={"name": "Ada"})


async def work(client):
    """The link is to a resource of that session alone, which no list and no template has."""
    arguments = {"name": f"{id(client)}.gz", "data": "data:,Hello"}
    (link,) = (await client.call_tool("everything_gzip-file-as-resource", arguments)).content
    (read,) = (await client.read_resource(link.uri)).contents
    prompt = await client.get_prompt("everything_args-prompt", {"city": "Oslo"})
    reference = types.PromptReference(name="everything_completable-prompt")
    assert (await client.complete(reference, {"name": "department", "value": "En"})).completion.values == [
        "Engineering"
    ]
    answered = await client.call_tool("everything_trigger-elicitation-request", {})
    check(read.blob, prompt.messages[0].content.text, [each.text for each in answered.content])


def test_a_current_client_is_asked_in_its_own_window(served):
    async def run():
        async with mcp_client(f"{served.url}/mcp", served.api_key, elicitation_callback=give_name) as client:
            await work(client)

    anyio.run(run)


def test_so_is_an_older_one_over_stdio(served):
    command, *arguments = [*TOOLBAY, "stdio"]
    relay = StdioServerParameters(command=command, args=arguments, env=clean_environment(**served.environment))

    async def run():
        async with Client(relay, mode="legacy", elicitation_callback=give_name) as client:
            await work(client)

    anyio.run(run)


def test_an_early_sdk_picks_up_the_result_of_a_question_that_was_answered_elsewhere(served):
    command = TOOLS / "old-sdk/bin/python", Path(__file__).with_name("everything_client.py"), served.url, served.api_key
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    check(*json.loads(done.stdout))
