import json
import logging
import sys
from pathlib import Path

import pytest

from tests.parts import upstream_stdio
from tests.parts.language_model import LanguageModel, good_examples
from tests.parts.upstream import Upstream, tool

SAMPLES = Path(__file__).parents[1] / "files/samples"
STDIO = {"command": sys.executable, "args": [upstream_stdio.__file__], "env": {"API_KEY": "${env:SECRET}"}}

# Each client's way to give a URL and a token that lies in the variable SECRET.
CONFIGS = {
    "claude_desktop_config.json": """{"mcpServers": {"My CRM": {"command": "npx", "env": {"AUTH": "Bearer s3cret"},
        "args": ["mcp-remote", "<url>", "--header", "Authorization:${AUTH}"]}}}""",
    ".mcp.json": """{"mcpServers": {"My CRM": {"type": "http", "url": "${NONE:-<url>}",
        "headers": {"Authorization": "Bearer ${SECRET}"}}}}""",
    "mcp.json": '{"mcpServers": {"My CRM": {"url": "<url>", "headers": {"Authorization": "Bearer ${env:SECRET}"}}}}',
    "vscode.json": """{"inputs": [{"type": "promptString", "id": "key"}], // a comment
        "servers": {"My CRM": {"type": "http", "url": "<url>",
        "headers": {"Authorization": "Bearer ${input:key}"}},}}""",
    "mcp_config.json": """{"mcpServers": {"My CRM": {"serverUrl": "<url>",
        "headers": {"Authorization": "Bearer ${env:SECRET}"}}}}""",
    "config.toml": '[mcp_servers."My CRM"]\nurl = "<url>"\nbearer_token_env_var = "SECRET"',
    "server.json": """{"name": "com.example/my-crm", "remotes": [{"type": "streamable-http", "url": "<url>",
        "headers": [{"name": "Authorization", "value": "Bearer {key}", "variables": {"key": {}}}]}]}""",
}


@pytest.fixture(autouse=True)
def secret(toolbay, monkeypatch):
    monkeypatch.setenv("SECRET", "s3cret")
    monkeypatch.setenv("TOOLBAY_INPUT_KEY", "s3cret")


@pytest.fixture
def config(file):
    return lambda **servers: file({"mcpServers": servers})


def with_token(server, token="${env:SECRET}"):
    return {"url": server.url, "headers": {"Authorization": f"Bearer {token}"}}


def outcomes(run):
    return {each["key"]: each for each in run.json["servers"]}


@pytest.mark.parametrize("name", CONFIGS)
def test_each_clients_config_leads_to_a_call_with_its_credential(toolbay, file, crm, name):
    assert toolbay("import", file(CONFIGS[name].replace("<url>", crm.url), name)).rows["my-crm"] == "added ready 2"
    assert toolbay("call", "my-crm/find_contact").json["credential"] == "s3cret"


def test_a_catalog_and_a_saved_list_are_searchable_when_the_import_returns(toolbay, anywhere):
    assert toolbay("import", SAMPLES / "catalog.json").err == "2 added; 3 tools.\n"
    toolbay("import", SAMPLES / "tools.json", "--key", "weather")
    assert "search-only" in toolbay("search", "cafe").rows["billing/refund_payment"]
    assert "weather/get_forecast" in toolbay("search", "meteo").rows
    assert "names one server" in toolbay("import", SAMPLES / "catalog.json", "--key", "a", code=2).err


def test_importing_again_updates_by_key_and_keeps_what_an_admin_set(toolbay, anywhere, config, crm):
    toolbay("import", config(crm=with_token(crm, "old")))
    toolbay("connectors", "set", "crm", "--name", "Ours", "--disabled-tool", "delete_contact")
    crm.tools = [*crm.tools, tool("merge_contacts")]
    assert toolbay("import", config(crm=with_token(crm, "new"))).rows["crm"] == "updated ready 2"
    assert toolbay("connectors").rows["crm"] == "Ours ready 2 Imported*"
    assert toolbay("call", "crm/merge_contacts").json["credential"] == "new"


def test_a_new_url_does_not_get_the_old_credential(toolbay, config, crm):
    toolbay("import", config(crm=with_token(crm)))
    with Upstream([tool("other")]) as moved:
        assert "--drop-accounts" in toolbay("import", config(crm={"url": moved.url}), code=1).rows["crm"]
        assert moved.requests == []
        assert toolbay("import", config(crm={"url": moved.url}), "--drop-accounts").rows["crm"] == "updated ready 1"
        assert {request.credential for request in moved.requests} == {None}


