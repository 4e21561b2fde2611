"""`users`."""

import shlex
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from toolbay.answers import Leftovers, SharedAccount
from toolbay.domain.errors import ToolbayError
from toolbay.domain.keys import Token
from toolbay.domain.ordering import sort_key
from toolbay_cli import options, terminal
from toolbay_cli.options import Data, Json, Yes
from toolbay_cli.target import Target, open_target

app = options.group("users", "List, invite, group and remove the project's people.")

_User = Annotated[str, typer.Argument(help="The user's name, compared exactly.")]


@app.command("list")
def list_(
    query: Annotated[str | None, typer.Option(help="A part of a name, or a whole group.")] = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """List everyone who has had a key, a session, an account or a group.

    \b
    toolbay users --query finance
    """
    with open_target(data) as target:
        users = list(target.client.users(query))
    if as_json:
        terminal.show_json({"users": users, "nextCursor": None})
    else:
        users.sort(key=lambda each: sort_key(each["user"]))
        rows = [(each["user"], each.get("groups"), each.get("claimGroups")) for each in users]
        terminal.show_table(("User", "Groups", "From sign-in"), rows, empty="Nobody matches.")


@app.command("set")
def set_(
    user: _User,
    groups: Annotated[list[str], typer.Option("--group", help="Repeat it for each, or give '' for none.")],
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Replace a user's groups. The user need not exist yet, and keeps the groups from the company's sign-in.

    \b
    toolbay users set someone@example.com --group finance --group support
    """
    with open_target(data) as target:
        terminal.show(target.client.update_user(user, groups=options.listed(groups) or []), as_json=as_json)


@app.command()
def link(
    user: _User,
    connector: Annotated[str | None, typer.Option(help="Go straight to connecting this one.")] = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Print a link that signs a member in to the dashboard, once.

    \b
    toolbay users link someone@example.com --connector linear
    """
    with open_target(data) as target:
        made = target.client.sign_in_link(user, connection_key=connector)
    if as_json:
        terminal.show_json(made)
    else:
        terminal.say(made["url"])


@app.command()
def remove(user: _User, yes: Yes = False, data: Data = None) -> None:
    """End a user's own keys, sessions and accounts, and list what they set up for others.

    \b
    toolbay users remove someone@example.com
    """
    options.confirm(f"Remove {terminal.cell(user)}, with their own keys and accounts?", yes=yes)
    with open_target(data) as target, target.working():
        target.client.delete_user(user)
        terminal.note(f"Removed {user}, with their own keys, sessions and accounts.")
        try:
            found = target.client.leftovers(user)
        except ToolbayError as error:  # as from a gateway of the first release
            terminal.note(f"What they set up for others stays, and could not be listed. {error}")
            return
        for line in _describe(found):
            terminal.note(line)
        if not _can_be_ended(found):
            return
        if not yes and sys.stdin.isatty() and typer.confirm(_question(found), err=True):
            _end(target, found)
        else:
            terminal.note(
                f"Those accounts and keys still work. To end them: toolbay users leftovers {shlex.quote(user)} --end"
            )


@app.command()
def leftovers(
    user: _User,
    end: Annotated[bool, typer.Option("--end", help="Remove those accounts, and revoke those keys.")] = False,
    yes: Yes = False,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """List the accounts that a user shared, the keys that they made for others, and who came in by their links.

    Removing a user ends none of these. The user may be removed already.

    \b
    toolbay users leftovers someone@example.com --end
    """
    with open_target(data) as target:
        found = target.client.leftovers(user)
        if as_json:
            terminal.show_json(found)
        else:
            terminal.say("\n".join(_describe(found)) or "Nothing is on record under that exact name.")
        if end and _can_be_ended(found):
            options.confirm(_question(found), yes=yes)
            with target.working():
                _end(target, found)


def _describe(found: Leftovers) -> Iterator[str]:
    def accounts(listed: list[SharedAccount]) -> list[tuple[str, ...]]:
        return [(each["connectionKey"], each["id"], each["label"]) for each in listed]

    sections: dict[str, list[tuple[str, ...]]] = {
        "Accounts that they shared": accounts(found["sharedAccounts"]),
        "Keys that they made for others": [(key["id"], key["user"], key["role"], key["name"]) for key in found["keys"]],
        "People who came in by their links": [(name,) for name in found["linkedUsers"]],
        "Shared accounts of which it is not known who connected them": accounts(found["unattributedAccounts"]),
    }
    for heading, rows in sections.items():
        if rows:
            yield f"{heading}:"
            yield from ("  " + "  ".join(map(terminal.cell, row)).rstrip() for row in rows)
    if count := found["unattributedKeyCount"]:
        yield f"It is not known who made {terminal.count(count, 'older key')}. `toolbay activity` shows 90 days."


def _can_be_ended(found: Leftovers) -> bool:
    return bool(found["sharedAccounts"] or found["keys"])


def _question(found: Leftovers) -> str:
    accounts, keys = len(found["sharedAccounts"]), len(found["keys"])
    return (
        f"Remove the {terminal.count(accounts, 'account')} that they shared, and revoke {terminal.count(keys, 'key')}?"
    )


def _end(target: Target, found: Leftovers) -> None:
    for account in found["sharedAccounts"]:
        target.client.delete_account(account["connectionKey"], account["id"])
        terminal.note(f"Removed {account['id']}.")
    for key in found["keys"]:
        if key["id"] == Token.parse(target.api_key).key_id:
            terminal.note(f"Kept {key['id']}, which you are using. Make yourself another key, and then revoke it.")
        else:
            target.client.revoke_key(key["id"])
            terminal.note(f"Revoked {key['id']}.")
