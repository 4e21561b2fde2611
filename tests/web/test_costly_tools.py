"""A stranger's tool text, through the routes that read it."""

import pytest

from tests.parts.costly_schemas import DRAFT_7, ENDLESS, SENTENCE, WORDS, nested, of_a
from tests.parts.upstream import Upstream, tool
from tests.web.dashboard.visitor import Visitor

CALLS = {
    "backtracking": (of_a({"$schema": DRAFT_7, "pattern": WORDS}), {"a": SENTENCE}),
    "chain": ENDLESS["$dynamicRef chain"],
    "unevaluated": ENDLESS["nested unevaluatedProperties"],
    "unique": (of_a({"uniqueItems": True}), {"a": [{"n": n} for n in range(20_000)]}),
}


@pytest.mark.parametrize("case", CALLS)
def test_any_check_of_arguments_ends_and_then_the_server_judges(admin, case):
    schema, arguments = CALLS[case]
    with Upstream([tool("run", inputSchema={"type": "object"} | schema)]) as server:
        admin.add_server("crm", server)
        answer = admin.call("crm/run", arguments)
    if case == "backtracking":
        assert (answer["code"], server.calls) == ("INVALID_ARGUMENTS", [])
    else:
        assert (answer["ok"], [call.arguments for call in server.calls]) == (True, [arguments])


def test_a_tool_with_thousands_of_faults_is_listed_described_and_shown(admin):
    schema = {"properties": {f"p{n}": {} for n in range(3000)}, "required": [0] * 30_000 + [[], "p2999"]}
    with Upstream([tool("odd", inputSchema=schema, icons=[0] * 30_000)]) as server:
        admin.add_server("crm", server)
    assert admin.mcp_tools()["crm_odd"].keys() == {"name", "description", "inputSchema"}
    (described,) = admin.mcp_call("mcpgate_tool_metadata")["structuredContent"]["tools"]
    assert described["actionTemplate"] == "Odd: {p2999}"
    assert "p2999" in Visitor.of(admin).get("/dashboard/tools/crm_odd").form("Run").text


def test_a_schema_that_indenting_would_swell_is_shown_compactly(admin):
    deep = nested(lambda inner: [inner], [0] * 12_000 + ["the end"], 55)
    admin.add_catalog("crm", [tool("deep", inputSchema={"default": deep})])
    assert "the end" in Visitor.of(admin).get("/dashboard/tools/crm_deep").text
