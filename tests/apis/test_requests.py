"""What an API is sent for a call's arguments, and what the caller gets of its answer."""

import json
from base64 import b64decode, b64encode
from threading import Event
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.parts.api import add_api, document, operation, parameter, reply
from tests.parts.gateway import CONNECTORS
from toolbay.domain import limits
from toolbay.upstream.errors import InvalidParams
from toolbay.upstream.openapi.requests import build_request

PNG = b"\x89PNG\r\n\x1a\n\0\0"
FORM, PARTS = "application/x-www-form-urlencoded", "multipart/form-data"
FILE = {"type": "string", "format": "binary"}


@pytest.fixture
def send(admin, api):
    """Gives what the API saw of one call of one operation."""

    def call(declared, arguments, path="/a", method="post"):
        add_api(admin, api, document({path: {method: declared}}))
        answer = admin.call("shop/op", arguments)
        assert answer["ok"], answer
        return api.last

    return call


@pytest.mark.parametrize(
    ("kind", "style", "value", "query"),
    [
        ("array", {"explode": False}, [1, 2], "p=1,2"),
        ("array", {"explode": False}, ["a,b", "c d"], "p=a%2Cb,c%20d"),
        ("array", {}, [1, 2], "p=1&p=2"),
        ("array", {"style": "pipeDelimited"}, [1, 2], "p=1%7C2"),
        ("array", {"style": "spaceDelimited"}, [1, 2], "p=1%202"),
        ("object", {"style": "deepObject"}, {"eq": "x", "in": [0]}, "p%5Beq%5D=x&p%5Bin%5D%5B0%5D=0"),
        ("object", {}, {"a": 1, "b": "&"}, "a=1&b=%26"),
        ("object", {"explode": False}, {"a": 1, "b": 2}, "p=a,1,b,2"),
        ("object", {"content": {"application/json": {}}}, {"a": 1}, "p=%7B%22a%22%3A1%7D"),
        ("integer", {}, 0, "p=0"),
        ("integer", {}, 7.0, "p=7"),
        ("boolean", {}, False, "p=false"),
        ("string", {}, "", "p="),
        ("string", {}, None, ""),
    ],
)
def test_a_query_is_written_in_its_style(send, kind, style, value, query):
    seen = send(operation("op", parameter("p", kind=kind, **style)), {"p": value})
    assert seen.target.partition("?")[2] == query


@pytest.mark.parametrize(
    ("style", "path"),
    [({}, "1,2"), ({"style": "label", "explode": True}, ".1.2"), ({"style": "matrix", "explode": True}, ";p=1;p=2")],
)
def test_a_path_is_written_in_its_style(send, style, path):
    assert send(operation("op", parameter("p", "path", "array", **style)), {"p": [1, 2]}, "/{p}").path == f"/v1/{path}"


def test_parameters_that_share_a_name_or_have_an_odd_one(admin, api):
    own = [
        parameter("id"),
        parameter("$filter"),
        parameter("body"),
        parameter("X-Trace", "header"),
        parameter("s", "cookie"),
    ]
    item = {
        "parameters": [parameter("id", "path"), parameter("body", kind="integer")],
        "put": operation("op", *own, body={}),
    }
    add_api(admin, api, document({"/a/{id}": item}))
    arguments = {
        "id": "a/b ü",
        "id_query": "2",
        "$filter": "x",
        "body_query": "y",
        "X-Trace": "t",
        "s": "; x",
        "body": 0,
    }
    assert not admin.mcp_call("shop_op", arguments)["isError"]
    seen = api.last
    assert seen.path == "/v1/a/a%2Fb%20%C3%BC"
    assert dict(seen.query) == {"id": "2", "$filter": "x", "body": "y"}
    assert (seen.headers["x-trace"], seen.headers["cookie"], seen.body) == ("t", "s=%3B%20x", b"0")


