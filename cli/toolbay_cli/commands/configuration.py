"""`apply` and `export`."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolbay.client import Client
from toolbay.domain.errors import BadRequest, Conflict, Forbidden, ToolbayError, Unauthorized
from toolbay_cli import terminal, waiting
from toolbay_cli.options import Data
from toolbay_cli.target import open_target

if TYPE_CHECKING:
    from toolbay_cli.configuration.planning import Plan
    from toolbay_cli.configuration.source import Source

app = typer.Typer()

HAS_DIFFERENCE = 7  # an exit code that no error has


@app.command()
def apply(
    file: Annotated[Path, typer.Argument(help="A YAML file, such as `toolbay export --config` writes.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the difference. The exit code is 7 if there is one.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the connectors, and clear the users' groups, that it does not list.")
    ] = False,
    drop_accounts: Annotated[
        bool, typer.Option("--drop-accounts", help="Let it delete a connector's accounts, by --prune or a new URL.")
    ] = False,
    data: Data = None,
) -> None:
    """Make the project match a file of its settings, connectors, rules and groups.

    A file with a mistake applies nothing. If it fails halfway, run it again.

    \b
    toolbay apply toolbay.yaml --dry-run
    toolbay apply toolbay.yaml --prune
    """
    from toolbay_cli.configuration import planning, reading, showing
    from toolbay_cli.configuration.source import Source

    source = Source(file, os.environ)
    wanted = reading.read_wanted(source)
    with open_target(data) as target:
        plan = planning.make_plan(target.client, source, wanted, prune=prune)
        for key in plan.skipped:
            terminal.note(
                f"Skipped {key}: it runs a local command, which only `toolbay import` adds, in a data folder."
            )
        if plan.is_empty:
            _warn(source, plan.warnings)
            terminal.note("The project matches the file.")
            return
        terminal.say(showing.describe_plan(plan, source))
        losing = [] if drop_accounts else [key for key, each in plan.connectors.items() if each.drops_accounts]
        refusal = f"This would delete the accounts of {', '.join(losing)}, and so needs --drop-accounts."
        if dry_run:
            _warn(source, plan.warnings, "Warning, by the tools and groups that there are now")
            terminal.note(f"Nothing was applied, as this is a dry run. {refusal if losing else ''}".strip())
            raise typer.Exit(HAS_DIFFERENCE)
        if losing:
            raise Conflict(f"{refusal} Nothing was applied.")
        with target.working():
            notes = _carry_out(target.client, plan, drop_accounts=drop_accounts)
        _warn(source, [*notes, *planning.warnings_of(target.client, wanted, plan.skipped)])
    terminal.note("Applied.")


def _warn(source: "Source", warnings: Sequence[str], lead: str = "Warning") -> None:
    for warning in warnings:
        terminal.note(source.hide_secrets(f"{lead}: {terminal.cell(warning)}"))


def _carry_out(client: Client, plan: "Plan", *, drop_accounts: bool) -> list[str]:
    """Returns when the tools can be found, with what the admin should know."""
    from toolbay_cli.configuration.applying import apply_plan

    try:
        notes = apply_plan(client, plan, drop_accounts=drop_accounts)
    except (Forbidden, Unauthorized):  # the key may not write, so nothing has been
        raise
    except ToolbayError as error:
        error.args = (f"{error} The file may be applied in part, with some access closed. Apply it again.",)
        raise
    keys = [key for key, each in plan.connectors.items() if each.is_saved or each.tools]
    for connector in waiting.synced(client, {key: waiting.ask_for_sync(client, key) for key in keys}):
        key = connector["connectionKey"]
        if connector["sync"]["error"]:
            notes.append(f"{key} could not list its tools. {connector['sync']['error']}")
        elif connector["status"] == "needs_account" and plan.connectors[key].is_new:
            notes.append(f"{key} has no account yet. Connect one in the dashboard, or with `toolbay accounts add`.")
    waiting.until_indexed(client)
    return notes


@app.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="Left out, it is printed.")] = None,
    config: Annotated[
        bool, typer.Option("--config", help="Write the project's set-up, for `toolbay apply`, with no secret.")
    ] = False,
    data: Data = None,
) -> None:
    """Write the tools that you can see as a catalog file, with no URL, command or credential.

    \b
    toolbay export catalog.json
    toolbay export --config toolbay.yaml
    """
    with open_target(data) as target:
        (_export_config if config else _export_catalog)(target.client, file)


def _export_catalog(client: Client, file: Path | None) -> None:
    from toolbay_cli.exported_catalog import catalog_of, may_replace

    if file and not may_replace(file):
        raise Conflict(f"{file} exists and is no catalog, so it was not replaced. Name another, or give --config.")
    catalog = catalog_of(client)
    if file is None:
        terminal.show_json(catalog)
        return
    _write(file, json.dumps(catalog, indent=2, ensure_ascii=False) + "\n")
    terminal.note(f"Wrote {terminal.count(len(catalog['servers']), 'server')} to {file}.")


def _export_config(client: Client, file: Path | None) -> None:
    from toolbay_cli.configuration.exporting import Export, may_replace

    if file and not may_replace(file):
        raise Conflict(f"{file} exists and is no configuration file, so it was not replaced. Name another.")
    made = Export(client, f"{file.stem}.tools" if file else None)
    text = made.text()
    if file is None:
        terminal.say(text.removesuffix("\n"))
    else:
        for path, content in made.side_files.items():
            _write(file.parent / path, content, with_folder=True)
        _write(file, text)
        terminal.note(
            f"Wrote {file}" + (f", and tools in {file.parent / str(made.tools_folder)}." if made.side_files else ".")
        )
    if made.variables:
        terminal.note("It holds no secret. To apply it, set these. `toolbay connectors show KEY` gives a whole URL.")
        for name, meaning in made.variables.items():
            terminal.note(f"  {name}  ({terminal.cell(meaning)})")
    if made.with_accounts:
        terminal.note(f"Accounts are not in it. Elsewhere, people connect again to: {', '.join(made.with_accounts)}.")
    if made.commands:
        terminal.note(f"Local commands are not in it, only their settings: {', '.join(made.commands)}.")


def _write(file: Path, text: str, *, with_folder: bool = False) -> None:
    try:
        if with_folder:
            file.parent.mkdir(exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadRequest(f"Cannot write {file}: {error.strerror}.") from None
