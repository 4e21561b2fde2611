"""Each client against a stand-in. botocore checks every request to Bedrock against its own model of the service."""

import json
import threading
from contextlib import closing

import botocore.session
import pytest
from botocore.validate import validate_parameters

from tests.parts.language_model import LanguageModel, Raw, converse_answer
from toolbay.domain.errors import ToolbayError
from toolbay.llm import openai_compatible
from toolbay.llm.chat import ChatError, Throttled, Turn, Unusable
from toolbay.settings import Settings
from toolbay.wiring import chat_model

TURNS = [Turn("user", "first"), Turn("assistant", "second"), Turn("user", '{"tool": "a"}')]


@pytest.fixture
def model(monkeypatch):
    with LanguageModel() as running:
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", running.origin)
        yield running


@pytest.fixture
def bedrock(model):
    with closing(chat_model(Settings(llm_model="us.maker.model-v1:0"))) as chat:
        yield chat


@pytest.fixture(scope="module")
def converse():
    return botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")


def test_bedrock_is_asked_through_converse_and_its_reasoning_is_left_out(model, bedrock, converse):
    validate_parameters(converse_answer("Hello"), converse.output_shape)
    model.script.append("Hello")
    assert bedrock.answer("Be brief", TURNS) == "Hello"
    (request,) = model.received
    assert request.path == "/model/us.maker.model-v1%3A0/converse"
    assert "/bedrock/aws4_request" in request.headers["authorization"]
    assert request.body["system"] == [{"text": "Be brief"}]


def test_each_error_that_bedrock_declares_is_told_apart_and_tried_once(model, bedrock, converse):
    kinds = {}
    for shape in converse.error_shapes:
        body = json.dumps({"message": "a private description"}).encode()
        model.script.append(Raw(shape.metadata["error"]["httpStatusCode"], body, (("X-Amzn-ErrorType", shape.name),)))
        with pytest.raises(ChatError) as raised:
            bedrock.answer("Be brief", TURNS)
        assert "private" not in str(raised.value)
        kinds[shape.name] = raised.type
    special = {name: kind for name, kind in kinds.items() if kind is not ChatError}
    assert special == {"ThrottlingException": Throttled, "ValidationException": Unusable}
    assert len(model.received) == len(kinds)


@pytest.mark.parametrize("given", ["/v1/?version=2", "/v1/chat/completions?version=2"])
def test_the_url_keeps_its_query_and_no_key_is_sent_unless_one_is_set(model, given):
    with closing(chat_model(Settings(llm_model="tiny", llm_url=model.origin + given))) as chat:
        chat.answer("Be brief", TURNS)
    (request,) = model.received
    assert (request.path, "authorization" in request.headers) == ("/v1/chat/completions?version=2", False)


def test_a_silent_server_is_given_up_on_and_a_redirect_gets_no_key(model, monkeypatch):
    settings, released = Settings(llm_model="tiny", llm_url=model.origin, llm_api_key="key"), threading.Event()
    model.script += [Raw(307, headers=(("Location", "/elsewhere"),)), released.wait]
    with closing(chat_model(settings)) as chat, pytest.raises(ChatError, match="HTTP 307"):
        chat.answer("Be brief", TURNS)
    monkeypatch.setattr(openai_compatible, "ANSWER_SECONDS", 0.05)
    with closing(chat_model(settings)) as chat, pytest.raises(ChatError, match="Timeout"):
        chat.answer("Be brief", TURNS)
    released.set()


def test_the_key_comes_from_parameter_store(model, emulator, monkeypatch, request):
    for name, value in emulator.environment.items():
        monkeypatch.setenv(name, value)
    name = f"/toolbay/{request.node.name}"
    with closing(chat_model(Settings(llm_model="tiny", llm_url=model.origin, llm_api_key_parameter=name))) as chat:
        with pytest.raises(ToolbayError, match="Put the model's API key there"):
            chat.answer("Be brief", TURNS)
        emulator.clients["ssm"].put_parameter(Name=name, Value="stored", Type="SecureString")
        chat.answer("Be brief", TURNS)
    assert model.received[0].headers["authorization"] == "Bearer stored"
