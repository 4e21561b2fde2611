"""`keys`."""

from typing import Annotated

import typer

from toolbay.domain.keys import Role
from toolbay.domain.ordering import sort_key
from toolbay_cli import options, terminal
from toolbay_cli.options import Data, Json
from toolbay_cli.target import open_target

app = options.group("keys", "List, make and revoke API keys.")


@app.command("list")
def list_(data: Data = None, as_json: Json = False) -> None:
    """List your keys, or for an admin everyone's.

    \b
    toolbay keys --json
    """
    with open_target(data) as target:
        keys = list(target.client.keys())
    if as_json:
        terminal.show_json({"keys": keys, "nextCursor": None})
        return
    rows = [
        (
            each["id"],
            each["user"],
            each["role"],
            each["readOnly"],
            terminal.moment(each["expiresAt"]) or "never",
            each.get("tools"),
            each.get("madeBy"),
            terminal.moment(each.get("lastUsedAt")),
            each["name"],
        )
        for each in sorted(keys, key=lambda key: sort_key(key["user"]))
    ]
    terminal.show_table(
        ("Key", "User", "Role", "Read-only", "Expires", "Only tools", "Made by", "Last call or change", "Name"), rows
    )


@app.command()
def create(
    user: Annotated[str | None, typer.Argument(help="Whose key it is. Left out, your own.")] = None,
    role: Annotated[Role, typer.Option(help="An admin manages the project.")] = "member",
    read_only: Annotated[bool, typer.Option("--read-only", help="It finds and calls only read-only tools.")] = False,
    expires_in: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 90s, 15m, 12h or 30d.")] = None,
    name: Annotated[str | None, typer.Option(help="A note of what it is for.")] = None,
    tools: Annotated[
        list[str] | None,
        typer.Option(
            "--tool", metavar="PATTERN", help="It runs only these tools, and manages nothing. May be repeated."
        ),
    ] = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Make a key and print it. It is never shown again.

    \b
    toolbay keys create agent@example.com --read-only --expires-in 30d
    toolbay keys create ci --tool 'github/get_*' --tool github/create_issue
    """
    seconds = None if expires_in is None else options.duration(expires_in, "--expires-in")
    with open_target(data) as target:
        key = target.client.create_key(user, role=role, read_only=read_only, expires_in=seconds, name=name, tools=tools)
    if as_json:
        terminal.show_json(key)
    else:
        terminal.say(key["apiKey"])
    terminal.note(f"Made the key {key['id']} for {key['user']}. It is shown only this once.")
    for pattern in tools or ():
        if not {"/", "*"} & set(pattern):
            terminal.note(f"Warning: {pattern!r} matches no tool. A name is written as connector/tool.")


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(help="As `toolbay keys` lists it.")], data: Data = None) -> None:
    """Revoke a key, with the links and sessions that were made with it.

    \b
    toolbay keys revoke KEY_ID
    """
    with open_target(data) as target:
        target.client.revoke_key(key_id)
    terminal.note(f"Revoked {key_id}.")
