import math
import time
from concurrent.futures import ThreadPoolExecutor
from typing import get_args, get_type_hints

import httpx2
import pytest
from pydantic.alias_generators import to_camel
from typing_extensions import is_typeddict

import toolbay.client
from tests.parts.upstream import Upstream, tool
from tests.services.waiting.test_questions import two_rounds
from toolbay.client import Client
from toolbay.domain import errors, limits
from toolbay.domain.connectors import SETTINGS
from toolbay.domain.names import mcp_name


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in ("URL", "API_KEY", "PROJECT_ID"):
        monkeypatch.delenv(f"TOOLBAY_{name}", raising=False)


@pytest.fixture
def url(bay):
    with bay.serving() as url:
        yield url


@pytest.fixture
def answering(monkeypatch):
    """A client whose requests get these responses, as from API Gateway or a proxy; and the requests."""
    monkeypatch.setattr(time, "sleep", lambda _: None)

    def make(*responses):
        requests = []

        def answer(request):
            requests.append(request)
            return responses[min(len(requests), len(responses)) - 1]

        return Client("https://bay.example", "key", transport=httpx2.MockTransport(answer)), requests

    return make


def test_the_url_key_and_project_come_from_the_environment(url, admin, monkeypatch):
    admin.add_catalog("crm", [tool("find")])
    admin.patch("/v1/project", {"public": True}).ok()
    monkeypatch.setenv("TOOLBAY_URL", f"{url}/ ")
    with Client() as nobody, pytest.raises(errors.Unauthorized):
        nobody.search("find")
    monkeypatch.setenv("TOOLBAY_PROJECT_ID", admin.project_id)
    with Client() as stranger:
        assert stranger.search("find")["total"] == 1
    monkeypatch.setenv("TOOLBAY_API_KEY", f"{admin.key}\n")
    with Client() as client:
        assert client.project()["projectId"] == admin.project_id
    with Client(api_key=admin.bay.new_project().key) as other, pytest.raises(errors.Forbidden):
        other.project()


def test_a_tool_is_found_by_its_mcp_name_although_that_has_only_the_start_of_a_long_key(url, admin):
    keys = [f"{'long' * 12}-{each}" for each in "ab"]
    for key in keys:
        admin.add_catalog(key, [tool("find")])
    with Client(url, admin.key) as client:
        assert [client.tool(mcp_name(key, "find"))["connectionKey"] for key in keys] == keys


def test_any_text_arrives_as_it_was_given(url, admin):
    name, user = "a/b?c=d&e+f, 100%", "Zoë/../#1"
    admin.add_catalog("crm", [tool(name)])
    with Client(url, admin.key) as client, Client(url, admin.key, user=user) as theirs:
        assert client.tool(f"crm/{name}")["toolName"] == name
        assert theirs.create_key()["user"] == user
        client.delete_user(user)
        assert [each["user"] for each in client.users()] == ["admin"]
        with pytest.raises(errors.BadRequest):
            client.delete_connector("../keys")


def test_a_list_is_followed_through_its_pages(url, admin):
    made = {admin.new_key(f"user{number}").key_id for number in range(120)}
    assert admin.get("/v1/keys").ok()["nextCursor"]
    with Client(url, admin.key) as client:
        listed = list(client.keys())
    assert sorted(each["id"] for each in listed if each["user"] != "admin") == sorted(made)


def test_a_snapshot_over_the_request_limit_goes_compressed(url, admin):
    with Client(url, admin.key) as client:
        client.put_connector("crm")
        assert client.put_snapshot("crm", [tool(f"t{n}", title="x" * 100_000) for n in range(25)])["toolCount"] == 25


def test_a_busy_gateway_is_asked_again_but_a_call_is_never_repeated(answering):
    busy = httpx2.Response(429, json={"message": "Too Many Requests"})
    client, requests = answering(busy, busy, httpx2.Response(200, json={"name": "a"}))
    assert (client.project(), len(requests)) == ({"name": "a"}, 3)
    for act, tries in [(Client.project, 4), (lambda client: client.call("a/b"), 1)]:
        client, requests = answering(busy)
        with pytest.raises(errors.Unavailable, match="429"):
            act(client)
        assert len(requests) == tries


