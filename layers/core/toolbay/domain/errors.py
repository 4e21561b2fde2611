"""The errors that a caller may see. Their messages are written for that caller, and never hold a secret."""

from typing import ClassVar, Literal

CallCode = Literal[
    "TOOL_NOT_ENABLED",
    "READ_ONLY",
    "UNKNOWN_ACCOUNT",
    "NEEDS_ACCOUNT",
    "NEEDS_SIGN_IN",
    "INVALID_ARGUMENTS",
    "SEARCH_ONLY",
    "DENIED",
    "RATE_LIMITED",
    "TIMEOUT",
    "MCP_ERROR",
    "PENDING",
    "CANCELLED",
    "EXPIRED",
    "LOST",
]
Ending = Literal["done", "denied", "cancelled", "expired", "lost"]
CallStatus = Literal["awaiting_approval", "running", "needs_input", Ending]


class ToolbayError(Exception):
    """A request that cannot be answered."""

    code: ClassVar[str] = "INTERNAL"
    status: ClassVar[int] = 500

    def __init__(self, *message: object, for_people: str | None = None) -> None:
        """Give `for_people` if the message speaks of routes, headers or flags. The dashboard shows that instead."""
        super().__init__(*message)
        self.for_people = for_people


class BadRequest(ToolbayError):
    code, status = "BAD_REQUEST", 400


class Unauthorized(ToolbayError):
    code, status = "UNAUTHORIZED", 401


class Forbidden(ToolbayError):
    code, status = "FORBIDDEN", 403


class NotFound(ToolbayError):
    code, status = "NOT_FOUND", 404


class Conflict(ToolbayError):
    code, status = "CONFLICT", 409


class PayloadTooLarge(ToolbayError):
    code, status = "PAYLOAD_TOO_LARGE", 413


class Unavailable(ToolbayError):
    """A passing fault: the same request may succeed in a moment."""

    code, status = "UNAVAILABLE", 503


class NewerFormat(ToolbayError):
    """Stored data that a later release wrote. It is left untouched."""

    def __init__(self, what: str, found: int, known: int) -> None:
        super().__init__(
            f"{what} has format {found}, and this release of Toolbay reads formats up to {known}. "
            "Upgrade Toolbay. Nothing was changed."
        )


class CallError(Exception):
    """A well-formed tool call that was refused, or that got no answer from its server."""

    def __init__(self, code: CallCode, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.code: CallCode = code
        self.retry_after = retry_after  # in seconds, if the server or a rate limit names a delay
