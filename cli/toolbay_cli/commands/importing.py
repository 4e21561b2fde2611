"""`import`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from toolbay.domain import names
from toolbay.domain.connectors import Auth
from toolbay.domain.errors import BadRequest
from toolbay_cli import options, terminal
from toolbay_cli.options import Data, DropAccounts, Prompts, Questions, Resources
from toolbay_cli.target import open_target

if TYPE_CHECKING:
    from toolbay_cli.files.entries import Entry
    from toolbay_cli.importing import Outcome

app = typer.Typer()


@app.command("import")
def import_(
    file: Annotated[
        Path,
        typer.Argument(help="A client's config, a server.json, a catalog, a tools/list result or an OpenAPI document."),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan. Nothing is started or saved.")] = False,
    key: Annotated[str | None, typer.Option(help="The connector's key, for a file with one server.")] = None,
    url: Annotated[str | None, typer.Option(metavar="BASE", help="Where an OpenAPI document's requests go.")] = None,
    auth: Annotated[
        Literal["none", "headers", "oauth"] | None, typer.Option(help="How that API's accounts sign in.")
    ] = None,
    shared: Annotated[bool, typer.Option("--shared", help="Let the whole project use the new accounts.")] = False,
    resources: Resources = None,
    prompts: Prompts = None,
    questions: Questions = None,
    drop_accounts: DropAccounts = False,
    data: Data = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Add or update the servers of a file.

    It starts the commands that the file names, and returns when the tools can be found.
    The exit code is 1 if any server failed.

    \b
    toolbay import ~/.cursor/mcp.json --dry-run
    toolbay import ~/.codex/config.toml
    toolbay import tools.json --key crm
    toolbay import openapi.yaml --url https://api.example.com/v1 --key billing
    """
    if auth and url is None:
        raise BadRequest("--auth is for an OpenAPI document, and so needs --url.")
    switches = {"resources": resources, "prompts": prompts, "questions": questions}
    entries = [_with_switches(each, switches) for each in _read(file, key, url, auth, dry_run=dry_run)]
    if dry_run:
        plan = [_planned(entry) for entry in entries]
        rows = [(each["key"], each["kind"], [each["source"], *each["notes"]]) for each in plan]
        if as_json:
            terminal.show_json({"servers": plan})
        else:
            _show_rows(("Connector", "Kind", "From"), rows)
        raise typer.Exit(int(any(each["kind"] == "failed" for each in plan)))

    from toolbay_cli.importing import Importer

    with open_target(data) as target, terminal.progress() as on_progress:
        embeds = target.folder is not None and target.folder.gateway.settings.semantic == "on"
        importer = Importer(target, shared=shared, drop_accounts=drop_accounts, on_progress=on_progress, embeds=embeds)
        outcomes = importer.run(entries)
    if as_json:
        terminal.show_json({"servers": [_as_json(each) for each in outcomes]})
    else:
        _show_outcomes(outcomes)
    raise typer.Exit(int(any(each.error for each in outcomes)))


def _read(file: Path, key: str | None, url: str | None, auth: Auth | None, *, dry_run: bool) -> list["Entry"]:
    from toolbay_cli.files.api_documents import read_api
    from toolbay_cli.files.servers import read_servers
    from toolbay_cli.files.variables import InputSources

    def ask(question: str) -> str | None:
        if dry_run:
            return "..."
        return options.ask(question) if sys.stdin.isatty() else None

    entries = read_servers(file, InputSources(os.environ, ask)) if url is None else [read_api(file, url, auth)]
    if key is None:
        return entries
    names.check_key(key)
    if len(entries) > 1:
        raise BadRequest(f"--key names one server, and {file} has {len(entries):,}.")
    return [replace(entries[0], name=key, key=key)]


def _with_switches(entry: "Entry", switches: Mapping[str, bool | None]) -> "Entry":
    from toolbay_cli.files.entries import Api, LeftOut, Listed

    if isinstance(server := entry.server, LeftOut) or isinstance(server.source, Listed | Api):
        return entry
    given = {name: value for name, value in switches.items() if value is not None}
    return replace(entry, server=replace(server, settings={**server.settings, **given}))


def _planned(entry: "Entry") -> dict[str, Any]:
    from toolbay_cli.files.entries import Api, LeftOut, Listed, Remote, Stdio

    server = entry.server
    if isinstance(server, LeftOut):
        return {
            "key": entry.key,
            "kind": "failed" if server.is_fault else "skipped",
            "source": None,
            "notes": [server.reason],
        }
    match server.source:
        case Remote(headers=headers, uses_oauth=uses_oauth):
            kind, notes = "remote", [f"With the headers {', '.join(headers)}."] if headers else []
            if uses_oauth or "oauth" in server.settings:
                notes = ["It signs in by OAuth" + (", so its headers are not sent." if headers else ".")]
        case Stdio(command, environment):
            given = f", with {', '.join(environment)} set" if environment else ""
            kind, notes = "stdio", [f"Runs in {command.folder}{given}."]
        case Api(warnings=warnings):
            kind, notes = "openapi", list(warnings)
        case Listed():
            kind = "search_only"
            notes = [f"With examples for {terminal.count(len(server.examples), 'tool')}."] if server.examples else []
    return {
        "key": entry.key,
        "kind": kind,
        "source": server.shown,
        "notes": [*notes, *_planned_settings(server.settings), *server.notes],
    }


def _planned_settings(settings: Mapping[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, int | list | None):  # the policy: text may hold a secret
            yield f"Sets {name} to {json.dumps(value, ensure_ascii=False)}."
        if isinstance(value, list) and any("*" in each for each in value):
            yield f"A * in {name} matches no tool. Give each tool's full name."


def _as_json(outcome: "Outcome") -> dict[str, Any]:
    fields = {"key": outcome.key, "action": outcome.action, "status": outcome.status}
    return fields | {"toolCount": outcome.tool_count, "error": outcome.error, "notes": outcome.notes}


def _show_outcomes(outcomes: Sequence["Outcome"]) -> None:
    rows = [
        (each.key, each.action, each.status, each.status and each.tool_count, [each.error, *each.notes])
        for each in outcomes
    ]
    _show_rows(("Connector", "Result", "Status", "Tools", "Notes"), rows)
    results = Counter(each.action for each in outcomes)
    tools = terminal.count(sum(each.tool_count for each in outcomes), "tool")
    terminal.note(f"{', '.join(f'{number:,} {result}' for result, number in sorted(results.items()))}; {tools}.")
    if silent := [each.key for each in outcomes if each.error and each.action != "failed"]:
        terminal.note(
            f"Saved, but their tools could not be listed: {', '.join(silent)}. Mend the cause and import again, "
            "or drop one with `toolbay connectors remove`."
        )


def _show_rows(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """The last cell of each row is a list, and each of its parts gets a line."""
    lines = []
    for *cells, parts in rows:
        first, *others = [part for part in parts if part] or [""]
        lines += [[*cells, first], *([*[""] * len(cells), part] for part in others)]
    terminal.show_table(headings, lines)
