import json

import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import text, tool
from toolbay.domain import limits
from toolbay.web.dashboard import schema_forms

TOOLS = "/dashboard/tools/"
SEARCH = f"{TOOLS}crm_search_deals"


@pytest.fixture
def accounts(admin, crm):
    return {label: admin.add_account("crm", label) for label in ("work", "home")}


def test_search_finds_tools_and_suggests_what_is_not_connected(boss, accounts):
    assert boss.get("/dashboard/search").links("/dashboard/search?namespace=") == ["crm"]
    assert boss.get("/dashboard/search?query=delete+deals").links(TOOLS)[0] == "crm_delete_deal"
    assert boss.get("/dashboard/search?query=linear").links("/dashboard/connectors/") == ["linear"]


def test_a_tool_runs_on_the_chosen_account_or_if_it_only_reads_on_all(boss, crm, accounts):
    fields = boss.get(SEARCH).form("Run").fields
    assert fields["account"] == accounts["work"]
    fields = boss.press("Run", account=accounts["home"], arguments='{"query": "é"}').form("Run").fields
    assert [(each.credential, each.arguments) for each in crm.calls] == [("home", {"query": "é"})]
    assert (fields["account"], fields["arguments"]) == (accounts["home"], '{"query": "é"}')
    assert "All my accounts" in boss.press("Run", account="*").text
    assert {each.credential for each in crm.calls[1:]} == {"home", "work"}
    assert "All my accounts" not in boss.get(f"{TOOLS}crm_create_deal").text


def test_all_accounts_are_not_offered_where_a_call_may_wait(admin, boss, accounts):
    admin.patch(f"{CONNECTORS}/crm", {"questions": True}).ok()
    assert "All my accounts" not in boss.get(SEARCH).text


def test_bad_arguments_are_explained_kept_and_not_sent(boss, crm, accounts):
    faults = {"{": "not JSON", "[]": "JSON object", "[" * 100_000: "too deeply", '{"query": 1}': "not valid at query"}
    for arguments, words in faults.items():
        shown = boss.on(SEARCH).press("Run", arguments=arguments)
        assert words in shown.text
        assert shown.form("Run").fields["arguments"] == arguments
    assert crm.calls == []


def test_a_tool_that_is_switched_off_meanwhile_is_neither_run_nor_shown(admin, boss, crm, accounts):
    boss.on(SEARCH)
    admin.patch(f"{CONNECTORS}/crm", {"disabledTools": ["search_deals"]}).ok()
    assert boss.press("Run").status == 404
    assert crm.calls == []


def test_a_result_shows_its_pictures_and_always_fits_lambdas_answer(boss, crm, accounts):
    pictures = [{"type": "image", "mimeType": kind, "data": "AAAA"} for kind in ("image/png", "image/svg+xml")]
    crm.results = {"search_deals": {"content": [*text("&" * 1_500_000)["content"], *pictures]}}
    shown = boss.on(SEARCH).press("Run")
    assert [each["src"] for each in shown.all("img") if "data:" in each["src"]] == ["data:image/png;base64,AAAA"]
    assert "more characters not shown" in shown.text
    assert len(json.dumps(shown.html)) < limits.ENCODED_ANSWER_BYTES


def test_a_tool_with_any_name_and_schema_has_a_page(admin, boss):
    odd = {"a": True, "b": {"type": ["string", {}], "enum": 3}, "c": {"anyOf": [1, {"type": "integer"}]}, "items": {}}
    schemas = [{"properties": odd, "required": [*odd, {}]}, {"properties": [], "required": 5}]
    admin.add_catalog("odd", [tool(f"a/b c?é#{n}", inputSchema=schema) for n, schema in enumerate(schemas)])
    pages = [boss.get(TOOLS + name) for name in boss.get("/dashboard/connectors/odd").links(TOOLS)]
    assert [("odd/a/b c?é#" in each.text, "only to be found" in each.text) for each in pages] == [(True, True)] * 2


def test_a_result_that_indenting_would_blow_up_is_shown_on_one_line(boss, crm, accounts):
    deep = json.loads("[" * 100 + "0," * 40_000 + "0" + "]" * 100)
    crm.results = {"search_deals": {"content": [], "structuredContent": {"deep": deep}}}
    assert "[[[0, 0, 0" in boss.on(SEARCH).press("Run").text


def test_a_typed_null_is_sent_and_nan_is_refused(admin, boss, crm):
    crm.tools = [tool("set") | {"inputSchema": {"type": "object", "properties": {"to": {}}}}]
    admin.add_account("crm", "Work")
    field = schema_forms.of_tool(crm.tools[0]["inputSchema"])[0].id
    assert "must be JSON" in boss.on(f"{TOOLS}crm_set").press("Run", **{field: "NaN"}).text
    boss.press("Run", **{field: "null"})
    assert [each.arguments for each in crm.calls] == [{"to": None}]
