"""The gateway that a command works on: one at a URL, or a data folder whose handlers run in this process."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from toolbay.client import DEFAULT_URL, Client
from toolbay.domain.errors import BadRequest
from toolbay.domain.jobs import EmbedTools
from toolbay.domain.keys import Token

if TYPE_CHECKING:
    from toolbay_cli.local.folder import Folder


@dataclass(frozen=True, slots=True)
class Target:
    client: Client
    api_key: str = field(repr=False)
    folder: Folder | None = None
    earlier_jobs: frozenset[str] = frozenset()

    @contextmanager
    def working(self, *, schedule: bool = False) -> Iterator[None]:
        """Runs a data folder's queues meanwhile, as no server may be there to do it.

        Without the schedule, it is for one command, and so ends by waiting for the jobs that the command has caused.
        """
        if self.folder is None:
            yield
            return
        from toolbay_cli.local.workers import Workers

        with Workers(self.folder.gateway, self.folder.queues, schedule=schedule) as workers:
            yield
            if not schedule:
                workers.finish(but=self.earlier_jobs)
        self.ask_for_vectors()

    def ask_for_vectors(self) -> None:
        """A build that ran without the model asked for none. The next process that has it takes this job."""
        if self.folder:
            from toolbay.services.jobs import follow_up

            follow_up(self.folder.gateway, EmbedTools(Token.parse(self.api_key).project_id))


def data_folder(given: Path | None) -> Path:
    path = given or os.environ.get("TOOLBAY_DATA", "").strip() or platformdirs.user_data_path("toolbay")
    folder = Path(path).expanduser().absolute()
    if folder.exists() and not folder.is_dir():
        raise BadRequest(f"The data folder {folder} is a file. Name a folder.")
    return folder


@contextmanager
def open_target(
    data: Path | None, user: str | None = None, *, with_model: bool = False, cancellable: bool = False
) -> Iterator[Target]:
    """`--data` comes before TOOLBAY_URL, and that before TOOLBAY_DATA."""
    url, api_key, project_id = (
        os.environ.get(f"TOOLBAY_{name}", "").strip() for name in ("URL", "API_KEY", "PROJECT_ID")
    )
    if url and data is None:
        transport = None
        if cancellable:  # on a data folder, every request is
            from toolbay_cli.remote import CancellableTransport

            transport = CancellableTransport()
        with Client(user=user, transport=transport) as client:
            yield Target(client, api_key)
        return
    if url:  # then the key and the project are that gateway's
        api_key = project_id = ""
    with open_local(data_folder(data), api_key, project_id, user=user, with_model=with_model) as target:
        yield target


@contextmanager
def open_local(
    path: Path, api_key: str = "", project_id: str = "", *, user: str | None = None, with_model: bool = False
) -> Iterator[Target]:
    """Unless TOOLBAY_SEMANTIC says otherwise, only a command that ranks by meaning pays for the model."""
    os.environ.setdefault("POWERTOOLS_LOG_LEVEL", "WARNING")  # the handlers' routine lines are for a server's log
    from toolbay_cli.local.folder import open_folder, remembered_url
    from toolbay_cli.local.transport import InProcess

    with open_folder(path, semantic=None if with_model else "off", public_url=remembered_url(path)) as folder:
        if folder.gateway.settings.semantic == "on":
            folder.gateway.encoder()
        api_key, transport = api_key or folder.api_key, InProcess(folder)
        with Client(DEFAULT_URL, api_key, project_id, user=user, transport=transport) as client:
            yield Target(client, api_key, folder, frozenset(folder.queues.bodies()))
