"""`connectors` and `refresh`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from toolbay.domain.connectors import Protocol
from toolbay.domain.errors import BadRequest, Conflict
from toolbay.providers.catalog import providers
from toolbay_cli import connector_options as opt
from toolbay_cli import options, terminal, waiting
from toolbay_cli.listing import added_keys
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
    auth: opt.SignIn = None,
    name: opt.Name = None,
    transport: opt.TransportName = None,
    read_only: opt.ReadOnly = None,
    review: opt.Review = None,
    client_id: opt.ClientId = None,
    client_secret_env: opt.ClientSecret = None,
    scopes: opt.Scopes = None,
    params: opt.Params = None,
    issuer: opt.Issuer = None,
    assume_pkce: opt.AssumePkce = None,
    send_resource: opt.SendResource = None,
    authorization_url: opt.AuthorizationUrl = None,
    token_url: opt.TokenUrl = None,
    grant: opt.GrantName = None,
    document_url: opt.DocumentUrl = None,
    function_arn: opt.FunctionArn = None,
    convention: opt.ConventionName = None,
    role_arn: opt.RoleArn = None,
    region: opt.Region = None,
    service: opt.Service = None,
    check_arguments: opt.CheckArguments = None,
    groups: opt.Groups = None,
    admins_only: opt.AdminsOnly = False,
    calls_per_minute: CallsPerMinute = None,
    timeout: opt.Timeout = None,
    forward_identity: opt.ForwardIdentity = None,
    questions: Questions = None,
    resources: Resources = None,
    prompts: Prompts = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Add a remote server, an API or a function. Commands and files come in by `toolbay import`.

    \b
    toolbay connectors add deepwiki
    toolbay connectors add crm https://crm.example.com/mcp --auth headers
    toolbay connectors add git https://git.example.com/api/v1 --document-url https://git.example.com/swagger.v1.json
    """
    oauth = opt.oauth_client(client_id, client_secret_env, scopes) | opt.oauth_options(
        params, issuer, assume_pkce, send_resource
    )
    oauth |= opt.oauth_endpoints(authorization_url, token_url, grant)
    settings = opt.api_or_function(document_url, function_arn, convention) | opt.role(
        role_arn, region, service, function_arn, None
    )
    settings |= opt.given(
        url=url, auth=auth or ("oauth" if oauth else None), displayName=name, transport=transport, oauth=oauth or None
    )
    settings |= opt.restrictions(groups, calls_per_minute, admins_only=admins_only) | opt.timeout(timeout)
    settings |= opt.given(questions=questions, resources=resources, prompts=prompts, forwardIdentity=forward_identity)
    if url is None and "kind" not in settings:
        if (provider := providers().get(key)) is None:
            raise BadRequest(
                f"{key!r} is not a built-in provider, so give its URL. `toolbay connectors --all` lists them."
            )
        settings = {"url": provider.url, "auth": provider.auth, "transport": provider.transport} | settings
    with open_target(data) as target, target.working():
        if key in added_keys(target.client):
            raise Conflict(f"There is a connector {key!r} already. Change it with `toolbay connectors set`.")
        target.client.put_connector(
            key, **settings, **opt.given(readOnly=read_only, reviewChanges=review, checkArguments=check_arguments)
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
    auth: opt.SignIn = None,
    name: opt.Name = None,
    description: Annotated[str | None, typer.Option(help="What the service is for.")] = None,
    provider: Annotated[str | None, typer.Option(help="The kind of service, which connectors may share.")] = None,
    category: Annotated[str | None, typer.Option(help="Where the dashboard lists it.")] = None,
    transport: opt.TransportName = None,
    protocol: Annotated[Protocol | None, typer.Option(metavar="REVISION", help="Pin the MCP revision.")] = None,
    read_only: opt.ReadOnly = None,
    enabled: Annotated[list[str] | None, opt.tools_option("--enabled-tool", "Offer only these tools.")] = None,
    disabled: Annotated[list[str] | None, opt.tools_option("--disabled-tool", "Hide these tools.")] = None,
    harmless: Annotated[list[str] | None, opt.tools_option("--read-only-tool", "Count these as read-only.")] = None,
    review: opt.Review = None,
    client_id: opt.ClientId = None,
    client_secret_env: opt.ClientSecret = None,
    scopes: opt.Scopes = None,
    params: opt.Params = None,
    issuer: opt.Issuer = None,
    assume_pkce: opt.AssumePkce = None,
    send_resource: opt.SendResource = None,
    authorization_url: opt.AuthorizationUrl = None,
    token_url: opt.TokenUrl = None,
    grant: opt.GrantName = None,
    document_url: opt.DocumentUrl = None,
    function_arn: opt.FunctionArn = None,
    convention: opt.ConventionName = None,
    role_arn: opt.RoleArn = None,
    region: opt.Region = None,
    service: opt.Service = None,
    check_arguments: opt.CheckArguments = None,
    groups: opt.Groups = None,
    admins_only: opt.AdminsOnly = False,
    calls_per_minute: CallsPerMinute = None,
    timeout: opt.Timeout = None,
    forward_identity: opt.ForwardIdentity = None,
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
    settings = opt.given(url=url, auth=auth, transport=transport, protocol=protocol)
    oauth = opt.oauth_client(client_id, client_secret_env, scopes) | opt.oauth_options(
        params, issuer, assume_pkce, send_resource
    )
    oauth |= opt.oauth_endpoints(authorization_url, token_url, grant)
    settings |= opt.given(
        oauth=oauth or None, questions=questions, resources=resources, prompts=prompts, forwardIdentity=forward_identity
    )
    settings |= opt.api_or_function(document_url, function_arn, convention)
    if oauth or role_arn or region or service or function_arn:
        with open_target(data) as target:
            stored = target.client.connector(key)
        settings = opt.role(role_arn, region, service, function_arn, stored.get("aws")) | settings
        if oauth and (client := stored["oauth"]) and "grant" in client:
            oauth.setdefault("grant", client["grant"])  # with no option named, the API replaces the whole client
    needs_sync = bool(settings)
    settings |= opt.given(displayName=name, description=description, providerId=provider, category=category)
    settings |= opt.given(readOnly=read_only, reviewChanges=review, checkArguments=check_arguments)
    settings |= opt.restrictions(groups, calls_per_minute, admins_only=admins_only) | opt.timeout(timeout)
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
        named = sorted(set(keys or added_keys(client)))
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
