"""The `toolbay` command: its subcommands, and how an error becomes an exit code."""

import io
import signal
import sys
from typing import Annotated

import typer

import toolbay
from toolbay.domain import errors
from toolbay_cli import terminal
from toolbay_cli.commands import (
    accounts,
    audit,
    calls,
    changes,
    configuration,
    connectors,
    data_folder,
    evaluation,
    examples,
    importing,
    keys,
    project,
    rules,
    serving,
    tools,
    users,
)

_EXIT_CODES: dict[type[errors.ToolbayError], int] = {
    errors.BadRequest: 2,
    errors.PayloadTooLarge: 2,
    errors.Unauthorized: 3,
    errors.Forbidden: 3,
    errors.NotFound: 4,
    errors.Conflict: 5,
    errors.Unavailable: 6,
}

# Plain help starts faster, and a plain traceback shows no variable that might hold a secret.
app = typer.Typer(name="toolbay", no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for _part in (
    serving.app,
    importing.app,
    configuration.app,
    tools.app,
    connectors.top,
    audit.app,
    rules.top,
    evaluation.app,
    data_folder.app,
):
    app.add_typer(_part)
for _group in (
    connectors.app,
    accounts.app,
    calls.app,
    changes.app,
    examples.app,
    keys.app,
    users.app,
    rules.app,
    project.app,
    project.projects,
):
    app.add_typer(_group)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        terminal.say(f"toolbay {toolbay.__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """One endpoint that lists connectors, finds tools and calls them.

    Commands work on a data folder, or on the gateway that TOOLBAY_URL and TOOLBAY_API_KEY name.

    \b
    toolbay import ~/.cursor/mcp.json
    toolbay search post a message
    toolbay serve
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Unwinding ends the stdio servers that this process started.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="toolbay")
    except errors.ToolbayError as error:
        terminal.note(f"Error: {error}")
        sys.exit(next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 1))
    except OSError as error:  # such as a full disk under the command's own output
        terminal.note(f"Error: {error}")
        sys.exit(1)
