"""The options and arguments that several commands take."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from toolbay.domain.errors import BadRequest
from toolbay.domain.times import DAY
from toolbay_cli.terminal import cell

Data = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="The data folder. [default: TOOLBAY_DATA, else the user's own]"),
]
Json = Annotated[bool, typer.Option("--json", help="Print the API's own answer.")]
AsUser = Annotated[str | None, typer.Option("--as", metavar="USER", help="With an admin key, act as this member.")]
Key = Annotated[str, typer.Argument(metavar="CONNECTOR", help="The connector's key.")]
Ranking = Annotated[Literal["bm25", "hybrid"], typer.Option(help="bm25 matches words, and hybrid meaning too.")]
DropAccounts = Annotated[
    bool, typer.Option("--drop-accounts", help="Let a change of URL or auth delete the connector's accounts.")
]
CallsPerMinute = Annotated[str | None, typer.Option(metavar="N", help="A limit for each user. `off` lifts it.")]
Questions = Annotated[bool | None, typer.Option(help="Let the server ask the caller for input.")]
Resources = Annotated[bool | None, typer.Option(help="Carry the server's resources.")]
Prompts = Annotated[bool | None, typer.Option(help="Carry the server's prompts.")]
Wait = Annotated[bool, typer.Option("--wait", help="Stay until the call ends, even if it waits for a person.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first. Only a terminal is ever asked.")]


class _FirstByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = args and args[0] in (*self.commands, *ctx.help_option_names)
        if not (is_named or ctx.resilient_parsing):
            args = [next(iter(self.commands)), *args]
        return super().parse_args(ctx, args)


def group(name: str, summary: str) -> typer.Typer:
    """Without a subcommand it runs its first, so that `toolbay keys` is `toolbay keys list`."""
    return typer.Typer(name=name, help=summary, cls=_FirstByDefault)


def confirm(question: str, *, yes: bool) -> None:
    if not yes and sys.stdin.isatty():
        typer.confirm(question, abort=True, err=True)


def secret(what: str, variable: str | None) -> str:
    """Never from the command line, which other users and the shell's history can read."""
    if variable is not None:
        if not (value := os.environ.get(variable, "").strip()):
            raise BadRequest(f"The environment variable named for the {what} is not set. Give its name, not its value.")
        return value
    if value := (ask(what) if sys.stdin.isatty() else sys.stdin.readline()).strip():
        return value
    raise BadRequest(f"No {what} was given. Type it when asked, pipe it in, or name an environment variable.")


def ask(question: str) -> str:
    return str(typer.prompt(cell(question), hide_input=True, err=True))


def listed(values: Sequence[str] | None) -> list[str] | None:
    """Of an option that may be repeated: None if it was left out, and no values if it was given as ''."""
    return [value for value in values if value] if values else None


def limit(given: str, flag: str = "--calls-per-minute") -> int | None:
    if given.strip().lower() == "off":
        return None
    if not re.fullmatch("[1-9][0-9]{0,8}", given.strip()):
        raise BadRequest(f"{flag} takes a whole number from 1 up, or `off` to unset it.")
    return int(given)


def duration(given: str, flag: str) -> int:
    """In seconds."""
    if not (found := re.fullmatch(r"([0-9]{1,12}) ?([smhd]?)", given.strip())):
        raise BadRequest(f"{flag} takes a whole number with s, m, h or d after it, such as 30d.")
    return int(found[1]) * {"": 1, "s": 1, "m": 60, "h": 3600, "d": DAY}[found[2]]
