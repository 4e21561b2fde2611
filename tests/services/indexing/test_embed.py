"""From a published index to hybrid answers. The real model is tried in tests/semantic and on the deployed stack."""

import pytest

from tests.parts.gateway import SEARCH
from tests.parts.small_catalog import TopicEncoder
from tests.parts.upstream import tool
from toolbay.services.embedding_model import Model
from toolbay.services.indexing import embed
from toolbay.storage.layout import Layout

TOOLS = [tool("send_mail", "mail letter"), tool("list_files", "files folder"), tool("get_weather", "weather rain")]


def with_model(person, load):
    process = person.bay.another_process()
    process.gateway.model = Model(load)
    return person.on(process)


def hybrid(person, query="correspondence"):
    answer = person.search(query, ranking="hybrid")
    return answer["ranking"], [hit["toolName"] for hit in answer["tools"]]


@pytest.fixture
def encoder():
    return TopicEncoder("mail letter correspondence")


@pytest.fixture
def person(admin, encoder):
    person = with_model(admin, lambda: encoder)
    person.add_catalog("acme", TOOLS)
    return person


def test_hybrid_finds_by_meaning_and_is_the_default_over_mcp(person):
    assert person.names("correspondence") == []
    assert hybrid(person) == ("hybrid", ["send_mail"])
    assert hybrid(person, "zebra") == ("hybrid", [])
    assert person.mcp_call("toolbay_search", {"query": "correspondence"})["structuredContent"]["total"] == 1


def test_hybrid_where_it_is_off_says_how_to_turn_it_on(admin):
    assert "`semantic` extra" in admin.get(SEARCH, query="mail", ranking="hybrid").error(400)


def test_bm25_never_loads_the_model(person):
    loads = []
    assert with_model(person, lambda: loads.append(1)).names("mail") == ["acme/send_mail"]
    assert loads == []


def test_hybrid_keeps_to_the_callers_view(person):
    person.patch("/v1/mcp-connectors/acme", {"disabledTools": ["send_mail"]}).ok()
    assert hybrid(person) == ("hybrid", [])


def test_one_changed_tool_is_one_text_to_embed(person, encoder):
    encoder.asked.clear()
    person.upload("acme", [*TOOLS[:2], tool("get_weather", "weather snow")])
    assert len(encoder.asked) == 1
    assert "snow" in encoder.asked[0]


def test_a_long_build_goes_on_in_later_invocations_and_meanwhile_bm25_answers(admin, encoder, monkeypatch):
    monkeypatch.setattr(embed, "SLICE_SECONDS", 0)
    admin.add_catalog("acme", TOOLS)
    person = with_model(admin, lambda: encoder)
    embedding_jobs = [f'{{"job": "embed_tools", "project_id": "{admin.project_id}"}}']
    for _ in TOOLS:
        assert hybrid(person, "mail") == ("bm25", ["send_mail"])
        assert not person.bay.deliver("build", *embedding_jobs)
        embedding_jobs = person.bay.take("build")
    assert (embedding_jobs, len(encoder.asked)) == ([], len(TOOLS))
    assert hybrid(person) == ("hybrid", ["send_mail"])


def test_turning_the_model_on_later_embeds_what_is_there(admin, encoder):
    admin.add_catalog("acme", TOOLS)
    person = with_model(admin, lambda: encoder)
    person.bay.tick()
    assert hybrid(person) == ("hybrid", ["send_mail"])


def test_vectors_of_another_model_are_never_used_and_are_made_again(person):
    other = with_model(person, lambda: TopicEncoder("weather rain correspondence", identity="other"))
    assert hybrid(other) == ("bm25", [])
    other.bay.settle()
    assert hybrid(other) == ("hybrid", ["get_weather"])


def test_a_model_that_does_not_load_is_logged_and_leaves_bm25_working(person, caplog):
    def load():
        raise OSError("model.onnx is cut short.")

    broken = with_model(person, load)
    broken.upload("acme", TOOLS[:1])
    assert hybrid(broken, "mail") == ("bm25", ["send_mail"])
    assert "model.onnx is cut short." in caplog.text


def test_lost_vectors_are_made_again(person, encoder):
    gateway = person.bay.gateway
    vectors = gateway.records.value(Layout(person.project_id).embedding).vectors
    gateway.backend.blobs.delete(gateway.archive(person.project_id).name("indexes", vectors))
    cold = with_model(person, lambda: encoder)
    assert hybrid(cold) == ("bm25", [])
    cold.bay.settle()
    assert hybrid(with_model(person, lambda: encoder)) == ("hybrid", ["send_mail"])
