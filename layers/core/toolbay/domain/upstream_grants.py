"""An upstream grant is an account's OAuth tokens. These are the records of getting one, and of revoking one."""

from dataclasses import dataclass
from typing import Self

from toolbay.domain.ids import new_id, short_hash

UNKNOWN_PERSON = "unknown"

_TAG_LENGTH = 24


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
    link_id: str | None = None  # of the app's sign-in link that led to it


@dataclass(frozen=True, slots=True)
class Grantee:
    """The OAuth client and the person that a grant was issued to, as hashes. A grant's id begins with them."""

    client: str
    person: str

    @classmethod
    def of(cls, issuer: str, client_id: str, subject: str | None) -> Self:
        client = short_hash(f"{issuer.rstrip('/')} {client_id}", _TAG_LENGTH)
        return cls(client, short_hash(f"{client} {subject!a}", _TAG_LENGTH) if subject else UNKNOWN_PERSON)

    @classmethod
    def named_in(cls, grant_id: str) -> Self | None:
        """None for a grant of the first release."""
        parts = grant_id.split("_")
        return cls(parts[1], parts[2]) if parts[0] == "grant" else None

    def new_grant_id(self) -> str:
        return new_id(self._prefix(self.person))

    @property
    def same_person_prefixes(self) -> list[str]:
        """How the ids begin of all grants that may be this same person's, for this same client."""
        if self.person == UNKNOWN_PERSON:
            return [f"grant_{self.client}_"]
        return [self._prefix(self.person), self._prefix(UNKNOWN_PERSON)]

    def may_be_same_person(self, other: Self) -> bool:
        return other._prefix(other.person).startswith(tuple(self.same_person_prefixes))

    def _prefix(self, person: str) -> str:
        return f"grant_{self.client}_{person}_"


@dataclass(frozen=True, slots=True)
class GrantHolder:
    """Leads from a grant to the account that it was made for."""

    grant_id: str
    project_id: str
    generation: str
    owner: str | None
    account_id: str


@dataclass(frozen=True, slots=True)
class Revocation:
    grant_id: str
    generation: str
    account_id: str
    due: float = 0
    failures: int = 0
