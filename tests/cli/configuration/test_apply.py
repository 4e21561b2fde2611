"""`apply`, and `export --config`, whose file it reads."""

import json
import sys

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.parts.api import ORDERS, Api
from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import tool
from toolbay.domain.yaml_documents import as_yaml, parse_yaml
from tools import config_schema

KEY_IN_QUERY = {"components": {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "key"}}}}


@pytest.fixture
def apply(toolbay, file):
    def run(document, *flags, **options):
        text = document if isinstance(document, str) else yaml.safe_dump(document, sort_keys=False)
        return toolbay("apply", file(text, "toolbay.yaml"), *flags, **options)

    return run


def log_of(toolbay, *words):
    return toolbay("activity", "--json", "--limit", 1000, *words).json["activity"]


def test_an_exported_project_answers_the_same_elsewhere_and_applying_again_changes_nothing(
    toolbay, apply, file, crm, tmp_path
):
    with Api() as api:
        file(ORDERS | KEY_IN_QUERY, "shop.json")
        oauth = {"clientId": "me", "clientSecret": "${SECRET}", "scopes": ["read"], "assumePkce": True}
        first = {
            "project": {"name": "Acme $${SECRET}", "catalog": False, "callsPerMinute": 500},
            "connectors": {
                "crm": {
                    "url": crm.url + "?key=${SECRET}",
                    "groups": ["sales"],
                    "forwardIdentity": True,
                    "examples": {"find_contact": ["who is ${x}"]},
                },
                "shop": {"kind": "openapi", "url": api.url, "document": "shop.json", "disabledTools": ["deleteOrder"]},
                "mail": {
                    "url": f"{crm.origin}/${{SECRET}}/mcp",
                    "auth": "oauth",
                    "oauth": oauth,
                    "providerId": "linear",
                },
                "notes": {"tools": [tool("find_note", "Costs ${price}.")], "groups": []},
            },
            "rules": [
                {
                    "effect": "deny",
                    "groups": ["sales"],
                    "arguments": {"properties": {"n": {"maximum": 1.5}}, "required": ["n"]},
                }
            ],
            "users": {"ada@example.com": {"groups": ["sales", "2024"]}, "1.10": {"groups": ["yes"]}},
        }
        secret = "hush-hush-hush-hush"
        said = apply(first, SECRET=secret)
        exported = toolbay("export", "--config", "out.yaml")
        text = (tmp_path / "out.yaml").read_text("utf-8")
        assert secret not in text + said.out + said.err + exported.err
        jsonschema.validate(yaml.safe_load(text), json.loads(config_schema.FILE.read_bytes()))
        variables = dict.fromkeys(["CRM_URL_KEY", "MAIL_URL_PART", "MAIL_CLIENT_SECRET"], secret)
        assert all(name in exported.err for name in variables)
        assert "matches" in toolbay("apply", "out.yaml", "--dry-run", "--prune", **variables).err
        assert "MAIL_CLIENT_SECRET" in toolbay("apply", "out.yaml", "--data", "other", code=2).err
        toolbay("apply", "out.yaml", "--data", "other", **variables)
        for words in (
            ("search", "find"),
            ("search", "order"),
            ("users",),
            ("rules",),
            ("call", "shop/listOrders", "page=2"),
        ):
            here, there = (
                toolbay(*words, "--as", "ada@example.com", *data)
                if words[0] in ("search", "call")
                else toolbay(*words, *data)
                for data in ((), ("--data", "other"))
            )
            assert here.out == there.out != ""
        assert [each.target for each in api.seen] == 2 * ["/v1/orders?page=2"]
        printed = [toolbay("export", "--config", *data).out for data in ((), ("--data", "other"))]
        assert printed[0] == printed[1]
        assert "credentialHint" in printed[0]
        before = log_of(toolbay, "--data", "other")
        for again in text, printed[0]:
            assert apply(again, "--data", "other", "--prune", **variables).out == ""
        assert apply(first, "--data", "other", SECRET=secret).out == ""
        assert log_of(toolbay, "--data", "other") == before


