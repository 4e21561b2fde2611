"""What can go wrong with an upstream. Every message is safe to store, and to show to an admin."""

from toolbay.domain.excerpts import shorten

_MESSAGE_CHARACTERS = 4_000


class UpstreamError(Exception):
    """A server could not be reached, or gave no usable answer."""

    status: int | None = None  # of the HTTP answer that it stands for

    def __init__(self, message: str, for_members: str | None = None, retry_after: int | None = None) -> None:
        """Give `for_members` if the message quotes what a shared process wrote, as that may be about other callers."""
        super().__init__(shorten(message, _MESSAGE_CHARACTERS))
        self.for_members = for_members or str(self)
        self.retry_after = retry_after  # in seconds, if the server named a delay


class TimedOut(UpstreamError):
    """The answer did not come in time."""


class Unreachable(UpstreamError):
    """No connection could be made."""


class InvalidParams(UpstreamError):
    """The server has no such resource or prompt, or the arguments cannot be sent."""


class CredentialRejected(UpstreamError):
    """The server answered 401."""


class SignInDead(UpstreamError):
    """The OAuth grant is gone for good: only signing in again helps."""


class SignInDenied(UpstreamError):
    """The person, or their organisation, said no at the authorization server."""


class AnswerTooCostly(UpstreamError):
    """The answer came, but would take too much memory to parse."""


class NotSent(UpstreamError):
    """The gateway itself stopped the request."""


class AddressRefused(NotSent):
    """The address guard would not let the request out."""
