"""`search`, `call`, `resources` and `prompts`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toolbay.client import Client
from toolbay.domain import names
from toolbay.domain.errors import NotFound
from toolbay.domain.tools import Tool
from toolbay_cli import following, terminal, waiting
from toolbay_cli.arguments import read_arguments
from toolbay_cli.options import AsUser, Data, Json, Key, Ranking, Wait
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
    wait: Wait = False,
    data: Data = None,
    user: AsUser = None,
    as_json: Json = False,
) -> None:
    """Run a tool. The exit code is 1 if it is refused, fails, or waits for a person.

    \b
    toolbay call notes/read_note title=Groceries --account home
    toolbay call notes/read_note '{"title": "Groceries"}'
    toolbay call docs/resources/read uri=docs://handbook
    toolbay call docs/prompts/get '{"name": "summarize", "arguments": {"topic": "leave"}}'
    """
    with open_target(data, user) as target:
        client = target.client
        given = read_arguments(arguments or [], lambda: _input_schema(client, name))
        answer = following.until_ended(target, client.call(name, given, account=account), waits_for_people=wait)
        following.show_and_exit(client, answer, as_json=as_json)


def _input_schema(client: Client, name: str) -> dict[str, Any]:
    with suppress(NotFound):  # the call itself says more: the nearest names, or where to connect
        return Tool(dict(client.tool(name))).input_schema
    return {}


@app.command()
def resources(key: Key, data: Data = None, user: AsUser = None, as_json: Json = False) -> None:
    """List a connector's resources and their templates. The tool CONNECTOR/resources/read reads one.

    \b
    toolbay resources docs
    """
    with open_target(data, user) as target:
        found = {
            "resources": [*target.client.resources(key)],
            "resourceTemplates": [*target.client.resource_templates(key)],
        }
    if as_json:
        terminal.show_json(found | {"nextCursor": None})
        return
    rows = [
        (each.get("uri") or each["uriTemplate"], each["name"], each.get("description"))
        for part in found.values()
        for each in part
    ]
    terminal.show_table(
        ("URI", "Name", "Description"), rows, empty="It has none that you may read. Is its `resources` on?"
    )


@app.command()
def prompts(key: Key, data: Data = None, user: AsUser = None, as_json: Json = False) -> None:
    """List a connector's prompts. The tool CONNECTOR/prompts/get fetches one.

    \b
    toolbay prompts docs
    """
    with open_target(data, user) as target:
        found = list(target.client.prompts(key))
    if as_json:
        terminal.show_json({"prompts": found, "nextCursor": None})
        return
    rows = [(each["name"], [it["name"] for it in each["arguments"]], each.get("description")) for each in found]
    terminal.show_table(
        ("Prompt", "Arguments", "Description"), rows, empty="It has none that you may use. Is its `prompts` on?"
    )
