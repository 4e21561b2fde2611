"""The limit on how many files and sockets the process may have open."""

import resource
from contextlib import suppress

_WANTED_FILES = 10_240  # the most that macOS grants; a waiting call holds up to five


def raise_file_limit() -> None:
    """The usual soft limits, 256 and 1,024, are less than one hung server's calls may hold."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(_WANTED_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
