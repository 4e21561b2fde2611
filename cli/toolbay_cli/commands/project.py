"""`project` and `projects`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolbay.domain.errors import BadRequest
from toolbay_cli import options, terminal
from toolbay_cli.options import CallsPerMinute, Data, Json
from toolbay_cli.target import data_folder, open_target

if TYPE_CHECKING:
    from toolbay.domain.keys import Token

app = options.group("project", "Show and change the project's settings.")
projects = typer.Typer(name="projects", help="Make projects.", no_args_is_help=True)


@app.command()
def show(data: Data = None, as_json: Json = False) -> None:
    """Show the project's settings.

    \b
    toolbay project --json
    """
    with open_target(data) as target:
        project = target.client.project()
    terminal.show(project, as_json=as_json)


@app.command("set")
def set_(
    name: Annotated[str | None, typer.Option(help="The name that people see.")] = None,
    public: Annotated[bool | None, typer.Option("--public/--private", help="Search answers without a key.")] = None,
    catalog: Annotated[bool | None, typer.Option(help="List the built-in providers.")] = None,
    origins: Annotated[
        list[str] | None,
        typer.Option("--return-origin", help="Where sign-in links may return. Repeat it, or give '' for nowhere."),
    ] = None,
    generate_examples: Annotated[
        bool | None, typer.Option(help="Send the tools' text to the operator's model, which writes examples.")
    ] = None,
    result_characters: Annotated[
        int | None, typer.Option(metavar="N", help="Where /mcp/agent cuts a result. It is 20000 at first.")
    ] = None,
    calls_per_minute: CallsPerMinute = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Change the settings that you give, and keep the others.

    \b
    toolbay project set --no-catalog --return-origin https://app.example.com
    """
    with open_target(data) as target:
        project = target.client.update_project(
            name=name,
            public=public,
            catalog=catalog,
            return_origins=options.listed(origins),
            generate_examples=generate_examples,
            result_characters=result_characters,
            calls_per_minute=None if calls_per_minute is None else options.limit(calls_per_minute) or "default",
        )
    terminal.show(project, as_json=as_json)


@projects.command()
def create(
    name: Annotated[str, typer.Argument(help="The name that people see.")],
    data: Data = None,
    stack: Annotated[str | None, typer.Option(help="A deployed stack's name. It needs AWS credentials.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help='Print {"projectId", "apiKey"}.')] = False,
) -> None:
    """Make a project, and print its first admin key. The key is never shown again.

    \b
    toolbay projects create acme --stack toolbay
    """
    if stack and data:
        raise BadRequest("Give either --data or --stack, not both.")
    if stack:
        from toolbay_cli.stack import create_project_in

        token, url = create_project_in(stack, name)
        place = {"TOOLBAY_URL": url}
    else:
        token, place = _create_in_folder(data, name), {"TOOLBAY_DATA": str(data_folder(data))}
    if as_json:
        terminal.show_json({"projectId": token.project_id, "apiKey": token.text})
        return
    terminal.note("Made the project. Its key is shown only this once. To use it:")
    for variable, value in (place | {"TOOLBAY_PROJECT_ID": token.project_id, "TOOLBAY_API_KEY": token.text}).items():
        terminal.say(f"export {variable}={shlex.quote(value)}")


def _create_in_folder(data: Path | None, name: str) -> "Token":
    from toolbay.services.identity.projects import create_project
    from toolbay_cli.local.folder import open_folder

    if data is None and os.environ.get("TOOLBAY_URL", "").strip():
        raise BadRequest("No route makes projects, so TOOLBAY_URL cannot be used. Give --stack NAME or --data DIR.")
    with open_folder(data_folder(data), semantic="off") as folder:
        return create_project(folder.gateway.records, name)
