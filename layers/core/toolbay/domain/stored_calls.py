"""A call that outlives its request, as a state machine. Each method is one step, and gives the call after it.

    awaiting_approval ──▶ queued ──▶ running ◀──▶ needs_input, with a worker that holds the server's stream
                            ▲           │
                            └── needs_input, with no worker

Any of these may end. Only `claimed` lets a request reach the server, and no step leads back to `queued` while one is
under way. So a call runs at most once.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

from toolbay.domain import names
from toolbay.domain.approvals import Approval, Decision
from toolbay.domain.errors import CallCode, CallError, CallStatus, Ending
from toolbay.domain.keys import Caller, KeyKind
from toolbay.domain.times import DAY
from toolbay.domain.traces import Trace

ID_PREFIX = "call_"
PEOPLE_SECONDS = DAY  # for the approval and all the answers together
QUEUED_SECONDS = 15 * 60
LEASE_SECONDS = 20

MAY_HAVE_RUN = "It may have run, so check before repeating it."
_NOT_RUN = "It was not run."
_CLOCK_SLACK_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Maker:
    """Who made a stored call, with what it takes to check their key again."""

    user: str
    key_id: str
    parents: tuple[str, ...] = ()
    acted_by: str | None = None
    renewed_at: float | None = None  # an OAuth access token is replaced by then, and its grant stands for it

    @classmethod
    def of(cls, caller: Caller) -> Self:
        key = caller.key
        assert key, "every call comes with one"
        return cls(caller.user, key.id, key.parents, caller.acted_by, key.expires_at if key.kind == "access" else None)


@dataclass(frozen=True, slots=True)
class Sealed:
    """JSON that is encrypted in a blob. Only the record has the key, so one write of the record erases it."""

    blob: str
    key: str


@dataclass(frozen=True, slots=True)
class Failure:
    code: CallCode
    message: str
    retry_after: int | None = None

    def error(self) -> CallError:
        return CallError(self.code, self.message, self.retry_after)


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredCall:
    id: str
    created_at: float
    maker: Maker
    site: str  # the gateway's URL as the request had it, which a worker cannot know
    connection_key: str
    generation: str
    account_id: str
    account_label: str
    tool_name: str
    tool_version: str
    is_method: bool  # a resource is read, or a prompt fetched
    is_read_only: bool
    arguments: Sealed | None
    fingerprint: str  # a few bits of the arguments' hash: too few to tell of them, and enough to rule most others out
    secret: str  # signs the `requestState` of MCP clients
    trace: Trace | None = None
    # Only for its entry in the activity log.
    key_kind: KeyKind | None = None
    key_name: str | None = None
    account_owner: str | None = None

    state: Literal["queued", CallStatus] = "queued"
    since: float = 0  # when it entered that state, or its worker last renewed its lease
    approval: Approval | None = None
    is_announced: bool = False
    decision: Decision | None = None
    worker: str | None = None
    started_at: float | None = None
    progress: str | None = None
    exchange: Sealed | None = None  # the server's questions, and the answers so far
    round: int = 0  # rises whenever a person is asked something new
    result_id: str | None = None  # a call that has ended has this or a failure
    failure: Failure | None = None
    outcome: str | None = None  # as in the activity log

    @property
    def name(self) -> str:
        return names.copy_paste_name(self.connection_key, self.tool_name)

    @property
    def status(self) -> CallStatus:
        return "running" if self.state == "queued" else self.state

    @property
    def has_ended(self) -> bool:
        return self.outcome is not None

    @property
    def was_abandoned(self) -> bool:
        """Whether it ended here without its server's answer. A server need not heed a cancellation."""
        return self.started_at is not None and self.outcome in ("CANCELLED", "TIMEOUT", "LOST")

    @property
    def needs_worker(self) -> bool:
        """To start it, or to announce that it awaits approval."""
        return self.state == "queued" or (self.state == "awaiting_approval" and not self.is_announced)

    @property
    def expires_at(self) -> float:
        """When it ends by itself, if nothing happens."""
        if self.worker:
            return self.since + LEASE_SECONDS
        return self.since + QUEUED_SECONDS if self.state == "queued" else self.created_at + PEOPLE_SECONDS

    def as_of(self, now: float) -> Self:
        """No timer ends a call: whoever reads it next does. A time far in the future came from a wrong clock."""
        if self.has_ended or self.since - _CLOCK_SLACK_SECONDS < now < self.expires_at:
            return self
        if self.worker:
            return self.lost()
        if self.state == "queued":
            return self.expired("No worker took it in time.")
        return self.expired(f"Nobody {'answered' if self.exchange else 'approved it'} in a day.")

    def awaiting(self, approval: Approval) -> Self:
        return replace(self, state="awaiting_approval", approval=approval, round=self.round + 1)

    def approved(self, decision: Decision, now: float) -> Self:
        return replace(self, state="queued", since=now, decision=decision)

    def claimed(self, worker: str, now: float) -> Self:
        return replace(self, state="running", since=now, worker=worker, started_at=self.started_at or now)

    def asking(self, exchange: Sealed) -> Self:
        return replace(self, state="needs_input", exchange=exchange, round=self.round + 1)

    def released(self, exchange: Sealed) -> Self:
        """The server has answered with questions, so no request is under way."""
        return replace(self.asking(exchange), worker=None)

    def answered(self, exchange: Sealed, now: float) -> Self:
        if self.worker:
            return replace(self, state="running", exchange=exchange)
        return replace(self, state="queued", since=now, exchange=exchange)

    def finished(self, result_id: str, *, is_error: bool) -> Self:
        return replace(self._ended("done", "MCP_ERROR" if is_error else "ok", None), result_id=result_id)

    def failed(self, error: CallError) -> Self:
        ending: Ending = "denied" if error.code == "DENIED" else "done"
        return self._ended(ending, error.code, Failure(error.code, str(error), error.retry_after))

    def denied(self, decision: Decision) -> Self:
        failure = Failure("DENIED", f"{self.name} was denied by {decision.user}. {_NOT_RUN} Do not try another way.")
        return replace(self._ended("denied", "DENIED", failure), decision=decision)

    def cancelled(self) -> Self:
        return self._stopped("cancelled", "CANCELLED", f"{self.name} was cancelled.")

    def expired(self, why: str) -> Self:
        return self._stopped("expired", "EXPIRED", f"{self.name} has expired. {why}")

    def lost(self) -> Self:
        return self._stopped("lost", "LOST", f"The worker that had {self.name} stopped before it had the result.")

    def restored(self) -> Self:
        """It may have gone on after the backup was made, so it must not start again."""
        words = f"{self.name} was unfinished in the backup that this gateway was restored from. {MAY_HAVE_RUN}"
        return self._ended("lost", "LOST", Failure("LOST", words))

    def _stopped(self, ending: Ending, code: CallCode, what: str) -> Self:
        return self._ended(ending, code, Failure(code, f"{what} {MAY_HAVE_RUN if self.started_at else _NOT_RUN}"))

    def _ended(self, ending: Ending, outcome: str, failure: Failure | None) -> Self:
        erased = replace(self, arguments=None, fingerprint="", exchange=None, progress=None, worker=None)
        return replace(erased, state=ending, outcome=outcome, failure=failure)
