"""`accounts`."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toolbay.client import Client
from toolbay.domain.errors import BadRequest, NotFound
from toolbay_cli import options, terminal, waiting
from toolbay_cli.options import AsUser, Data, Json, Key, Yes
from toolbay_cli.target import open_target

if TYPE_CHECKING:
    from toolbay.client import AccountDetail

app = options.group("accounts", "List, add, change and remove a connector's accounts.")

_Account = Annotated[str, typer.Argument(help="The account's id or label.")]
_TokenEnv = Annotated[str | None, typer.Option(metavar="VARIABLE", help="The variable that holds a bearer token.")]
_Headers = Annotated[
    list[str] | None,
    typer.Option("--header", metavar="NAME[=VARIABLE]", help="A header, whose value is asked for or in the variable."),
]
_Query = Annotated[
    list[str] | None, typer.Option("--query", metavar="NAME[=VARIABLE]", help="Likewise, a parameter of the query.")
]


@app.command("list")
def list_(key: Key, data: Data = None, user: AsUser = None, as_json: Json = False) -> None:
    """List your accounts on a connector, or for an admin everyone's.

    \b
    toolbay accounts github
    """
    with open_target(data, user) as target:
        accounts = list(target.client.accounts(key))
    if as_json:
        terminal.show_json({"accounts": accounts, "nextCursor": None})
        return
    rows = [
        (each["id"], each["label"], each["user"] or "(shared)", each["isDefault"], _state(each)) for each in accounts
    ]
    terminal.show_table(("Account", "Label", "User", "Default", "Synced"), rows, empty=f"{key} has no accounts.")


def _state(account: "AccountDetail") -> str:
    if not account["active"]:
        return "It needs a new sign-in."
    return account["sync"]["error"] or terminal.moment(account["sync"]["at"]) or "not yet"


@app.command()
def add(
    key: Key,
    label: Annotated[str, typer.Argument(help="What tells it from your other accounts, such as work.")],
    token_env: _TokenEnv = None,
    headers: _Headers = None,
    query: _Query = None,
    shared: Annotated[bool, typer.Option("--shared", help="Let the whole project use it.")] = False,
    data: Data = None,
    user: AsUser = None,
    as_json: Json = False,
) -> None:
    """Connect an account. With no option, it asks for a bearer token. The exit code is 1 if its first sync fails.

    \b
    toolbay accounts add github work --token-env GITHUB_TOKEN
    toolbay accounts add crm sales --header X-Api-Key --shared
    """
    with open_target(data, user) as target, target.working():
        next(target.client.accounts(key), None)  # a wrong key is told before a secret is typed
        account = target.client.add_account(key, label, **_read_credential(token_env, headers, query), shared=shared)
        terminal.show(account, as_json=as_json)
        _report_sync(target.client, key, account["id"], None)


@app.command("set")
def set_(
    key: Key,
    account: _Account,
    label: Annotated[str | None, typer.Option(help="A new label.")] = None,
    default: Annotated[bool, typer.Option("--default", help="Use it when a call names no account.")] = False,
    token: Annotated[bool, typer.Option("--token", help="Ask for a new bearer token.")] = False,
    token_env: _TokenEnv = None,
    headers: _Headers = None,
    query: _Query = None,
    data: Data = None,
    user: AsUser = None,
    as_json: Json = False,
) -> None:
    """Rename an account, make it your default, or replace its credential.

    \b
    toolbay accounts set github work --default
    """
    replaces = bool(token or token_env or headers or query)
    if label is None and not default and not replaces:
        raise BadRequest("Give something to change. `toolbay accounts set --help` lists the options.")
    with open_target(data, user) as target, target.working():
        found = _find(target.client, key, account)
        credential = _read_credential(token_env, headers, query, token=token) if replaces else {}
        changed = target.client.update_account(key, found["id"], label=label, is_default=default or None, **credential)
        terminal.show(changed, as_json=as_json)
        if replaces:
            _report_sync(target.client, key, found["id"], found["sync"]["at"])


@app.command()
def remove(key: Key, account: _Account, yes: Yes = False, data: Data = None, user: AsUser = None) -> None:
    """Remove an account and its credential.

    \b
    toolbay accounts remove github work
    """
    with open_target(data, user) as target, target.working():
        found = _find(target.client, key, account)
        options.confirm(f"Remove {found['id']} and its credential?", yes=yes)
        target.client.delete_account(key, found["id"])
    terminal.note(f"Removed {found['id']}.")


def _find(client: Client, key: str, name: str) -> "AccountDetail":
    matches = [each for each in client.accounts(key) if name in (each["id"], each["label"])]
    if not matches:
        raise NotFound(f"{key} has no account {name!r}. `toolbay accounts {key}` lists them.")
    if len(matches) > 1:
        raise BadRequest(f"Several accounts have that label. Give one id: {', '.join(each['id'] for each in matches)}.")
    return matches[0]


def _read_credential(
    token_variable: str | None, header_names: list[str] | None, query_names: list[str] | None, *, token: bool = False
) -> dict[str, Any]:
    headers, query = _read_values("--header", "header", header_names), _read_values("--query", "parameter", query_names)
    if token or token_variable or not (headers or query):
        headers["Authorization"] = "Bearer " + options.secret("token", token_variable).removeprefix("Bearer ")
    return {"headers": headers, "query": query or None}


def _read_values(option: str, what: str, wanted: list[str] | None) -> dict[str, str]:
    values = {}
    for text in wanted or ():
        if not (found := re.fullmatch(r"([\w.$\[\]-]+)(?:=(\w+))?", text)):
            raise BadRequest(f"{option} takes NAME, or NAME=VARIABLE. A secret does not belong on the command line.")
        values[found[1]] = options.secret(f"{found[1]} {what}", found[2])
    return values


def _report_sync(client: Client, key: str, account_id: str, before: str | None) -> None:
    if error := waiting.until_account_searchable(client, key, account_id, before):
        terminal.note(f"The account is saved, but its server could not be used. {error}")
        raise typer.Exit(1)
