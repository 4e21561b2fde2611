"""`connectors` and `refresh`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toolbay.domain.connectors import Auth, Protocol, Transport
from toolbay.domain.errors import BadRequest, Conflict
from toolbay.providers.catalog import providers
from toolbay_cli import options, terminal, waiting
from toolbay_cli.options import (
    AsUser,
    CallsPerMinute,
    Data,
    DropAccounts,
    Json,
    Key,
    Prompts,
    Questions,
    Resources,
    Yes,
)
from toolbay_cli.target import open_target

if TYPE_CHECKING:
    from toolbay.client import AccountDetail, ConnectorAnswer

app = options.group("connectors", "List, add, change and remove connectors.")
top = typer.Typer()

_Auth = Annotated[Auth | None, typer.Option(help="How its accounts sign in.")]
_Name = Annotated[str | None, typer.Option(help="The name that people see.")]
_Transport = Annotated[Transport | None, typer.Option(help="By default it is found out.")]
_ReadOnly = Annotated[bool | None, typer.Option("--read-only/--writable", help="Offer only its read-only tools.")]
_Review = Annotated[bool | None, typer.Option("--review/--no-review", help="Hold changed tools until approved.")]
_ClientId = Annotated[str | None, typer.Option(help="Of an OAuth client that you registered with the vendor.")]
_ClientSecret = Annotated[str | None, typer.Option(metavar="VARIABLE", help="The variable that holds its secret.")]
_Scopes = Annotated[list[str] | None, typer.Option("--scope", help="An OAuth scope. May be repeated.")]
_Params = Annotated[
    list[str] | None,
    typer.Option(
        "--authorization-param",
        metavar="NAME=VALUE",
        help="Add it to the OAuth authorization request. Repeat it for each, or give '' to clear them.",
    ),
]
_Issuer = Annotated[str | None, typer.Option(metavar="URL", help="The authorization server to use. '' clears it.")]
_AssumePkce = Annotated[bool | None, typer.Option(help="Use PKCE although that server lists no method.")]
_SendResource = Annotated[bool | None, typer.Option(help="Send OAuth's resource parameter, which Entra refuses.")]
_CheckArguments = Annotated[bool | None, typer.Option(help="Mend and check a call's arguments before sending it.")]
_Groups = Annotated[
    list[str] | None,
    typer.Option("--group", help="Show it only to admins and this group. Repeat it, or give '' for everyone."),
]
_Timeout = Annotated[
    str | None, typer.Option("--timeout", metavar="SECONDS", help="How long a call may take: up to 840, or `off`.")
]
_AdminsOnly = Annotated[bool, typer.Option("--admins-only", help="Show it to no group.")]


def _tools_option(flag: str, summary: str) -> Any:
    return typer.Option(flag, metavar="TOOL", help=f"{summary} Repeat it for each, or give '' to clear the list.")


@app.command("list")
def list_(
    everything: Annotated[bool, typer.Option("--all", help="Also the built-in providers not yet added.")] = False,
    data: Data = None,
    user: AsUser = None,
    as_json: Json = False,
) -> None:
    """List the connectors, with your accounts on each. A star marks the default.

    \b
    toolbay connectors
    toolbay connectors --all --json
    """
    with open_target(data, user) as target:
        connectors = target.client.connectors()
    if as_json:
        terminal.show_json({"connectors": connectors})
        return
    shown = [each for each in connectors if everything or each["status"] != "available"]
    rows = [
        (each["id"], each["name"], each["status"], each["toolCount"], [_label(it) for it in each["accounts"]])
        for each in shown
    ]
    empty = "There are no connectors yet. Add some with `toolbay import FILE` or `toolbay connectors add`."
    terminal.show_table(("Connector", "Name", "Status", "Tools", "Accounts (* default)"), rows, empty=empty)
    if hidden := len(connectors) - len(shown):
        terminal.note(f"--all also lists {terminal.count(hidden, 'built-in provider')}.")


def _label(account: Mapping[str, Any]) -> str:
    return f"{account['label']}{'*' if account['isDefault'] else ''}"


@app.command()
def add(
    key: Key,
    url: Annotated[str | None, typer.Argument(help="May be left out for a built-in provider.")] = None,
    auth: _Auth = None,
    name: _Name = None,
    transport: _Transport = None,
    read_only: _ReadOnly = None,
    review: _Review = None,
    client_id: _ClientId = None,
    client_secret_env: _ClientSecret = None,
    scopes: _Scopes = None,
    params: _Params = None,
    issuer: _Issuer = None,
    assume_pkce: _AssumePkce = None,
    send_resource: _SendResource = None,
    check_arguments: _CheckArguments = None,
    groups: _Groups = None,
    admins_only: _AdminsOnly = False,
    calls_per_minute: CallsPerMinute = None,
    timeout: _Timeout = None,
    questions: Questions = None,
    resources: Resources = None,
    prompts: Prompts = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Add a remote server. Commands and lists of tools come in by `toolbay import`.

    \b
    toolbay connectors add deepwiki
    toolbay connectors add crm https://crm.example.com/mcp --auth headers
    """
    oauth = _client(client_id, client_secret_env, scopes) | _options(params, issuer, assume_pkce, send_resource) or None
    settings = _given(url=url, auth=auth or (oauth and "oauth"), displayName=name, transport=transport, oauth=oauth)
    settings |= _restrictions(groups, calls_per_minute, admins_only=admins_only) | _timeout(timeout)
    settings |= _given(questions=questions, resources=resources, prompts=prompts)
    if url is None:
        if (provider := providers().get(key)) is None:
            raise BadRequest(
                f"{key!r} is not a built-in provider, so give its URL. `toolbay connectors --all` lists them."
            )
        settings = {"url": provider.url, "auth": provider.auth, "transport": provider.transport} | settings
    with open_target(data) as target, target.working():
        if any(each["id"] == key and each["status"] != "available" for each in target.client.connectors()):
            raise Conflict(f"There is a connector {key!r} already. Change it with `toolbay connectors set`.")
        target.client.put_connector(
            key, **settings, **_given(readOnly=read_only, reviewChanges=review, checkArguments=check_arguments)
        )
        waiting.until_searchable(target.client, key, None)
        connector = target.client.connector(key)
    _show(connector, as_json=as_json)
    if connector["status"] == "needs_account":
        way = f"with `toolbay accounts add {key} LABEL`" if connector["auth"] == "headers" else "in the dashboard"
        terminal.note(f"Next, connect an account {way}.")
    raise typer.Exit(int(bool(connector["sync"]["error"])))