def test_an_imported_credential_is_the_importers_own_unless_it_is_shared(toolbay, config, crm):
    toolbay("import", config(own=with_token(crm)))
    toolbay("import", config(ours=with_token(crm)), "--shared")
    assert list(toolbay("search", "--as", "member").rows) == ["Connector", "ours"]


@pytest.mark.parametrize(("first", "second"), [(["--shared"], []), ([], ["--shared"])])
def test_an_import_never_moves_a_credential_between_a_person_and_the_project(toolbay, config, crm, first, second):
    toolbay("import", config(crm={"url": crm.url, "headers": {"Authorization": "Bearer first"}}), *first)
    done = toolbay("import", config(crm={"url": crm.url, "headers": {"Authorization": "Bearer second"}}), *second)
    assert "keeps its headers" in done.out + done.err
    assert "first" in toolbay("call", "crm/find_contact").out


def test_a_dry_run_shows_commands_but_starts_and_saves_nothing(toolbay, config, crm, tmp_path):
    path = config(crm=with_token(crm), local={"command": "touch", "args": ["started", "${env:SECRET}"]})
    plan = toolbay("import", path, "--dry-run")
    assert (plan.rows["crm"], plan.rows["local"]) == (f"remote {crm.url}", "stdio touch started '${env:SECRET}'")
    assert "s3cret" not in plan.out + toolbay("import", path, "--dry-run", "--json").out
    assert (crm.requests, list(tmp_path.iterdir())) == ([], [path])
    assert "https://" in toolbay("import", config(socket={"url": "ws://a.example"}), "--dry-run", code=1).rows["socket"]


def test_bad_entries_do_not_stop_the_rest(toolbay, config, crm):
    with Upstream(status=500) as down:
        path = config(odd=[], gone={"command": "no-such-program"}, down={"url": down.url}, crm={"url": crm.url})
        done = toolbay("import", path, "--json", code=1)
    assert {key: (each["action"], each["status"]) for key, each in outcomes(done).items()} == {
        "odd": ("failed", None),
        "gone": ("added", "error"),
        "down": ("added", "error"),
        "crm": ("added", "ready"),
    }
    assert "no-such-program" in outcomes(done)["gone"]["error"]


def test_a_name_that_was_pasted_with_a_line_break_becomes_one_line(toolbay, file):
    toolbay("import", file({"servers": [{"key": "a", "displayName": " Team\tChat\r\nEU", "tools": []}]}))
    assert toolbay("connectors", "show", "a", "--json").json["displayName"] == "Team Chat EU"


def test_a_catalog_that_is_refused_leaves_no_empty_connector(toolbay, file):
    servers = [{"key": "huge", "tools": [tool(f"t{n}") for n in range(5001)]}, {"key": "a", "tools": [tool("a"), {}]}]
    done = outcomes(toolbay("import", file({"servers": servers}), "--json", code=1))
    assert "5,000" in done["huge"]["error"]
    assert (done["a"]["toolCount"], len(done["a"]["notes"])) == (1, 1)
    assert list(toolbay("connectors").rows) == ["Connector", "a"]


def test_a_server_that_offers_prompts_is_warned_of_until_they_are_turned_on(toolbay, config):
    with Upstream([tool("a")], others={"prompts/list": {"prompts": [{"name": "greet"}]}}) as server:
        file = config(a={"url": server.url})
        assert "--prompts" in toolbay("import", file).rows["a"]
        assert "offers" not in toolbay("import", file, "--prompts", "--questions").rows["a"]
        toolbay("import", file)
        connector = toolbay("connectors", "show", "a", "--json").json
        assert [connector[name] for name in ("prompts", "questions", "resources")] == [True, True, False]
        assert "greet" in toolbay("prompts", "a").rows


def test_a_server_that_wants_a_sign_in_gets_a_link_to_connect(toolbay, config, crm):
    crm.accepts = set()
    assert toolbay("import", config(crm={"url": crm.url})).rows["crm"].endswith("/dashboard/connectors/crm")
    assert toolbay("connectors", "show", "crm").rows["auth"] == "oauth"


