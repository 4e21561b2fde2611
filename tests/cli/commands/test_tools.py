import json

import pytest

from tests.parts.upstream import text


@pytest.fixture
def added(toolbay, crm):
    toolbay("connectors", "add", "crm", crm.url)


def test_search_lists_connectors_then_tools_then_one_schema(toolbay, anywhere, added, crm):
    assert toolbay("search").rows["crm"] == "2 crm"
    assert list(toolbay("search", "-n", "crm").rows) == ["Tool", "crm/delete_contact", "crm/find_contact"]
    first = toolbay("search", "find", "a", "contact", "--limit", "1")
    assert first.rows["crm/find_contact"].endswith("read Find a contact by name.")
    assert "--offset 1" in first.err
    [hit] = toolbay("search", "--schema", "crm/find_contact", "--json").json["tools"]
    assert hit["inputSchema"] == crm.tools[0]["inputSchema"]
    assert "no tool 'crm/none'" in toolbay("search", "--schema", "crm/none", code=4).err


def test_json_is_the_routes_own_answer(toolbay, at_url, added, admin):
    assert toolbay("search", "contact", "--json").json == admin.search("contact")
    assert toolbay("connectors", "show", "crm", "--json").json == admin.connector("crm")


def test_arguments_are_pairs_typed_by_the_schema_or_json(toolbay, anywhere, added, crm):
    wanted = {"name": "007", "limit": 7, "tags": ["a=b"]}
    printed = toolbay("call", "crm/find_contact", "name=007", "limit=7", 'tags=["a=b"]')
    toolbay("call", "crm_find_contact", json.dumps(wanted))
    toolbay("call", "crm/find_contact", "-", stdin=json.dumps(wanted))
    assert [call.arguments for call in crm.calls] == [wanted] * 3
    assert printed.json["arguments"] == wanted


@pytest.mark.parametrize(("words", "cause"), [(["name"], "NAME=VALUE"), (["{a}"], "not JSON"), (["-"], "object")])
def test_arguments_that_cannot_be_read_are_refused(toolbay, words, cause):
    assert cause in toolbay("call", "crm/find_contact", *words, stdin="[]", code=2).err


def test_a_call_that_is_refused_or_fails_exits_with_1(toolbay, added, crm):
    crm.results = {"delete_contact": text("It is locked.", isError=True)}
    assert "MCP_ERROR: It is locked." in toolbay("call", "crm/delete_contact", code=1).err
    assert "crm/find_contact" in toolbay("call", "crm/find_contcat", "name=a", code=1).err
    assert toolbay("call", "crm/find_contact", "limit=many", "--json", code=1).json["code"] == "INVALID_ARGUMENTS"


def test_a_result_too_large_for_one_answer_is_printed_whole(toolbay, anywhere, added, crm):
    crm.results = {"find_contact": text("x" * 3_000_000)}
    assert len(toolbay("call", "crm/find_contact").out) == 3_000_001


def test_with_no_server_running_a_search_mends_a_damaged_index(toolbay, added, tmp_path):
    blobs = list(tmp_path.glob("own/blobs/indexes/*/*"))
    assert blobs
    for blob in blobs:
        blob.write_bytes(b"damaged")
    assert "crm/find_contact" in toolbay("search", "find").rows


def test_hybrid_search_says_how_to_turn_it_on(toolbay, added):
    assert "TOOLBAY_SEMANTIC" in toolbay("search", "a", "--ranking", "hybrid", code=2, TOOLBAY_SEMANTIC="off").err


def test_without_its_model_hybrid_search_says_that_bm25_answered(toolbay, added, tmp_path):
    found = toolbay("search", "contact", "--ranking", "hybrid", TOOLBAY_SEMANTIC="on", TOOLBAY_MODEL=str(tmp_path))
    assert "crm/find_contact" in found.rows
    assert "BM25 answered" in found.err
