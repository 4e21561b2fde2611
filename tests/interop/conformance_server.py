"""What the conformance suite asks for by name. Run as a program, it serves them on PORT."""

import os
from typing import Annotated

import mcp_types as types
from mcp.server.mcpserver import Audio, Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.prompts.base import UserMessage
from mcp.server.mcpserver.tools import Tool
from pydantic import BaseModel, Field

PICTURE = Image(data=b"\x89PNG\r\n\x1a\n", format="png")
NOTE = types.EmbeddedResource(resource=types.TextResourceContents(uri="test://note", mime_type="text/plain", text="Hi"))
CONTACT = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
    "properties": {"address": {"$ref": "#/$defs/address"}, "contactMethod": {}, "phone": {}, "email": {}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}


class Person(BaseModel):
    name: str


def fail():
    raise ToolError("This tool always fails.")


def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]):
    return region


async def progress(context: Context):
    for done in 0, 50, 100:
        await context.report_progress(done, 100)
    return "Done."


async def log(context: Context):
    for step in "started", "processing data", "completed":
        await context.info(step)
    return "Done."


async def sample(prompt: str, context: Context):
    message = types.SamplingMessage(role="user", content=types.TextContent(text=prompt))
    return str(await context.session.create_message([message], max_tokens=100, related_request_id=context.request_id))


async def elicit(message: str, context: Context):
    return str(await context.elicit(message, Person))


def asking(key, state=None):
    question = types.ElicitRequestFormParams(message="Your name?", requested_schema=Person.model_json_schema())
    return types.InputRequiredResult(input_requests={key: types.ElicitRequest(params=question)}, request_state=state)


def ask_for_input(context: Context) -> str | types.InputRequiredResult:
    return "Hello." if context.input_responses else asking("user_name")


def ask_with_state(context: Context) -> str | types.InputRequiredResult:
    return "state-ok" if context.request_state == "kept" else asking("confirm", "kept")


def ask_twice(context: Context) -> str | types.InputRequiredResult:
    state = context.request_state
    return "Done." if state == "second" else asking("step2", "second") if state else asking("step1", "first")


def with_arguments(arg1: str, arg2: str):
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


def with_resource(resourceUri: str):  # noqa: N803 (the suite's name)
    return [UserMessage(NOTE), UserMessage(f"Process {resourceUri}.")]


def data_of(id: str):  # noqa: A002 (the suite's name)
    return f"Data for ID: {id}"


def add_resources_and_prompts(server):
    server.resource("test://static-text", name="text", description="Text.", mime_type="text/plain")(lambda: "Text.")
    server.resource("test://static-binary", name="image", description="A picture.", mime_type="image/png")(
        lambda: PICTURE.data
    )
    server.resource("test://template/{id}/data", name="data", description="Data.")(data_of)
    for name, function in PROMPTS.items():
        server.prompt(name, description=name)(function)

    @server.completion()
    async def complete(reference, argument, context):
        return types.Completion(values=["paris", "park"])


PROMPTS = {
    "test_simple_prompt": lambda: "A simple prompt.",
    "test_prompt_with_arguments": with_arguments,
    "test_prompt_with_embedded_resource": with_resource,
    "test_prompt_with_image": lambda: [UserMessage(PICTURE.to_image_content()), UserMessage("Describe it.")],
    "test_input_required_result_prompt": ask_for_input,
}
FUNCTIONS = {
    "test_simple_text": lambda: "Some text.",
    "test_image_content": lambda: PICTURE,
    "test_audio_content": lambda: Audio(data=b"RIFF", format="wav"),
    "test_embedded_resource": lambda: NOTE,
    "test_multiple_content_types": lambda: ["Some text.", PICTURE, NOTE],
    "test_error_handling": fail,
    "test_custom_headers": route,
    "test_logging_tool": log,
    "test_streaming_elicitation": ask_for_input,
    "test_input_required_result_elicitation": ask_for_input,
    "test_input_required_result_request_state": ask_with_state,
    "test_input_required_result_tampered_state": ask_with_state,
    "test_input_required_result_multi_round": ask_twice,
    # The gateway does not relay what these send. They are here so that the baseline will notice if it starts to.
    "test_tool_with_progress": progress,
    "test_tool_with_logging": log,
    "test_sampling": sample,
    "test_elicitation": elicit,
}

if __name__ == "__main__":
    tools = [Tool.from_function(function, name, description=name) for name, function in FUNCTIONS.items()]
    contact = Tool.from_function(lambda: "Saved.", "json_schema_2020_12_tool", description="Saves a contact.")
    server = MCPServer("fixture", tools=[*tools, contact.model_copy(update={"parameters": CONTACT})], log_level="ERROR")
    add_resources_and_prompts(server)
    server.run("streamable-http", host="127.0.0.1", port=int(os.environ["PORT"]))
