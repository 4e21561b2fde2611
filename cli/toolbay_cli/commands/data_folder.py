"""`backup`, `restore` and `reset-master-key`, which work on a data folder's files."""

import os
from pathlib import Path
from typing import Annotated

import typer

from toolbay.domain.errors import BadRequest
from toolbay_cli import options, terminal
from toolbay_cli.options import Data, Yes
from toolbay_cli.target import data_folder

app = typer.Typer()


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="Where to write it.")], data: Data = None) -> None:
    """Copy a data folder into one file, even while it is in use. The file holds every credential.

    \b
    toolbay backup toolbay-backup.tar.gz
    """
    from toolbay_cli.local import backups

    folder = _folder(data)
    backups.back_up(folder, file.expanduser())
    terminal.note(f"Backed up {folder} to {file}. It opens every credential, so only you can read it. Keep it so.")


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="What `toolbay backup` wrote.")], data: Data = None) -> None:
    """Make a data folder from a backup. The folder must be new or empty.

    \b
    toolbay restore toolbay-backup.tar.gz --data ./restored
    """
    from toolbay_cli.local import backups

    folder = _folder(data)
    made_at = backups.restore(file.expanduser(), folder)
    terminal.note(f"Restored {folder}, as it was at {terminal.moment(made_at)}.")
    terminal.note("A key that was revoked since then works again. `toolbay keys` lists them.")


@app.command()
def reset_master_key(yes: Yes = False, data: Data = None) -> None:
    """Go on without a data folder's lost master.key. Its credentials are deleted, and all else is kept.

    \b
    toolbay reset-master-key --data ./data
    """
    from toolbay_cli.local import folder

    path = _folder(data)
    options.confirm(f"Delete every credential in {path}? The old key will not bring them back.", yes=yes)
    lost = folder.reset_master_key(path)
    terminal.note("The data folder opens again, and will make a new key.")
    if lost:
        terminal.note("Give these a new token or sign-in. Import a local command's config file again.")
    for credential in lost:
        terminal.say(terminal.cell(credential))


def _folder(data: Path | None) -> Path:
    if data is None and os.environ.get("TOOLBAY_URL", "").strip():
        raise BadRequest("This works on a data folder, so TOOLBAY_URL cannot be used. Give --data DIR.")
    return data_folder(data)
