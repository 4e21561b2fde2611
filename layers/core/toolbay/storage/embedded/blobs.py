"""Blobs as files."""

import os
from dataclasses import dataclass
from pathlib import Path

from toolbay.storage.embedded.files import disk_errors, write_atomically


@dataclass(frozen=True)
class FileBlobs:
    root: Path

    @disk_errors()
    def get(self, name: str) -> bytes | None:
        try:
            return (self.root / name).read_bytes()
        except FileNotFoundError:
            return None

    def put(self, name: str, data: bytes) -> None:
        write_atomically(self.root / name, data)

    @disk_errors()
    def delete(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)

    @disk_errors()
    def names(self, folder: str) -> list[str]:
        walk = os.walk(self.root / folder, onerror=_raise_unless_missing)  # `rglob` would hide a failure
        files = (Path(parent, name) for parent, _, names in walk for name in names if not name.startswith("."))
        return sorted(path.relative_to(self.root).as_posix() for path in files)

    def link(self, name: str) -> None:
        return None


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
