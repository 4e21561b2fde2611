"""An upstream grant is an account's OAuth tokens. These are the records of getting one, and of revoking one."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SignIn:
    """An OAuth flow in progress. It is kept after use, so that a late or repeated callback gets a clear error."""

    user: str
    session_id: str
    key: str
    generation: str
    account_id: str
    is_new: bool  # False when an existing account signs in again
    label: str | None
    shared: bool
    ends_at: float
    sealed: str | None  # the PKCE verifier and the client; None once a callback has used them


@dataclass(frozen=True, slots=True)
class Revocation:
    grant_id: str
    generation: str
    account_id: str
    due: float = 0
    failures: int = 0
