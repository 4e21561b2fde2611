"""Writing a file so that a crash leaves all of it or none, and saying why a disk cannot be used."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from toolbay.domain.errors import Unavailable

_MENDS = {
    errno.ENOSPC: "The disk is full: free some space.",
    errno.EDQUOT: "Free some space, or raise the quota.",
    errno.EMFILE: "Try again, or raise the limit with `ulimit -n`.",
}


@contextmanager
def disk_errors() -> Iterator[None]:
    """Raise an `OSError` as `Unavailable`, with its cause. Any caller may read that, so it names no path."""
    try:
        yield
    except OSError as error:
        mend = _MENDS.get(error.errno or 0, "")
        raise Unavailable(f"The data folder cannot be used just now: {error.strerror}. {mend}".strip()) from error


@disk_errors()
def write_atomically(path: Path, data: bytes, *, replace: bool = True) -> None:
    """The file gets mode 0600. Without `replace`, the first of several racing writers wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if replace:
            Path(draft).replace(path)
        else:
            with suppress(FileExistsError):
                path.hardlink_to(draft)
    finally:
        Path(draft).unlink(missing_ok=True)
    _keep_names(path.parent)


def _keep_names(folder: Path) -> None:
    """Otherwise a power cut could lose the file's name after a record that points to it was written."""
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