@pytest.mark.parametrize("response", [httpx2.Response(200, text="<html>"), httpx2.Response(404, json=["no"])])
def test_something_else_at_the_address_is_a_plain_error(answering, response):
    with pytest.raises(errors.ToolbayError, match="not Toolbay's"):
        answering(response)[0].project()


def test_the_key_goes_to_no_other_host(answering):
    moved = httpx2.Response(302, headers={"Location": "https://bucket.example/result"})
    client, requests = answering(moved, httpx2.Response(200, json={"content": []}))
    assert client.full_result("https://elsewhere.example/v1/results/r1") == {"content": []}
    sent = [(each.url.host, each.headers.get("authorization")) for each in requests]
    assert sent == [("bay.example", "Bearer key"), ("bucket.example", None)]


def test_a_key_that_is_no_header_is_refused_and_not_shown():
    with pytest.raises(errors.BadRequest) as refused:
        Client(api_key="s3cret\nmore")
    assert "s3cret" not in str(refused.value)


def test_the_type_of_every_answer_and_of_its_parts_can_be_imported_from_the_client():
    def answers_in(annotation):
        if is_typeddict(annotation):
            yield annotation
        for part in get_type_hints(annotation).values() if is_typeddict(annotation) else get_args(annotation):
            yield from answers_in(part)

    methods = [method for name, method in vars(Client).items() if not name.startswith("_")]
    used = {answer for method in methods for hint in get_type_hints(method).values() for answer in answers_in(hint)}
    assert {toolbay.client.SearchAnswer, toolbay.client.ToolHit} <= used
    assert used <= {getattr(toolbay.client, name) for name in toolbay.client.__all__}


def test_the_clients_types_name_every_setting_of_a_connector():
    """A type checker needs them spelled out, so they alone do not follow from the settings' one definition."""
    settings = set(map(to_camel, SETTINGS))
    assert toolbay.client.ConnectorSettings.__annotations__.keys() == settings | {"kind"}
    assert toolbay.client.ConnectorAnswer.__annotations__.keys() == settings | {
        "connectionKey",
        "kind",
        "status",
        "sync",
    }


def test_the_size_of_an_agents_result_is_kept_until_its_default_is_asked_for(url, admin):
    with Client(url, admin.key) as client:
        client.update_project(result_characters=1_000_000)
        assert client.update_project(name="Acme")["resultCharacters"] == 1_000_000
        assert client.update_project(result_characters="default")["resultCharacters"] == 20_000


def test_examples_that_fill_several_answers_come_whole(url, admin, monkeypatch):
    monkeypatch.setattr(limits, "ENCODED_ANSWER_BYTES", 1000)
    given = {f"tool {number}": ["é" * 50] for number in range(7)}
    with Client(url, admin.key) as client:
        client.put_connector("crm")
        client.put_examples("crm", given)
        assert client.examples("crm") == {"examples": given, "generated": {}}
    assert admin.get("/v1/mcp-connectors/crm/examples").ok()["nextCursor"] == "2"


def test_a_call_waits_for_its_approval_and_comes_back_at_a_question(bay, admin, call_threads):
    with Upstream([tool("sign_up")], results={"sign_up": two_rounds}) as server, bay.serving() as url:
        admin.add_server("club", server, questions=True)
        with (
            Client(url, admin.key, "") as boss,
            Client(url, admin.key, "", user="ada") as ada,
            ThreadPoolExecutor(1) as pool,
        ):
            boss.put_rules([{"effect": "approve"}])
            assert ada.call("club/sign_up", wait=0.05)["status"] == "awaiting_approval"
            waiting = pool.submit(ada.call, "club/sign_up", wait=math.inf)
            call_id = boss.decide_call(next(boss.calls())["callId"], approve=True)["callId"]
            question = waiting.result()["question"]
            ada.answer_call(call_id, "accept", {"name": "Ada"}, question_id=question["id"])
            ada.cancel_call(call_id)
            assert ada.stored_call(call_id, wait=math.inf)["code"] == "CANCELLED"