def test_a_dry_run_shows_the_difference_by_its_exit_code_and_writes_nothing(toolbay, apply, crm, anywhere):
    apply(
        {
            "connectors": {
                "crm": {"url": crm.url, "readOnly": True},
                "old": {},
                "notes": {"tools": [tool("a"), tool("b")]},
            }
        }
    )
    before = log_of(toolbay)
    wanted = {
        "project": {"public": True},
        "connectors": {
            "crm": {"url": crm.url, "groups": ["sales"]},
            "new": {"url": f"{crm.url}?k=hush"},
            "notes": {"tools": [tool("b", "B."), tool("c")]},
        },
        "rules": [{"effect": "deny", "risk": ["delete"]}],
        "users": {"ada": {"groups": ["sales"]}},
    }
    assert apply(wanted, "--dry-run", "--prune", code=7).out.splitlines() == [
        "~ project",
        "    public: false -> true",
        "~ connector crm",
        "    readOnly: true -> false",
        '    groups: null -> ["sales"]',
        "+ connector new",
        f'    url: "{crm.url}?…"',
        "~ connector notes",
        "    tools: 1 new (c); 1 changed (b); 1 gone (a)",
        "- connector old",
        '+ rule 1: {"effect": "deny", "risk": ["delete"]}',
        "~ user ada",
        '    groups: [] -> ["sales"]',
    ]
    assert log_of(toolbay) == before
    apply(wanted, "--prune")
    assert apply(wanted, "--dry-run", "--prune").out == ""
    assert "crm/find_contact" in toolbay("search", "find", "--as", "ada").out


def test_what_is_left_out_stays_and_prune_deletes_no_user_and_no_account_unasked(toolbay, apply, crm, admin, at_url):
    apply(
        {
            "connectors": {"crm": {"url": crm.url, "auth": "headers"}},
            "rules": [{"effect": "deny"}],
            "users": {"ada": {"groups": ["a"]}},
        }
    )
    (ada := admin.new_key("ada")).add_account("crm", "work")
    assert apply({"project": {}}, "--prune").out == apply({"connectors": {}, "users": {}}).out == ""
    for wanted in {}, {"crm": {"url": f"{crm.url}/other", "auth": "headers"}}:
        changes = {"connectors": wanted, "users": {}, "rules": []}
        assert "--drop-accounts" in apply(changes, "--prune", "--dry-run", code=7).err
        assert "accounts of crm" in apply(changes, "--prune", code=5).err
    assert (len(ada.listed("crm")["accounts"]), len(admin.get("/v1/project/rules").ok()["rules"])) == (1, 1)
    apply({"connectors": {}, "users": {}}, "--prune", "--drop-accounts")
    assert admin.get(f"{CONNECTORS}/crm").status == 404
    assert (ada.get("/v1/keys").status, admin.get("/v1/users", query="ada").ok()["users"][0]["groups"]) == (200, [])


def test_a_client_secret_is_written_when_it_differs_and_kept_when_it_is_left_out(toolbay, apply, crm):
    def wanted(**oauth):
        return {"connectors": {"crm": {"url": crm.url, "auth": "oauth", "oauth": {"clientId": "me", **oauth}}}}

    apply(wanted(clientSecret="${S}"), S="first-secret")
    assert apply(wanted(clientSecret="${S}"), S="first-secret\n").out == apply(wanted()).out == ""
    assert apply(wanted(clientSecret="${S}"), S="second-secret").out.split() == [
        "~",
        "connector",
        "crm",
        "oauth.clientSecret:",
        "changed",
    ]
    apply(wanted(scopes=["read"]))
    assert "Secret" not in apply(wanted(clientSecret="${S}", scopes=["write"]), S="second-secret").out
    assert apply(wanted(clientSecret="${S}", scopes=["write"]), S="second-secret").out == ""


def test_a_local_command_keeps_its_settings_here_and_is_skipped_elsewhere(toolbay, apply, file):
    command = {"command": sys.executable, "args": ["-c", "hush"], "env": {"TOKEN": "hush"}}
    toolbay("import", file({"mcpServers": {"local": command}}), code=1)
    text = toolbay("export", "--config").out
    assert ("kind: stdio" in text, "hush" in text, apply(text, "--prune").out) == (True, False, "")
    assert "Skipped local" in apply(text, "--data", "other", "--dry-run").err
    assert "readOnly" in apply({"connectors": {"local": {"kind": "stdio", "readOnly": True}}}).out
    assert toolbay("connectors", "show", "local", "--json").json["kind"] == "stdio"
    apply({"connectors": {}}, "--prune", code=5)