@pytest.mark.parametrize(
    ("media_type", "schema", "value", "sent"),
    [
        ("application/vnd.api+json", {"type": "object"}, {"a": "é"}, '{"a": "é"}'.encode()),
        ("application/json", {"type": "array"}, [1], b"[1]"),
        ("application/json", {"type": "string"}, "a", b'"a"'),
        ("text/plain", {"type": "string"}, "a\n", b"a\n"),
        ("text/plain", {"type": "string"}, '{"a": 1}', b'{"a": 1}'),
        ("application/xml", {"type": "object"}, "<a/>", b"<a/>"),
        ("image/png", FILE, {"base64": b64encode(PNG).decode()}, PNG),
    ],
)
def test_a_body_is_sent_as_declared(send, media_type, schema, value, sent):
    seen = send(operation("op", body=schema, media_type=media_type), {"body": value})
    assert (seen.headers["content-type"], seen.body) == (media_type, sent)


def test_a_form_with_nested_objects(send):
    declared = operation("op", body={"type": "object"}, media_type=FORM, encoding={"items": {"style": "deepObject"}})
    seen = send(declared, {"body": {"items": [{"price": {"id": "p"}}], "tags": ["a", "b"], "meta": {"a": 1}, "n": 0}})
    assert seen.form == [("items[0][price][id]", "p"), ("tags", "a"), ("tags", "b"), ("meta", '{"a":1}'), ("n", "0")]


def test_each_file_of_a_multipart_body_has_a_filename(send):
    schema = {"allOf": [{"properties": {"one": FILE}}, {"properties": {"many": {"type": "array", "items": FILE}}}]}
    picture = {"filename": "a.png", "base64": b64encode(PNG).decode()}
    body = {"one": "words", "many": [picture], "title": "T", "meta": {"a": 1}}
    assert send(operation("op", body=schema, media_type=PARTS), {"body": body}).parts == [
        ("one", "one", "application/octet-stream", b"words"),
        ("many", "a.png", "image/png", PNG),
        ("title", None, None, b"T"),
        ("meta", None, "application/json", b'{"a":1}'),
    ]


@pytest.mark.parametrize(
    ("schema", "is_list"),
    [
        ({"anyOf": [{"type": "array", "items": FILE}, {"type": "null"}]}, True),
        ({"allOf": [{"$ref": "#/components/schemas/File"}]}, False),
        ({"oneOf": [{"$ref": "#/components/schemas/File"}, {"type": "null"}]}, False),
        ({}, False),
    ],
)
@pytest.mark.parametrize("name", ["photo", "file"])
def test_each_way_to_declare_a_file(admin, api, schema, is_list, name):
    encoding = {name: {"contentType": "image/png"}} if name == "photo" else None
    declared = operation("op", body={"properties": {name: schema}}, media_type=PARTS, encoding=encoding)
    add_api(admin, api, document({"/a": {"post": declared}}, components={"schemas": {"File": FILE}}))
    picture = {"filename": "a.png", "base64": b64encode(PNG).decode()}
    assert admin.call("shop/op", {"body": {name: [picture] if is_list else picture}})["ok"]
    assert api.last.parts == [(name, "a.png", "image/png", PNG)]


def test_a_file_that_is_the_body_keeps_its_type(send):
    seen = send(operation("op", body=FILE, media_type="image/*"), {"body": {"text": "a", "mimeType": "image/jpeg"}})
    assert seen.headers["content-type"] == "image/jpeg"


def test_a_required_parameter_gets_its_default_and_an_optional_one_does_not(send):
    given = [parameter(name, schema={"default": "1"}, required=name == "v") for name in ("v", "other")]
    assert send(operation("op", *given), {}).query == [("v", "1")]


def test_a_method_in_capitals_and_a_path_as_express_writes_it(send):
    assert send(operation("op", parameter("id", "path")), {"id": "7"}, "/u/:id/:a", "GET").path == "/v1/u/7/:a"


