"""A data folder: the embedded store, with the project and admin key that its first use makes."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from toolbay.domain.errors import NotFound, ToolbayError, Unavailable
from toolbay.domain.site import origin_of
from toolbay.services.gateway import Gateway
from toolbay.services.identity.projects import create_project
from toolbay.settings import Settings
from toolbay.storage.embedded.files import write_atomically
from toolbay.storage.embedded.queues import SqliteQueues
from toolbay.wiring import embedded_backend, make_gateway, master_key, open_database
from toolbay_cli.local.call_threads import running_calls

CREDENTIALS_FILE = "credentials.json"
_URL_FILE = "url.txt"


@dataclass(frozen=True, slots=True)
class Folder:
    path: Path
    gateway: Gateway
    queues: SqliteQueues
    project_id: str
    api_key: str = field(repr=False)

    def remember_url(self, url: str) -> None:
        with suppress(Unavailable):  # on a full disk, the server can still answer reads
            write_atomically(self.path / _URL_FILE, f"{url}\n".encode())


def remembered_url(path: Path) -> str | None:
    """Where `serve` last ran, so that the links of other commands lead there."""
    try:
        url = (path / _URL_FILE).read_text(encoding="ascii", errors="replace").strip()
    except OSError:
        return None
    return url if origin_of(url) else None


@contextmanager
def open_folder(path: Path, **defaults: object) -> Iterator[Folder]:
    """`defaults` are settings, which the environment overrides. Several processes may have one folder open."""
    settings = Settings.from_environment(**{"upstream_reach": "loopback", **defaults})
    settings = settings.model_copy(update={"table": None, "data": path})
    with ExitStack() as opened:
        try:
            database = opened.enter_context(closing(open_database(path)))
            master_key(path, database).check()
            gateway = opened.enter_context(closing(make_gateway(settings, embedded_backend(path, database))))
            credentials = _credentials(gateway, path / CREDENTIALS_FILE)
        except OSError as error:
            raise ToolbayError(
                f"Cannot use the data folder {path}: {error.strerror}. Name another with --data."
            ) from None
        opened.enter_context(running_calls(gateway))
        yield Folder(path, gateway, SqliteQueues(database), *credentials)


def reset_master_key(path: Path) -> list[str]:
    """For a folder that `open_folder` refuses. Returns the credentials that must be entered again."""
    if not path.is_dir():
        raise NotFound(f"There is no data folder at {path}. Name it with --data.")
    with closing(open_database(path)) as database:
        return master_key(path, database).reset()


def _credentials(gateway: Gateway, file: Path) -> tuple[str, str]:
    if not file.exists():
        token = create_project(gateway.records, "default")
        made = json.dumps({"projectId": token.project_id, "apiKey": token.text}, indent=2)
        write_atomically(file, f"{made}\n".encode(), replace=False)  # of two first uses at once, both take the winner's
    try:
        kept = json.loads(file.read_bytes())
        return str(kept["projectId"]), str(kept["apiKey"])
    except (ValueError, LookupError, TypeError):
        raise ToolbayError(f'{file} must hold {{"projectId": ..., "apiKey": ...}}. Restore it.') from None
