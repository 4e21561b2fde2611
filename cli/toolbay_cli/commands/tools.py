"""`search` and `call`."""

import json
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toolbay.client import Client
from toolbay.domain import names
from toolbay.domain.errors import BadRequest, NotFound
from toolbay.domain.tools import Tool
from toolbay_cli import terminal, waiting
from toolbay_cli.options import AsUser, Data, Json, Ranking
from toolbay_cli.target import open_target

if TYPE_CHECKING:
    from toolbay.client import SearchAnswer, ToolHit

app = typer.Typer()

_DESCRIPTION_CHARACTERS = 120


@app.command()
def search(
    query: Annotated[list[str] | None, typer.Argument(help="What the tool should do. Left out, it lists.")] = None,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="A connector or a provider.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Show the one tool of this name, with its schema.")] = False,
    limit: Annotated[int, typer.Option(help="From 1 to 100.")] = 10,
    offset: Annotated[int, typer.Option(help="How many to skip.")] = 0,
    ranking: Ranking = "bm25",
    suggest: Annotated[bool, typer.Option("--suggest", help="Also name services that are not connected.")] = False,
    data: Data = None,
    user: AsUser = None,
    as_json: Json = False,
) -> None:
    """Find tools.

    \b
    toolbay search post a message
    toolbay search --namespace github
    toolbay search --schema github/create_issue
    """
    text = " ".join(query or ())
    with open_target(data, user, with_model=ranking == "hybrid") as target:
        if ranking == "hybrid":
            with target.working():
                waiting.until_hybrid(target)
        answer = target.client.search(
            text,
            namespace=namespace or (names.key_part(text) if schema else None),
            limit=limit,
            offset=offset,
            ranking=ranking,
            suggest=suggest,
            include_input_schema=schema,
        )
    if as_json:
        terminal.show_json(answer)
    elif schema:
        _show_tool(answer, text)
    else:
        _show_found(answer, offset)
    if text and answer["total"] and not schema and answer["ranking"] != ranking:
        terminal.note("Hybrid ranking is not ready, so BM25 answered.")


def _show_tool(answer: "SearchAnswer", name: str) -> None:
    if not answer["tools"]:
        raise NotFound(f"There is no tool {name!r}. A name is written as connector/tool.")
    tool = answer["tools"][0]
    terminal.say(f"{tool['name']} ({_use(tool)})\n\n{tool['description']}\n")
    terminal.show_json(tool["inputSchema"])


def _show_found(answer: "SearchAnswer", offset: int) -> None:
    if answer["kind"] == "connectors":
        rows = [(each["connectionKey"], each["toolCount"], each["displayName"]) for each in answer["connectors"]]
        empty = "Nothing is on this page." if offset else "There are no tools yet. Add some with `toolbay import FILE`."
        terminal.show_table(("Connector", "Tools", "Name"), rows, empty=empty)
    else:
        hits = [(each["name"], f"{each['score']:.2f}", _use(each), _summary(each)) for each in answer["tools"]]
        terminal.show_table(("Tool", "Score", "Use", "Description"), hits, empty="No tool was found.")
    if (shown := offset + len(answer["connectors"] or answer["tools"])) < answer["total"]:
        terminal.note(f"{answer['total']:,} in all. For the next ones, add --offset {shown}.")
    for each in answer.get("suggestions", ()):
        terminal.say(f"Not connected yet: {terminal.cell(each['displayName'])}, at {each['connectUrl']}")


def _use(tool: "ToolHit") -> str:
    return "search-only" if not tool["callable"] else "read" if tool["isReadOnly"] else "write"


def _summary(tool: "ToolHit") -> str:
    text = " ".join(tool["description"].split())
    return text if len(text) <= _DESCRIPTION_CHARACTERS else f"{text[: _DESCRIPTION_CHARACTERS - 1]}…"


@app.command()
def call(
    name: Annotated[str, typer.Argument(help="As search shows it: connector/tool.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(help="NAME=VALUE pairs, one JSON object, or - to read one from the input.")
    ] = None,
    account: Annotated[str | None, typer.Option(help="An account's id or label, or '*' to read from all.")] = None,
    data: Data = None,
    user: AsUser = None,
    as_json: Json = False,
) -> None:
    """Run a tool. The exit code is 1 if it is refused or fails.

    \b
    toolbay call notes/read_note title=Groceries --account home
    toolbay call notes/read_note '{"title": "Groceries"}'
    """
    with open_target(data, user) as target:
        answer = target.client.call(name, _read_arguments(target.client, name, arguments or []), account=account)
        whole = target.client.full_result(answer["resultUrl"]) if "resultUrl" in answer and not as_json else answer
    if as_json:
        terminal.show_json(answer)
    elif not answer["ok"]:
        terminal.note(f"{answer['code']}: {answer['message']}")
    elif whole["content"] or "structuredContent" not in whole:
        terminal.say("\n".join(map(_block_text, whole["content"])))
    else:
        terminal.show_json(whole["structuredContent"])
    raise typer.Exit(0 if answer["ok"] else 1)


def _read_arguments(client: Client, name: str, words: list[str]) -> dict[str, Any]:
    if words == ["-"] or (len(words) == 1 and words[0].lstrip().startswith("{")):
        try:
            arguments = json.loads(sys.stdin.buffer.read() if words == ["-"] else words[0])
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"The arguments are not valid JSON: {error}.") from None
        if not isinstance(arguments, dict):
            raise BadRequest("The arguments must be a JSON object.")
        return arguments
    if not all("=" in word for word in words):
        raise BadRequest("Give the arguments as NAME=VALUE pairs, or as one JSON object.")
    parameters = {}
    with suppress(NotFound):  # the call itself says more: the nearest names, or where to connect
        parameters = Tool(dict(client.tool(name))).parameters if words else {}
    pairs = (word.split("=", 1) for word in words)
    return {parameter: _value(text, parameters.get(parameter)) for parameter, text in pairs}


def _value(text: str, schema: object) -> object:
    """`zip=01234` and `title=2024` stay text where the tool takes text."""
    if not _takes_text(schema):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _takes_text(schema: object) -> bool:
    match schema:
        case {"type": "string"}:
            return True
        case {"type": list(choices)} | {"anyOf": list(choices)} | {"oneOf": list(choices)}:
            return any(choice == "string" or _takes_text(choice) for choice in choices)
    return False


def _block_text(block: dict[str, Any]) -> str:
    match block:
        case {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}} | {"uri": str(text)}:
            return text
    return f"({block.get('mimeType') or block.get('type')}; --json has its data)"