@app.command()
def show(key: Key, data: Data = None, as_json: Json = False) -> None:
    """Show a connector's settings, and how its last sync went.

    \b
    toolbay connectors show github
    """
    with open_target(data) as target:
        _show(target.client.connector(key), as_json=as_json)


@app.command("set")
def set_(
    key: Key,
    url: Annotated[str | None, typer.Option(help="The server's address.")] = None,
    auth: _Auth = None,
    name: _Name = None,
    description: Annotated[str | None, typer.Option(help="What the service is for.")] = None,
    provider: Annotated[str | None, typer.Option(help="The kind of service, which connectors may share.")] = None,
    category: Annotated[str | None, typer.Option(help="Where the dashboard lists it.")] = None,
    transport: _Transport = None,
    protocol: Annotated[Protocol | None, typer.Option(metavar="REVISION", help="Pin the MCP revision.")] = None,
    read_only: _ReadOnly = None,
    enabled: Annotated[list[str] | None, _tools_option("--enabled-tool", "Offer only these tools.")] = None,
    disabled: Annotated[list[str] | None, _tools_option("--disabled-tool", "Hide these tools.")] = None,
    harmless: Annotated[list[str] | None, _tools_option("--read-only-tool", "Count these as read-only.")] = None,
    review: _Review = None,
    client_id: _ClientId = None,
    client_secret_env: _ClientSecret = None,
    scopes: _Scopes = None,
    params: _Params = None,
    issuer: _Issuer = None,
    assume_pkce: _AssumePkce = None,
    send_resource: _SendResource = None,
    check_arguments: _CheckArguments = None,
    groups: _Groups = None,
    admins_only: _AdminsOnly = False,
    calls_per_minute: CallsPerMinute = None,
    timeout: _Timeout = None,
    questions: Questions = None,
    resources: Resources = None,
    prompts: Prompts = None,
    drop_accounts: DropAccounts = False,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Change the settings that you give, and keep the others.

    \b
    toolbay connectors set github --read-only
    toolbay connectors set billing --group finance --calls-per-minute 30
    toolbay connectors set github --disabled-tool delete_file --disabled-tool merge_pull_request
    """
    settings = _given(url=url, auth=auth, transport=transport, protocol=protocol)
    oauth = _client(client_id, client_secret_env, scopes) | _options(params, issuer, assume_pkce, send_resource)
    settings |= _given(oauth=oauth or None, questions=questions, resources=resources, prompts=prompts)
    needs_sync = bool(settings)
    settings |= _given(displayName=name, description=description, providerId=provider, category=category)
    settings |= _given(readOnly=read_only, reviewChanges=review, checkArguments=check_arguments)
    settings |= _restrictions(groups, calls_per_minute, admins_only=admins_only) | _timeout(timeout)
    for field, tools in {"enabledTools": enabled, "disabledTools": disabled, "readOnlyTools": harmless}.items():
        settings |= {field: options.listed(tools) or None} if tools else {}
    if not settings:
        raise BadRequest("Give a setting to change. `toolbay connectors set --help` lists them.")
    with open_target(data) as target, target.working():
        target.client.update_connector(key, drop_accounts=drop_accounts, **settings)
        if needs_sync:
            waiting.until_searchable(target.client, key, waiting.ask_for_sync(target.client, key))
        waiting.until_indexed(target.client)
        connector = target.client.connector(key)
    _show(connector, as_json=as_json)
    raise typer.Exit(int(needs_sync and bool(connector["sync"]["error"])))


@app.command()
def remove(key: Key, yes: Yes = False, data: Data = None) -> None:
    """Delete a connector, with everyone's accounts on it.

    \b
    toolbay connectors remove github --yes
    """
    with open_target(data) as target, target.working():
        target.client.connector(key)
        options.confirm(f"Delete {key} and all its accounts?", yes=yes)
        target.client.delete_connector(key)
    terminal.note(f"Deleted {key}.")


@top.command()
def refresh(
    keys: Annotated[list[str] | None, typer.Argument(metavar="[CONNECTOR]...", help="Left out, all of them.")] = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Ask servers for their tools again, and wait for the answers. The exit code is 1 if any failed.

    \b
    toolbay refresh github linear
    """
    with open_target(data) as target, target.working():
        client = target.client
        named = sorted(set(keys or [each["id"] for each in client.connectors() if each["status"] != "available"]))
        asked = [key for key in named if client.connector(key)["kind"] != "search_only"]
        accounts = waiting.until_refreshed(client, asked)
        connectors = [client.connector(key) for key in asked]
        counts = {each["id"]: each["toolCount"] for each in client.connectors()}
    if as_json:
        terminal.show_json({"connectors": connectors})
    else:
        rows = [
            (key, each["status"], counts[key], _failures(accounts[key]) or each["sync"]["warnings"])
            for key, each in zip(asked, connectors, strict=True)
        ]
        terminal.show_table(("Connector", "Status", "Tools", "Notes"), rows, empty="No connector has a server to ask.")
    raise typer.Exit(int(any(map(_failures, accounts.values()))))


def _failures(accounts: Sequence["AccountDetail"]) -> list[str]:
    return [f"{each['label']}: {each['sync']['error']}" for each in accounts if each["sync"]["error"]]


def _show(connector: "ConnectorAnswer", *, as_json: bool) -> None:
    if as_json:
        terminal.show_json(connector)
        return
    sync, settings = connector["sync"], {name: value for name, value in connector.items() if name != "sync"}
    if settings.get("groups") == []:
        settings["groups"] = "none, so only admins see it"
    terminal.show_fields(
        settings | {"synced": terminal.moment(sync["at"]), "error": sync["error"], "warnings": sync["warnings"]}
    )


def _restrictions(groups: list[str] | None, calls_per_minute: str | None, *, admins_only: bool) -> dict[str, Any]:
    if groups and admins_only:
        raise BadRequest("Give either --group or --admins-only, not both.")
    given: dict[str, Any] = {}
    if admins_only:
        given["groups"] = []
    if groups:
        given["groups"] = options.listed(groups) or None
    if calls_per_minute is not None:
        given["callsPerMinute"] = options.limit(calls_per_minute)
    return given


def _timeout(given: str | None) -> dict[str, Any]:
    return {} if given is None else {"timeoutSeconds": options.limit(given, "--timeout")}


def _client(client_id: str | None, secret_variable: str | None, scopes: list[str] | None) -> dict[str, Any]:
    secret = secret_variable and options.secret("client secret", secret_variable)
    return _given(clientId=client_id, clientSecret=secret, scopes=options.listed(scopes))


def _options(
    params: list[str] | None, issuer: str | None, assume_pkce: bool | None, send_resource: bool | None
) -> dict[str, Any]:
    given = _given(assumePkce=assume_pkce, sendResource=send_resource)
    if issuer is not None:
        given["issuer"] = issuer or None
    if params:
        if any(each and "=" not in each for each in params):
            raise BadRequest("--authorization-param takes NAME=VALUE, as in prompt=consent.")
        given["authorizationParams"] = dict(each.split("=", 1) for each in params if each)
    return given


def _given(**settings: object) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
