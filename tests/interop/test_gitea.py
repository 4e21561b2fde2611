"""A real Gitea, added from its own Swagger 2.0 document, and the public example documents."""

import json
import os
import shutil
import subprocess
from base64 import b64decode, b64encode
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
import httpx2
import pytest
from jsonschema import Draft202012Validator

from tests.parts.clients import mcp_client
from tests.parts.gateway import CONNECTORS
from tests.parts.programs import NODE_MODULES, TOOLS, free_port, listening
from toolbay.domain.openapi.conversion import convert
from toolbay.domain.openapi.documents import parse_document

pytestmark = pytest.mark.interop

EXAMPLES = NODE_MODULES / "@readme/oas-examples"
REPO = {"owner": "ada", "repo": "notes"}
SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


@pytest.fixture(scope="module")
def gitea():
    """Its origin, and a token. It refuses to run as root, and another user may not be able to read the project."""
    with TemporaryDirectory() as name:
        home, port = Path(name), free_port()
        (home / "app.ini").write_text(SETTINGS.format(port=port))
        command = [shutil.copy(TOOLS / "gitea/bin/gitea", home), "--work-path", home, "--config", home / "app.ini"]
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", "nobody", home], check=True)
            command = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", *command]
        environment = {"PATH": os.environ["PATH"], "HOME": name, "USER": "nobody"}

        def run(words):
            return subprocess.check_output([*command, *words.split()], env=environment, cwd=home, text=True)

        run("migrate")
        run(
            "admin user create --username ada --password made-up-1 --email ada@example.com --must-change-password=false"
        )
        token = run("admin user generate-access-token --username ada --scopes all --raw").split()[-1]
        with listening([*command, "web"], port, environment, home / "web.log", cwd=home):
            yield f"http://127.0.0.1:{port}", token


class Agent:
    def __init__(self, client):
        self.client = client

    async def finds(self, request):
        return (await self.client.call_tool("toolbay_find", {"queries": [request]})).content[0].text

    async def run(self, how, name, **arguments):
        return await self.client.call_tool(how, {"name": f"git/{name}", "arguments": arguments})

    async def does(self, request, how, name, **arguments):
        assert f"git/{name}" in await self.finds(request)
        result = await self.run(how, name, **arguments)
        assert not result.is_error, result.content
        return result.structured_content


async def write_and_read(agent):
    repository = {"name": "notes", "auto_init": True}
    assert (await agent.does("create a repository", "toolbay_call", "createCurrentUserRepo", body=repository))[
        "status"
    ] == 201
    for title in "One", "Two", "Three":
        await agent.does("create an issue", "toolbay_call", "issueCreateIssue", **REPO, body={"title": title})
    picture = {"filename": "a.png", "base64": b64encode(b"\x89PNG\r\n\x1a\n\0").decode()}
    attached = await agent.does(
        "attach a file to an issue",
        "toolbay_call",
        "issueCreateIssueAttachment",
        **REPO,
        index=1,
        body={"attachment": picture},
    )
    assert (attached["body"]["name"], attached["body"]["size"]) == ("a.png", 9)
    pages = [
        await agent.does("list a repository's issues", "toolbay_read", "issueListIssues", **REPO, limit=2, page=page)
        for page in (1, 2)
    ]
    assert [len(page["body"]) for page in pages] == [2, 1]
    assert (pages[0]["headers"]["x-total-count"], 'rel="next"' in pages[0]["headers"]["link"]) == ("3", True)
    file = {**REPO, "filepath": "docs/deep/ü note.md"}
    await agent.does(
        "create a file in a repository", "toolbay_call", "repoCreateFile", **file, body={"content": "SGVsbG8="}
    )
    assert (await agent.does("get a file from a repository", "toolbay_read", "repoGetRawFile", **file))[
        "body"
    ] == "Hello"
    assert (
        b64decode((await agent.run("toolbay_read", "repoGetContents", **file)).structured_content["body"]["content"])
        == b"Hello"
    )


async def only_read(agent):
    assert len((await agent.does("list a repository's issues", "toolbay_read", "issueListIssues", **REPO))["body"]) == 3
    assert "issueCreateIssue" not in await agent.finds("create an issue")
    assert (await agent.run("toolbay_read", "issueCreateIssue", **REPO, body={"title": "No"})).is_error
    assert (await agent.run("toolbay_read", "repoDelete", **REPO)).is_error


def test_an_agent_works_in_gitea_and_a_read_only_key_only_reads(admin, gitea):
    origin, token = gitea
    settings = {"kind": "openapi", "url": f"{origin}/api/v1", "documentUrl": f"{origin}/swagger.v1.json"}
    admin.put(f"{CONNECTORS}/git", settings | {"auth": "headers"}).ok()
    admin.add_account("git", "team", token, shared=True)
    published = httpx2.get(settings["documentUrl"], trust_env=False).json()
    assert admin.listed("git")["toolCount"] == sum(map(len, published["paths"].values())) > 400
    assert admin.connector("git")["sync"]["warnings"] == []
    reader = admin.new_key("bo", readOnly=True)

    async def work(url):
        for person, steps in (admin, write_and_read), (reader, only_read):
            async with mcp_client(f"{url}/mcp/agent", person.key) as client:
                await steps(Agent(client))

    with admin.bay.serving() as url:
        anyio.run(work, url)
    assert reader.call("git/repoDelete", REPO)["code"] == "READ_ONLY"
    assert admin.call("git/issueListIssues", REPO)["structuredContent"]["headers"]["x-total-count"] == "3"


def test_every_example_document_gives_a_valid_tool_for_each_operation(admin):
    files = sorted(EXAMPLES.glob("*/json/*.json"))
    assert len(files) == 60
    admin.put(f"{CONNECTORS}/api", {"kind": "openapi", "url": "https://api.example.com"}).ok()
    for file in files:
        given = json.loads(file.read_bytes())
        items = [
            given["paths"][each["$ref"].split("/")[-1].replace("~1", "/")]
            if each.get("$ref", "").startswith("#/paths")
            else each
            for each in given.get("paths", {}).values()
        ]
        count = sum(
            name in ("get", "put", "post", "delete", "patch", "head", "options") for each in items for name in each
        )
        assert admin.put(f"{CONNECTORS}/api/document", given).ok()["toolCount"] >= count, file
        for tool in convert(given).tools:
            Draft202012Validator.check_schema(tool["inputSchema"])


def test_an_examples_yaml_gives_the_tools_of_its_json():
    pairs = [(each, each.parents[1] / "json" / f"{each.stem}.json") for each in EXAMPLES.glob("*/yaml/*.yaml")]
    assert len(pairs) > 50
    for pair in pairs:
        from_yaml, from_json = (convert(parse_document(each.read_bytes())).tools for each in pair)
        assert [each["name"] for each in from_yaml] == [each["name"] for each in from_json], pair