def test_a_name_that_matches_nothing_is_warned_of_before_and_after(toolbay, apply, crm):
    def wanted(tool_name, pattern, group):
        rules = [{"effect": "deny", "tools": [pattern], "groups": [group]}]
        connectors = {"crm": {"url": crm.url, "disabledTools": [tool_name]}}
        return {"connectors": connectors, "rules": rules, "users": {"ada": {"groups": ["temps"]}}}

    assert "Warning" not in apply(wanted("delete_contact", "crm/*", "temps")).err
    mistyped = wanted("crm/delete_contact", "cmr/*", "temp")
    for said in apply(mistyped, "--dry-run", code=7).err, apply(mistyped).err, apply(mistyped, "--dry-run").err:
        assert all(
            words in said for words in ("without crm/", "'cmr/*' matches no tool", "Nobody is in the group 'temp'")
        )


def test_a_read_only_key_is_told_only_that_and_an_export_replaces_no_other_file(toolbay, apply, file):
    key = toolbay("keys", "create", "ci", "--role", "admin", "--read-only").out.strip()
    apply({"project": {"public": True}}, "--dry-run", code=7, TOOLBAY_API_KEY=key)
    assert "in part" not in apply({"project": {"public": True}}, code=3, TOOLBAY_API_KEY=key).err
    toolbay("export", "--config", "toolbay.yaml")
    toolbay("export", "--config", document := file(ORDERS, "shop.yaml"), code=5)
    assert json.loads(document.read_text()) == ORDERS


