import gzip
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver

from tests.parts.gateway import CONNECTORS, SEARCH
from tests.parts.upstream import tool
from toolbay.domain.limits import MIB

SNAPSHOT = f"{CONNECTORS}/crm/snapshot"


@pytest.mark.parametrize(
    "spoil", [lambda key: None, lambda key: "sk-other", lambda key: key[:-1], lambda key: key[:40] + "0" * 8 + key[48:]]
)
def test_a_missing_or_wrong_key_gets_401(admin, spoil):
    reply = replace(admin, key=spoil(admin.key)).get(SEARCH)
    assert admin.key[36:84] not in reply.error(401)
    assert reply.headers["www-authenticate"].startswith("Bearer ")


def test_the_scheme_may_have_any_letter_case(admin):
    assert (
        replace(admin, key=None).send("GET", SEARCH, headers={"authorization": f"bearer  {admin.key} "}).status == 200
    )


def test_another_projects_id_gets_403_whether_or_not_it_exists(bay, admin):
    assert admin.get(SEARCH, projectId=admin.project_id.upper()).status == 200
    real, made_up = bay.new_project().project_id, str(uuid.uuid4())
    assert admin.get(SEARCH, projectId=real).error(403) == admin.get(SEARCH, projectId=made_up).error(403)
    admin.put(f"{CONNECTORS}/crm", {"projectId": real}).error(403)


def test_a_key_cannot_be_moved_to_another_project(bay, admin):
    other = bay.new_project().project_id.replace("-", "")
    replace(admin, key=admin.key.replace(admin.project_id.replace("-", ""), other)).get(SEARCH).error(401)


def test_an_admin_acts_as_a_member_and_with_a_members_rights(admin):
    as_zoe = replace(admin, acting_as="zoë@example.com")
    made = as_zoe.post("/v1/keys").ok(201)
    assert (made["user"], made["role"]) == ("zoë@example.com", "member")
    as_zoe.put(f"{CONNECTORS}/crm").error(403)
    assert "Toolbay-User" in replace(admin.new_key("ana"), acting_as="bo").get(SEARCH).error(403)
    assert "Toolbay-User" in admin.send("GET", SEARCH, headers={"Toolbay-User": ""}).error(400)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[]", "object"),
        (b"[" * 100_000, "nested"),
        (b'{"displayname": "x"}', "displayName"),
        (b'{"readOnly": "false"}', "readOnly"),
        (b'{"displayName": "\\ud800"}', "displayName"),
        (b'{"\\ud800": 1}', "body"),
        (b'{"enabledTools": ["a", 1]}', "enabledTools[1]"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_wrong_body_is_explained_and_changes_nothing(admin, body, cause):
    assert cause in admin.put(f"{CONNECTORS}/crm", body).error(400)
    admin.get(f"{CONNECTORS}/crm").error(404)


def test_an_answer_that_lambda_cannot_send_is_explained(aws_bay, monkeypatch):
    admin = aws_bay.new_project()
    size = len(admin.get("/openapi.json").body)
    monkeypatch.setattr("toolbay.domain.limits.LAMBDA_ANSWER_BYTES", size + 5000)  # too little once it is escaped
    assert "Ask for less" in admin.get("/openapi.json").error(500)


def test_a_body_may_be_gzip_that_unpacks_past_the_request_limit(bay, admin):
    admin.put(f"{CONNECTORS}/crm").ok()
    body = json.dumps({"tools": [tool(f"t{n}", "word " * 20_000) for n in range(25)]}).encode()
    assert "2 MiB" in admin.put(SNAPSHOT, body).error(413)
    assert admin.send("PUT", SNAPSHOT, gzip.compress(body, 1), {"Content-Encoding": "gzip"}).ok()["toolCount"] == 25


@pytest.mark.parametrize(
    ("body", "encoding", "status", "cause"),
    [
        (gzip.compress(b" " * (32 * MIB + 1), 1), "gzip", 413, "32 MiB"),
        (gzip.compress(b'{"tools": [' + b"{}," * 2_000_000 + b"{}]}", 1), "gzip", 413, "2,000,000 objects"),
        (gzip.compress(b'{"tools": [' + b"0," * 5001 + b"0]}"), "gzip", 400, "5,000 tools"),
        (gzip.compress(b"{}")[:-4], "gzip", 400, "gzip"),
        (b"{}", "gzip", 400, "gzip"),
        (b"{}", "br", 400, "Content-Encoding"),
    ],
    ids=["bomb", "crowd", "junk", "cut", "plain", "other"],
)
def test_a_wrong_encoding_or_what_it_hides_is_explained(admin, body, encoding, status, cause):
    admin.put(f"{CONNECTORS}/crm").ok()
    assert cause in admin.send("PUT", SNAPSHOT, body, {"Content-Encoding": encoding}).error(status)


def test_an_unknown_route_gets_the_contracts_error(admin):
    admin.get("/v2/anything").error(404)
    admin.post(SEARCH).error(404)


def test_an_unexpected_errors_text_reaches_no_caller(bay, admin, monkeypatch):
    def fail(*_):
        raise RuntimeError("password=hunter2")

    monkeypatch.setattr(type(bay.gateway.backend.table), "query", fail)
    assert "hunter2" not in admin.get(SEARCH).error(500)
    assert "hunter2" not in admin.rpc("tools/list").ok()["error"]["message"]


def test_a_request_keeps_its_own_event_while_another_thread_answers_one(bay, monkeypatch):
    """Powertools has just stored the first event on its class, when a second request runs from start to end."""
    first, second = bay.new_project("first"), bay.new_project("second")
    resolve, waiting, names = APIGatewayHttpResolver._resolve, [second], []

    def after_the_other(resolver):
        if waiting:
            with ThreadPoolExecutor(1) as thread:
                names.append(thread.submit(waiting.pop().get, "/v1/project").result().ok()["name"])
        return resolve(resolver)

    monkeypatch.setattr(APIGatewayHttpResolver, "_resolve", after_the_other)
    names.append(first.get("/v1/project").ok()["name"])
    assert names == ["second", "first"]
