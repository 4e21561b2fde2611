"""What a document becomes: tools, their names and schemas, and what is said of a bad one."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.parts.api import ORDERS, add_api, document, operation, parameter, reply
from tests.parts.gateway import CONNECTORS
from toolbay.domain import limits
from toolbay.domain.errors import ToolbayError
from toolbay.domain.openapi.conversion import convert
from toolbay.domain.openapi.documents import parse_document
from toolbay.domain.snapshots import take_snapshot

SHOP = f"{CONNECTORS}/shop"


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def tools_of(given):
    tools = {each["name"]: each for each in convert(given).tools}
    for each in tools.values():
        Draft202012Validator.check_schema(each["inputSchema"])
    return tools


def input_of(body, **schemas):
    given = document({"/a": {"post": operation("a", body=body)}}, components={"schemas": schemas})
    return tools_of(given)["a"]["inputSchema"]


def allows(schema, body):
    return Draft202012Validator(schema).is_valid({"body": body})


def test_tools_are_found_by_summary_tag_and_path(any_bay, api):
    admin = any_bay.new_project()
    assert add_api(admin, api) == {"toolCount": 3, "warnings": []}
    assert admin.connector("shop")["kind"] == "openapi"
    assert admin.listed("shop")["status"] == "ready"
    assert admin.names("create an order")[0] == "shop/createOrder"
    assert admin.names("sales") == ["shop/listOrders"]
    hints = {name: each["annotations"] for name, each in admin.mcp_tools().items() if name.startswith("shop_")}
    assert hints == {
        "shop_listOrders": {"readOnlyHint": True},
        "shop_createOrder": {"readOnlyHint": False},
        "shop_deleteOrder": {"readOnlyHint": False, "destructiveHint": True},
    }
    assert not api.seen


def test_a_tool_has_the_schemas_that_its_inputs_reach_and_no_others():
    schema = input_of(
        ref("Order"),
        Order={"type": "object", "properties": {"line": ref("Line"), "$ref": {"type": "string"}, "next": ref("Order")}},
        Line={"properties": {"price": ref("Price")}},
        Price={"type": "integer", "default": {"$ref": "#/components/schemas/Unused"}},
        Unused={"type": "string"},
    )
    assert schema["properties"]["body"]["type"] == "object"
    assert schema["$defs"].keys() == {"Order", "Line", "Price"}
    assert allows(schema, {"$ref": "x", "next": {"next": {"line": {"price": 1}}}})
    assert not allows(schema, {"next": {"line": {"price": "one"}}})
    assert not allows(schema, {"$ref": 1})


def test_a_reference_to_a_url_is_never_fetched(admin, api):
    given = document({"/a": {"post": operation("a", body={"$ref": f"{api.origin}/order.json"})}})
    assert "order.json" in add_api(admin, api, given)["warnings"][0]
    assert admin.call("shop/a", {"body": [1]})["ok"]
    assert [each.path for each in api.seen] == ["/v1/a"]


@pytest.mark.parametrize(
    ("body", "good", "bad"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, ["a", None], ["b"]),
        ({"allOf": [ref("Word")], "nullable": True}, ["a", None], [1]),
        ({"type": "number", "minimum": 1, "exclusiveMinimum": True, "maximum": 2, "exclusiveMaximum": False}, [2], [1]),
        ({"oneOf": [{"type": "object"}, {"type": "object", "properties": {"a": {}}}]}, [{}], [1]),
        (
            {"properties": {"id": {"readOnly": True}, "a": {"required": True}}, "required": ["id", "a"]},
            [{"a": 1}],
            [{}],
        ),
        ({"allOf": [ref("Base"), {"required": ["id", "a"]}]}, [{"a": 1}], [{}]),
        ({"allOf": [ref("Base")], "required": ["id", "a"]}, [{"a": 1}], [{}]),
        ({"properties": {"id": {"allOf": [ref("Id")]}}, "required": ["id", "a"]}, [{"a": 1}], [{}]),
        ({"type": "array", "items": {"type": "string"}, "enum": ["a"]}, [["a"]], [[1]]),
        ({"type": "boolean", "enum": ["true", "false"]}, [True], [1]),
        ({"type": "string", "pattern": "/^[a-z]+$/"}, ["abc"], [1]),
        ({"type": ["string", "null"], "pattern": "^\\p{L}+$"}, ["é", None], [1]),
    ],
)
def test_older_keywords_keep_their_meaning(body, good, bad):
    schema = input_of(body, Word={"type": "string"}, Id={"readOnly": True}, Base={"properties": {"id": ref("Id")}})
    assert all(allows(schema, each) for each in good)
    assert not any(allows(schema, each) for each in bad)


def test_names_do_not_depend_on_the_documents_order():
    paths = {
        "/a": {"get": operation("same")},
        "/b": {"get": operation("same"), "put": {}},
        "/c-d/{id}": {"get": {}},
        "/c_d/{id}": {"get": {}},
        "/e": {"get": operation("issues/list")},
    }
    forward, backward = (
        {name: each["x-toolbay-request"] for name, each in tools_of(document(dict(order))).items()}
        for order in (paths.items(), reversed(paths.items()))
    )
    assert forward == backward
    assert len(forward) == 6
    assert {"same_get_a", "same_get_b", "put_b", "issues/list"} < forward.keys()


def test_an_operation_that_cannot_be_converted_is_skipped_and_named(admin, api):
    paths = {
        "/good": {"get": operation("good")},
        "/lost": {"get": operation("lost", {"$ref": "#/components/parameters/Gone"})},
        "/../admin": {"get": operation("out")},
        "/odd": {"get": "text", "trace": {}},
    }
    answer = add_api(admin, api, document(paths))
    assert answer["toolCount"] == 1
    for named in "GET /lost (lost)", "GET /../admin (out)", "GET /odd", "TRACE /odd":
        assert any(named in each for each in answer["warnings"])
    assert admin.connector("shop")["sync"]["warnings"] == answer["warnings"]


def test_schemas_that_all_reach_each_other_lose_depth_and_no_tool():
    schemas = {
        f"S{n}": {"description": "x" * 2000, "properties": {"next": ref(f"S{(n + 1) % 300}")}} for n in range(300)
    }
    paths = {f"/{n}": {"post": operation(f"op{n}", body=ref(f"S{n}"))} for n in range(300)}
    found = convert(document(paths, components={"schemas": schemas}))
    snapshot, skipped = take_snapshot(found.tools)
    assert (len(snapshot.tools), skipped) == (300, [])
    assert "upper levels" in found.warnings[0]
    assert {} in found.tools[0]["inputSchema"]["$defs"].values()


def test_a_base_without_the_documents_prefix_gets_advice(admin, api):
    given = ORDERS | {"servers": [{"url": "https://elsewhere.example/api/v2"}]}
    assert "/api/v2" in add_api(admin, api, given, url=api.origin)["warnings"][0]
    admin.call("shop/listOrders")
    assert api.last.path == "/orders"


YAML = b"""
openapi: 3.0.0
x-shared: &shared {in: query, schema: {type: string, enum: [on, no, 2024-01-01]}}
paths:
  /a:
    get:
      parameters: [{<<: *shared, name: on}]
      responses:
        200: {content: {application/vnd.shop+json: {}}}