MISTAKES = {
    "    readonly: true": "line 6: connectors.crm.readonly is not a field here. Did you mean readOnly?",
    "    oauth: {token: hush}": "line 6: connectors.crm.oauth.token is not a field here.",
    "    groups:": "line 6: connectors.crm.groups has no value",
    "    groups: sales": "line 6: connectors.crm.groups should be a list",
    "    callsPerMinute: lots": "line 6: connectors.crm.callsPerMinute: Input should be a valid integer",
    "    callsPerMinute: true": "line 6: connectors.crm.callsPerMinute",
    "    url: again": "line 6, column 5: not valid YAML: 'url' is given twice",
    "    description: ${UNSET}": "line 6: connectors.crm.description needs the environment variable UNSET",
    "    description: ${A:-b}": "line 6: connectors.crm.description: write a reference as ${NAME}",
    "    description: $SECRET_ONE": "line 6: connectors.crm.description: write a reference as ${NAME}",
    "    description: ${A}${B}": "line 6: connectors.crm.description needs the environment variable A and B",
    "    headers: {a: hush}": "line 6: connectors.crm.headers is not a field here. A credential belongs to an account",
    "    groups: [*/a]": "line 6, column 15: not valid YAML: did not find expected alphabetic or numeric character",
    "    description: !!binary aGk=": "line 6: connectors.crm.description has a YAML tag",
    "    documentUrl: https://a.test": "line 6: connectors.crm: documentUrl belongs with kind 'openapi'",
    "    tools: []": "line 6: connectors.crm.tools: This connector lists its own tools",
    "  b:\n    url: ftp://a.test/${HUSH}": "line 7: connectors.b: url",
    "  b:\n    auth: aws\n    url: https://a.test\n    aws: {roleArn: x, region: us-east-1}": "line 9",
    "  b:\n    kind: openapi\n    url: https://a.test\n    document: none.json": "line 9: connectors.b.document",
    "  b:\n    kind: openapi\n    url: https://a.test\n    tools: [{name: a}]": "line 9: connectors.b.tools",
    "  b:\n    tools: [{title: a}]": "line 7: connectors.b.tools: Cannot use tool number 1",
    "  Bad Key: {}": "line 6: connectors.Bad Key: connectionKey must be",
    "  tools: {}": "line 6: connectors.tools: connectionKey 'tools' is reserved",
    "  b: [x]": "line 6: connectors.b should hold",
    "rule: []": "line 6: rule is not a field here. Did you mean rules?",
    "rules:": "line 6: rules has no value",
    "rules:\n- effect: deny\n- effect: deny\n  group: [a]": "line 9: rules[1].group is not a field here.",
    "rules:\n- effect: deny\n  approvers: [a]": "line 8: rules[0].approvers belongs with",
    "rules:\n- effect: deny\n  arguments: {type: 3}": "line 8: rules[0].arguments",
    "rules:\n- tools: [a/b]": "line 7: rules[0].effect: Field required",
    "users:\n  ada: {groups: [a], role: admin}": "line 7: users.ada.role is not a field here. The fields: groups.",
    "users:\n  a:\xa0{}\n  b: {}": (
        "line 8, column 4: not valid YAML: mapping values are not allowed in this context. Line 7 has a no-break space"
    ),
    "\tusers: {}": "line 6, column 1: not valid YAML",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_file_with_a_mistake_names_its_line_and_applies_nothing(toolbay, apply, mistake):
    text = f"project:\n  public: true\nconnectors:\n  crm:\n    url: http://127.0.0.1:1/mcp\n{mistake}\n"
    refused = apply(text, code=2, HUSH="hush-hush")
    assert (f"toolbay.yaml, {MISTAKES[mistake]}" in refused.err, "hush" in refused.err) == (True, False), refused.err
    assert log_of(toolbay) == []


def test_every_mistake_is_named_at_once_and_an_empty_file_is_one(apply):
    said = apply("project:\n  generateExamples: true\nconnectors:\n  a: {auth: oauth}\n", code=2).err
    assert ("line 2: project: generateExamples needs" in said, "line 4: connectors.a: auth" in said) == (True, True)
    for nothing in "", "# later\n", "[]", "{}":
        assert "has no sections" in apply(nothing, "--prune", code=2).err


PLAIN = """connectors:
  "2024": {displayName: "3.10", readOnly: true, callsPerMinute: 30, groups: ["007", "no"], description: "Météo"}
  b: {displayName: "3.10", readOnly: true}
users:
  "null": {groups: ["1e3"]}
"""
AS_TYPED = """---
# typed by hand
connectors:
  b: &shared
    displayName: 3.10   # a name
    readOnly: yes
  2024:
    <<: *shared
    callsPerMinute: ${LIMIT}
    description: Météo
    groups:
    - 007
    - no
users:
  null: {groups: [1e3]}
..."""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_it_is_typed_and_saved_gives_the_same_project(toolbay, apply, tmp_path, encoding):
    apply(PLAIN)
    (tmp_path / "typed.txt").write_bytes(AS_TYPED.replace("\n", "\r\n").encode(encoding))
    assert "matches" in toolbay("apply", "typed.txt", "--dry-run", "--prune", LIMIT="30").err
    assert "matches" in apply(json.dumps(yaml.safe_load(PLAIN), indent="\t"), "--dry-run").err


_ODD = st.sampled_from(
    ["1e3", "0755", "no", "null", "~", "<<", "3.10", "2026-01-01", "", " a", "a\n", "\x85", "-0", "=", "1_0"]
)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text() | _ODD,
    lambda parts: st.lists(parts, max_size=4) | st.dictionaries(st.text() | _ODD, parts, max_size=4),
)


@given(_JSON)
def test_whatever_is_exported_is_read_back_the_same(value):
    text = as_yaml({"tools": value})
    assert json.dumps(parse_yaml(text, "file")) == json.dumps({"tools": value}) == json.dumps(yaml.safe_load(text))


def test_the_published_schema_is_current_and_knows_a_typo_from_a_reference():
    assert config_schema.FILE.read_text("utf-8") == config_schema.document(), "Run `make openapi`."
    schema = jsonschema.Draft202012Validator(json.loads(config_schema.document()))
    entries = [{"callsPerMinute": "${N}", "tools": "a.json"}, {"callsPerMinute": "N"}, {"readonly": True}]
    assert [schema.is_valid({"connectors": {"crm": each}}) for each in entries] == [True, False, False]
