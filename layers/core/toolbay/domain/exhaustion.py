"""Recognising that the process has run out of threads or file descriptors, which passes once a burst is over."""

import errno

from toolbay.domain.errors import Unavailable

OUT_OF_FILES = errno.EMFILE, errno.ENFILE
_OUT_OF_RESOURCES = *OUT_OF_FILES, errno.ENOMEM, errno.ENOBUFS


def overloaded() -> Unavailable:
    return Unavailable("The gateway has run out of threads or open files. Try again in a moment.")


def is_exhaustion(error: BaseException) -> bool:
    """Libraries wrap the system's error in their own, so this looks at its causes too."""
    for cause in causes(error):
        match cause:
            case OSError(errno=number) if number in _OUT_OF_RESOURCES:
                return True
            case RuntimeError(args=("can't start new thread",)):  # Python has no type for it
                return True
    return False


def causes(error: BaseException) -> list[BaseException]:
    """The error, and then all that led to it. A member of a group may lead back to the group."""
    found = [error]
    for each in found:
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        found += [cause for cause in (each.__cause__ or each.__context__, *members) if cause and cause not in found]
    return found