def test_swaggers_body_form_data_and_files(admin, api):
    def field(name, place="formData", kind="string", **more):
        return {"name": name, "in": place, "type": kind, **more}

    paths = {
        "/json": {"post": operation("json", {"name": "x", "in": "body", "schema": {"$ref": "#/definitions/X"}})},
        "/form": {
            "post": operation("form", field("a", kind="array"), field("q", "query", "array", collectionFormat="multi"))
        },
        "/file": {"post": operation("file", field("f", kind="file", required=True))},
    }
    add_api(admin, api, {"swagger": "2.0", "paths": paths, "definitions": {"X": {"required": ["n"]}}})
    assert admin.call("shop/json", {"body": {}})["code"] == "INVALID_ARGUMENTS"
    admin.call("shop/json", {"body": {"n": 1}})
    assert json.loads(api.last.body) == {"n": 1}
    admin.call("shop/form", {"body": {"a": [1, 2]}, "q": [1, 2]})
    assert (api.last.target, api.last.body) == ("/v1/form?q=1&q=2", b"a=1,2")
    admin.call("shop/file", {"body": {"f": {"filename": "a.txt", "text": "é"}}})
    assert api.last.parts == [("f", "a.txt", "text/plain", "é".encode())]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        *[({"id": value}, "path") for value in ("..", ".", "../../admin", "a/../b", "..\\b", "..;x", "")],
        ({"id": "a", "X-Trace": "a\r\nX-Admin: 1"}, "one line"),
        ({"id": "a", "Authorization": "Bearer other"}, "no argument Authorization"),
        ({"id": "a", "title": "beside the body"}, "inside body"),
        ({"id": "a", "body": {"f": {"base64": "!"}}}, "not base64"),
        ({"id": "a", "body": {"f": {"text": "a", "mimeType": "a/b\r\nX: y"}}}, "mimeType"),
        ({"id": "a" * 70_000}, "URL"),
    ],
)
def test_arguments_that_cannot_be_sent_are_refused(admin, api, arguments, words):
    own = parameter("id", "path"), parameter("X-Trace", "header"), parameter("Authorization", "header")
    declared = operation("op", *own, body={"properties": {"f": FILE}}, media_type=PARTS)
    add_api(admin, api, document({"/a/{id}/b": {"post": declared}}))
    answer = admin.call("shop/op", arguments)
    assert (answer["code"], words in answer["message"], api.seen) == ("INVALID_ARGUMENTS", True, []), answer


PIECES = st.lists(
    st.sampled_from([".", "..", "/", "\\", "%2e", "%2F", "?", "#", ";", "@", "a", "é", " ", "{b}"]), max_size=5
)


@given(PIECES.map("".join), PIECES.map("".join))
def test_no_value_leaves_its_operations_path(a, b):
    parameters = [{"argument": n, "name": n, "place": "path", "style": "simple", "explode": False} for n in "ab"]
    template = {"method": "GET", "path": "/x/{a}/{b}/y", "parameters": parameters}
    try:
        url = build_request(template, "https://api.example/v1/", {"a": a, "b": b}, {}).url
    except InvalidParams:
        assert not (a and b) or "." in a + b
    else:
        assert (url.host, url.query) == ("api.example", b"")
        assert [unquote(each) for each in url.raw_path.decode().split("/")] == ["", "v1", "x", a, b, "y"]


@pytest.fixture
def answered(admin, api):
    add_api(admin, api)

    def call(answer):
        api.answers["/v1/orders"] = answer
        return admin.mcp_call("shop_listOrders")

    return call


def test_an_answer_has_its_status_its_body_and_the_headers_for_paging(answered):
    result = answered(reply([1], link='<a>; rel="next"', x_total_count="9", set_cookie="s=1", x_auth_token="t"))
    headers = {"content-type": "application/json", "link": '<a>; rel="next"', "x-total-count": "9"}
    assert result["content"] == [{"type": "text", "text": "[1]"}]
    assert result["structuredContent"] == {"status": 200, "body": [1], "headers": headers}


