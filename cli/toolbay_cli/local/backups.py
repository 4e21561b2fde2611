"""A data folder as one file: a gzipped tar, whose first member says what it is."""

import gzip
import io
import json
import os
import shutil
import sqlite3
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

from toolbay.domain.errors import BadRequest, Conflict, NewerFormat, NotFound, ToolbayError
from toolbay.domain.times import iso
from toolbay.services import stored_calls
from toolbay.settings import Settings
from toolbay.storage.call_layout import CallLayout
from toolbay.storage.layout import PROJECT_IDS
from toolbay.wiring import DATABASE_FILE, embedded_backend, make_gateway, open_database

BACKUP_FORMAT = 1

_MANIFEST = "toolbay-backup.json"
_MADE_BY_THE_SYSTEM = ("lost+found", ".DS_Store")  # a new volume, or a folder that was only looked at, is empty
_DAMAGE = tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, LookupError, TypeError


def back_up(folder: Path, file: Path) -> None:
    """The database goes first. A blob outlasts its last reference by an hour, so all that the copy names is there."""
    if not (folder / DATABASE_FILE).is_file():
        raise NotFound(f"There is no data folder at {folder}. Name it with --data.")
    if file.resolve().is_relative_to(folder.resolve()):
        raise BadRequest(f"{file} is inside the data folder, and would be lost with it. Name another place.")
    if file.exists() and not _is_backup_or_empty(file):
        raise Conflict(f"{file} exists and is no backup, so it was not replaced. Name another file.")
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".toolbay-") as scratch:
            database, draft = Path(scratch, DATABASE_FILE), Path(scratch, "draft")
            _copy_database(folder / DATABASE_FILE, database)
            with _private_file(draft) as output, tarfile.open(fileobj=output, mode="w:gz", compresslevel=6) as archive:
                _add(
                    archive,
                    _MANIFEST,
                    io.BytesIO(json.dumps({"format": BACKUP_FORMAT, "madeAt": iso(time.time())}).encode()),
                )
                for name, path in ((DATABASE_FILE, database), *_other_files(folder)):
                    with suppress(FileNotFoundError), path.open("rb") as content:  # garbage may go meanwhile
                        _add(archive, name, content)
            draft.replace(file)
    except OSError as error:
        raise ToolbayError(f"No backup was written to {file}: {error.strerror}.") from None


def restore(file: Path, folder: Path) -> str:
    """Returns when the backup was made. Whatever fails, the folder is left as it was."""
    if folder.exists() and any(each.name not in _MADE_BY_THE_SYSTEM for each in folder.iterdir()):
        raise Conflict(f"{folder} is not empty, so nothing was restored. Name a new folder with --data.")
    made_at, is_new = _check(file), not folder.exists()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".restoring-") as scratch:
            with _members(file) as (_, members):
                for name, content in members:
                    with _private_file(Path(scratch, name)) as output:
                        shutil.copyfileobj(content, output)
            _end_unfinished_calls(Path(scratch))
            for each in sorted(Path(scratch).iterdir(), key=lambda path: path.name == DATABASE_FILE):
                each.rename(folder / each.name)
    except BaseException:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    return made_at


def _copy_database(source: Path, copy: Path) -> None:
    try:
        with closing(sqlite3.connect(source, timeout=10)) as live, closing(sqlite3.connect(copy)) as target:
            live.backup(target)
            (verdict,) = target.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.OperationalError as error:
        raise ToolbayError(f"No backup was written: {error}.") from None
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise ToolbayError(f"{source} is damaged, so no backup was written. Keep your last one.")


def _other_files(folder: Path) -> Iterator[tuple[str, Path]]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        folders[:] = [name for name in folders if name not in _MADE_BY_THE_SYSTEM]
        for path in (Path(parent, name) for name in names):
            is_database = path.parent == folder and path.name.removesuffix("-wal").removesuffix("-shm") == DATABASE_FILE
            if path.is_file() and not (is_database or path.name.startswith(".draft-")):
                yield path.relative_to(folder).as_posix(), path


def _add(archive: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = content.seek(0, os.SEEK_END), 0o600, int(time.time())
    content.seek(0)
    archive.addfile(member, content)


@contextmanager
def _private_file(path: Path) -> Iterator[IO[bytes]]:
    for parent in reversed(path.parents):
        if not parent.is_dir():
            parent.mkdir(mode=0o700)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _members(file: Path) -> Iterator[tuple[dict[str, object], Iterator[tuple[str, IO[bytes]]]]]:
    """The manifest, and each file's name and content. After the last, gzip's checksum of the whole is checked."""

    def files(archive: tarfile.TarFile) -> Iterator[tuple[str, IO[bytes]]]:
        for member in archive:
            name, content = PurePosixPath(member.name), member.isreg() and archive.extractfile(member)
            if not content or name.is_absolute() or ".." in name.parts or Path(name).drive:
                raise ValueError(member.name)
            yield member.name, content
        while stream.read(1 << 20):
            pass

    with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        name, manifest = next(members := files(archive), ("", io.BytesIO()))
        if name != _MANIFEST:
            raise ValueError(name)
        yield dict(json.loads(manifest.read(4096))), members


def _check(file: Path) -> str:
    try:
        with _members(file) as (manifest, members):
            if (found := int(str(manifest["format"]))) > BACKUP_FORMAT:
                raise NewerFormat(f"The backup {file}", found, BACKUP_FORMAT)
            if DATABASE_FILE not in [name for name, _ in members]:
                raise ValueError(DATABASE_FILE)
            return str(manifest["madeAt"])
    except _DAMAGE:
        raise BadRequest(f"{file} is damaged, or is not a Toolbay backup. Nothing was restored.") from None
    except OSError as error:
        raise BadRequest(f"Cannot read {file}: {error.strerror}.") from None


def _is_backup_or_empty(file: Path) -> bool:
    if file.is_file():
        with suppress(*_DAMAGE), _members(file):
            return True
    return file.is_file() and not file.stat().st_size


def _end_unfinished_calls(folder: Path) -> None:
    """Not through `open_folder`, which would start them."""
    with (
        closing(open_database(folder)) as database,
        closing(make_gateway(Settings(semantic="off"), embedded_backend(folder, database))) as gateway,
    ):
        for project_id in gateway.records.values(PROJECT_IDS):
            layout = CallLayout(project_id)
            for call in gateway.records.values(layout.unfinished_calls()):
                if stored := gateway.records.get(layout.calls[call.id]):
                    gateway.records.commit(*stored_calls.writes_of(layout, stored.value.restored(), stored.version))