"""


def test_yaml_is_read_as_its_author_meant():
    (tool,) = tools_of(parse_document(YAML)).values()
    assert tool["inputSchema"]["properties"] == {"on": {"type": "string", "enum": ["on", "no", "2024-01-01"]}}
    assert tool["x-toolbay-request"]["accept"] == "application/vnd.shop+json"


DOUBLING = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"<!doctype html><title>Swagger UI</title>", "web page"),
        (b" ", "empty"),
        (b"Not Found", "plain text"),
        (b'{"asyncapi": "3.0.0"}', "AsyncAPI"),
        (b'{"info": {}, "item": []}', "Postman"),
        (b'{"mcpServers": {}}', "MCP client"),
        (b'{"paths": {}}', 'no "openapi"'),
        ("a: é\nb:\n\tc: 1".encode(), r"line 3, column 1: .* '\\t'"),
        (b'// A comment\n{"openapi": "3.0.0"}', "not valid JSON"),
        (b'{"openapi": "4.0.0"}', "version"),
        (b'{"openapi": "3.0.0", "paths": {', "not valid JSON"),
        ('{"openapi": "3.0.0", "x": "é"}'.encode("cp1252"), "UTF-8"),
        pytest.param(DOUBLING.encode(), "aliases", id="doubling"),
        pytest.param(b"a: " + b"[" * 100_000, "deep|depth", id="deep"),
        pytest.param(b" " * (limits.DOCUMENT_BYTES + 1), "larger than|at most 32 MiB", id="large"),
    ],
)
def test_what_is_no_document_says_what_it_seems_to_be(data, words):
    with pytest.raises(ToolbayError, match=words):
        convert(parse_document(data))


def test_a_bad_upload_keeps_the_tools(admin, api):
    add_api(admin, api)
    assert "list of MCP tools" in admin.put(f"{SHOP}/document", {"tools": []}).error(400)
    assert "cut short" in admin.put(f"{SHOP}/document", {"openapi": "3.0.0", "paths": None}).error(400)
    assert "its document" in admin.put(f"{SHOP}/snapshot", {"tools": []}).error(409)
    admin.refresh("shop")
    assert len(admin.names("orders")) == 3


def test_a_wrong_document_url_that_is_cleared_leaves_no_error_and_loses_no_upload(admin, api):
    api.answers["/spec"] = reply(status=404)
    for uploads in False, True:
        admin.add_server("shop", api, kind="openapi")
        if uploads:
            add_api(admin, api)
        for url in f"{api.origin}/spec", None:
            admin.patch(SHOP, {"documentUrl": url}).ok()
            admin.bay.settle()
            assert bool(admin.connector("shop")["sync"]["error"]) == bool(url)
    assert (admin.listed("shop")["status"], admin.connector("shop")["sync"]["warnings"]) == ("ready", [])


def test_a_large_document_comes_compressed(admin, api):
    admin.put(SHOP, {"kind": "openapi", "url": api.url}).ok()
    data = gzip.compress(json.dumps(ORDERS | {"x-padding": "x" * 14_000_000}).encode())
    headers = {"Content-Encoding": "gzip", "Content-Type": "application/gzip"}
    assert admin.send("PUT", f"{SHOP}/document", data, headers).ok()["toolCount"] == 3


def test_before_its_document_a_connector_waits_and_has_not_failed(admin, api):
    admin.put(SHOP, {"kind": "openapi", "url": api.url, "reviewChanges": True}).ok()
    admin.bay.settle()
    sync = admin.connector("shop")["sync"]
    assert sync["error"] is None
    assert "no document yet" in sync["warnings"][0]
    add_api(admin, api, reviewChanges=True)
    assert len(admin.names("orders")) == 3


def test_a_changed_method_or_path_is_held_for_review(admin, api):
    add_api(admin, api, document({"/a": {"post": operation("a", parameter("q"))}}), reviewChanges=True)
    for changed in (
        {"/a": {"put": operation("a", parameter("q"))}},
        {"/a": {"post": operation("a", parameter("q", "header"))}},
    ):
        add_api(admin, api, document(changed), reviewChanges=True)
        assert admin.call("shop/a")["code"] == "TOOL_NOT_ENABLED"
    assert not api.seen


def test_an_uploaded_document_outlives_garbage_collection_with_no_account(admin, api, wait):
    add_api(admin, api, auth="headers")
    for _ in range(3):
        wait(25 * 3600)
        admin.bay.tick()
    elsewhere = admin.on(admin.bay.another_process())
    elsewhere.add_account("shop", "work")
    assert elsewhere.call("shop/listOrders")["ok"]


def test_a_document_at_a_url_is_refreshed_and_a_call_does_not_read_it(admin, api):
    api.answers["/spec"] = reply(ORDERS)
    admin.add_server("shop", api, kind="openapi", documentUrl=f"{api.origin}/spec")
    assert admin.on(admin.bay.another_process()).call("shop/listOrders")["ok"]
    assert len(api.at("/spec")) == 1
    assert "documentUrl" in admin.put(f"{SHOP}/document", ORDERS).error(409)
    for answer, words in [
        (reply(b"", 503), "HTTP 503"),
        (reply(b"<html>"), "web page"),
        (reply(status=302, location="/spec"), "redirects"),
    ]:
        api.answers["/spec"] = answer
        admin.refresh("shop")
        assert words in admin.connector("shop")["sync"]["error"]
        assert len(admin.names("orders")) == 3
    api.answers["/spec"] = reply(YAML)
    admin.refresh("shop")
    assert admin.names("get") == ["shop/get_a"]


WORDS = st.sampled_from(
    [
        "parameters",
        "requestBody",
        "content",
        "schema",
        "properties",
        "items",
        "$ref",
        "name",
        "in",
        "type",
        "required",
        "allOf",
        "enum",
        "nullable",
        "style",
        "encoding",
        "responses",
        "200",
        "application/json",
        "multipart/form-data",
        "query",
        "path",
        "body",
        "formData",
        "file",
        "object",
        "array",
        "format",
        "binary",
        "tags",
        "consumes",
        "security",
        "#/paths",
        "#/definitions/A",
        "#",
    ]
)
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=25,
)


@given(st.sampled_from(["openapi", "swagger"]), ANYTHING, ANYTHING, ANYTHING, WORDS, WORDS)
def test_any_document_gives_valid_tools_or_a_clear_error(field, fields, schema, extra, place, media_type):
    declared = {"name": "a", "in": place, "schema": schema} | (extra if isinstance(extra, dict) else {})
    body = {"content": {media_type: {"schema": schema, "encoding": extra}}}
    item = {"get": fields, "put": {"parameters": [declared]}, "post": {"requestBody": body}, "head": {}}
    given = {field: "3" if field == "openapi" else "2", "paths": {"/{a}": item}, "definitions": {"A": extra}}
    assert "head_a" in tools_of(given | {"security": extra, "servers": extra, "securityDefinitions": fields})