def test_any_answer_is_passed_on(answered, api):
    (picture,) = answered(reply(PNG, content_type="image/png"))["content"]
    assert (picture["type"], b64decode(picture["data"])) == ("image", PNG)
    (file,) = answered(reply(b"\xff\0", content_type="application/zip"))["content"]
    assert b64decode(file["resource"]["blob"]) == b"\xff\0"
    assert answered(reply(status=204))["structuredContent"] == {"status": 204, "body": None, "headers": {}}
    assert answered(reply(b"{broken", content_type="application/json"))["structuredContent"]["body"] == "{broken"
    assert answered(reply(b"\xe9", content_type="text/plain; charset=latin-1"))["content"][0]["text"] == "é"
    assert answered(reply(b"a", content_type="text/plain; charset=hex"))["content"][0]["text"] == "a"
    moved = answered(reply(status=302, location=f"{api.origin}/elsewhere"))
    assert moved["structuredContent"]["headers"]["location"].endswith("/elsewhere")
    assert not api.at("/elsewhere")


@pytest.mark.parametrize("status", [400, 401, 404, 429, 500])
def test_a_status_from_400_up_is_a_tool_error(answered, status):
    result = answered(reply({"message": "No"}, status))
    assert (result["isError"], result["structuredContent"]["status"]) == (True, status)
    assert result["content"] == [{"type": "text", "text": '{"message": "No"}'}]


def test_a_cookie_does_not_reach_the_next_call(answered, api):
    answered(reply(set_cookie="session=1"))
    answered(reply())
    assert "cookie" not in api.last.headers


def test_a_large_answer_is_read_on_once_and_with_its_headers(admin, api):
    add_api(admin, api)
    api.answers["/v1/orders"] = reply([{"id": n, "note": "x" * 100} for n in range(1000)], x_next_page="2")
    result_id = admin.agent("toolbay_read", name="shop/listOrders")["_meta"]["toolbay/resultId"]
    selected = admin.agent("toolbay_result", id=result_id, select='[body[-1].id, headers."x-next-page"]')
    assert '[999,"2"]' in selected["content"][0]["text"].replace(" ", "")
    assert "body" not in admin.agent("toolbay_result", id=result_id, find="status")["content"][0]["text"]


def test_an_answer_is_bounded_in_size_and_time(admin, api):
    add_api(admin, api, timeoutSeconds=1)
    release = Event()
    api.answers["/v1/orders"] = lambda _: release.wait(10) and reply()
    late = admin.call("shop/createOrder")
    release.set()
    assert (late["code"], "may have run" in late["message"]) == ("TIMEOUT", True)
    admin.patch(f"{CONNECTORS}/shop", {"timeoutSeconds": None}).ok()
    api.answers["/v1/orders"] = reply(b"x" * (limits.UPSTREAM_ANSWER_BYTES + 1))
    assert "is larger than" in admin.call("shop/createOrder")["message"]
    api.answers["/v1/orders"] = reply(b"[" + b"{}," * 3_000_000 + b"{}]", content_type="application/json")
    assert "too large" in admin.call("shop/createOrder")["message"]
    assert len(api.seen) == 3


def test_every_request_passes_the_address_guard(admin, api):
    add_api(admin, api)
    api.answers["/spec"] = reply({})
    admin.add_server("live", api, kind="openapi", documentUrl=f"{api.origin}/spec")
    api.seen.clear()
    guarded = admin.on(admin.bay.another_process(upstream_reach="public"))
    assert "will not connect" in guarded.call("shop/listOrders")["message"]
    guarded.refresh("live")
    assert "will not connect" in guarded.connector("live")["sync"]["error"]
    assert "documentUrl" in guarded.patch(f"{CONNECTORS}/live", {"documentUrl": f"{api.origin}/b"}).error(400)
    assert not api.seen


def test_rules_and_approvals_hold_for_an_api(admin, api, call_threads):
    add_api(admin, api)
    rules = [{"effect": "confirm", "tools": ["shop/deleteOrder"]}, {"effect": "deny", "tools": ["shop/create*"]}]
    admin.put("/v1/project/rules", {"rules": rules}).ok()
    assert admin.call("shop/createOrder")["code"] == "TOOL_NOT_ENABLED"
    waiting = admin.call("shop/deleteOrder", {"id": "7"})
    assert (waiting["code"], api.seen) == ("PENDING", [])
    admin.decide(waiting).ok()
    assert admin.stored(waiting, wait=10)["structuredContent"]["status"] == 200
    assert (api.last.method, api.last.path) == ("DELETE", "/v1/orders/7")
