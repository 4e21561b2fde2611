from tests.parts.costly_schemas import nested, of_a
from toolbay.domain.tools import Tool

MIRRORED = {"type": "string", "x-mcp-header": "Region"}


def header_schema(schema):
    return Tool({"name": "a", "inputSchema": schema}).header_schema


def test_the_sdk_is_given_only_a_schema_that_has_header_annotations():
    for schema in of_a(MIRRORED), {"anyOf": [MIRRORED]}, MIRRORED:
        assert header_schema(schema) == schema
    assert header_schema(of_a({"type": "string"})) == {}


def test_the_sdk_is_not_given_a_schema_whose_paths_would_fill_the_memory():
    many = {f"p{n}": {"type": "string", "x-mcp-header": f"h{n}"} for n in range(2500)}
    assert header_schema({"properties": {"k" * 100_000: {"properties": many}}}) == {}
    assert header_schema(nested(of_a, MIRRORED, 2000)) == {}
    assert header_schema({"properties": dict.fromkeys(map(str, range(200_000)), True) | {"a": MIRRORED}}) == {}