def test_a_command_runs_with_its_environment_which_is_sealed(toolbay, config, tmp_path):
    toolbay("import", config(local=STDIO))
    toolbay("import", config(local=STDIO | {"args": [*STDIO["args"], "again"]}))
    seen = toolbay("call", "local/whoami", SECRET="changed").json
    assert (seen["folder"], seen["arguments"], seen["environment"]["API_KEY"]) == (str(tmp_path), ["again"], "s3cret")
    assert "SECRET" not in seen["environment"]
    assert not any(b"s3cret" in each.read_bytes() for each in (tmp_path / "own").rglob("*") if each.is_file())


def test_against_a_url_a_command_is_listed_here_and_stored_as_search_only(toolbay, at_url, admin, config):
    done = toolbay("import", config(local=STDIO, gone={"command": "no-such-program"}), code=1)
    assert "found but not called" in done.rows["local"]
    assert "no-such-program" in done.rows["gone"]
    assert (admin.connector("local")["kind"], admin.names("whoami")) == ("search_only", ["local/whoami"])


def test_a_member_is_told_once_that_they_cannot_import(toolbay):
    member = toolbay("keys", "create", "member").out.strip()
    assert toolbay("import", SAMPLES / "catalog.json", code=3, TOOLBAY_API_KEY=member).err.count("\n") == 1


def test_a_large_catalog_is_one_index_build(toolbay, file, caplog, monkeypatch):
    building = logging.getLogger("toolbay.services.indexing.build")
    monkeypatch.setattr(building, "handlers", [caplog.handler])
    monkeypatch.setattr(building, "propagate", False)
    with caplog.at_level(logging.INFO, building.name):
        toolbay("import", file({"servers": [{"key": f"s{n}", "tools": [tool(f"t{n}")]} for n in range(60)]}))
    assert caplog.text.count("Published an index of 60 connectors") == caplog.text.count("Published") == 1


def test_an_export_holds_no_secret_and_imports_as_the_same_catalog(toolbay, config, crm, tmp_path):
    toolbay("import", config(crm=with_token(crm) | {"url": f"{crm.url}?key=s3cret"}, local=STDIO))
    toolbay("import", SAMPLES / "catalog.json")
    toolbay("export", "catalog.json")
    written = (tmp_path / "catalog.json").read_text("utf-8")
    assert not any(hidden in written for hidden in ("s3cret", crm.origin, upstream_stdio.__file__))
    exported = {each["key"]: each["tools"] for each in json.loads(written)["servers"]}
    assert (list(exported), exported["crm"]) == (["billing", "chat", "crm", "local"], crm.tools[::-1])
    toolbay("import", "catalog.json", "--data", "copy")
    assert toolbay("export", "--data", "copy").out == written
    assert "Cannot write" in toolbay("export", "no/such/folder.json", code=2).err


@pytest.mark.parametrize(("name", "text"), [("toolbay.yaml", "connectors: {}"), ("mcp.json", '{"mcpServers": {}}')])
def test_an_export_replaces_an_earlier_one_and_no_configuration(toolbay, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert ("not replaced" in toolbay("export", name, code=5).err, (tmp_path / name).read_text()) == (True, text)
    for _ in range(2):
        toolbay("export", "catalog.json")


def test_a_catalogs_examples_are_stored_and_come_back_in_an_export(toolbay, anywhere, file):
    def catalog(**examples):
        return file({"servers": [{"key": "a", "tools": [tool("convert"), tool("merge")], "examples": examples}]})

    toolbay("import", catalog(convert=["extract words from a scan"]))
    toolbay("import", catalog(merge=["join two"]))
    assert "10" in toolbay("import", catalog(merge=[f"join {n}" for n in range(11)]), code=1).rows["a"]
    expected = {"convert": ["extract words from a scan"], "merge": ["join two"]}
    assert toolbay("export").json["servers"][0]["examples"] == expected


def test_an_export_has_the_models_examples_only_for_tools_that_have_no_others(toolbay, admin, request):
    admin.add_catalog("a", [tool("convert", "convert"), tool("merge", "merge")])
    with LanguageModel() as model:
        with_model = admin.on(admin.bay.another_process(llm_model="tiny", llm_url=f"{model.origin}/v1"))
        with_model.patch("/v1/project", {"generateExamples": True}).ok()
        with_model.bay.settle()
    admin.put("/v1/mcp-connectors/a/examples", {"examples": {"merge": ["join two"]}})
    request.getfixturevalue("at_url")
    expected = {"convert": good_examples("convert"), "merge": ["join two"]}
    assert toolbay("export").json["servers"][0]["examples"] == expected
