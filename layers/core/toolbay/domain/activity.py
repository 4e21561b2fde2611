"""An entry of the activity log, and the filters that pick entries."""

from dataclasses import dataclass
from typing import Any, Literal

from toolbay.domain import names
from toolbay.domain.keys import KeyKind
from toolbay.domain.setting_changes import SettingChange
from toolbay.domain.times import iso

Action = Literal[
    "tool.call",
    "tool.enable",
    "tool.disable",
    "call.request",
    "call.approve",
    "call.deny",
    "call.answer",
    "connector.create",
    "connector.update",
    "connector.delete",
    "connector.refresh",
    "snapshot.upload",
    "document.upload",
    "examples.update",
    "change.approve",
    "account.create",
    "account.update",
    "account.sign_in",
    "account.delete",
    "key.create",
    "key.revoke",
    "link.create",
    "session.open",
    "client.approve",
    "client.reuse",
    "user.update",
    "user.delete",
    "rules.update",
    "project.update",
]

CALL: Action = "tool.call"
ANY_ERROR = "error"  # as a filter, every outcome but `ok`

_ABOUT_A_TOOL = "tool.", "call.", "change.", "examples."


@dataclass(frozen=True, slots=True)
class Activity:
    """One call or change. It never holds arguments, results or secrets."""

    id: str
    at: float
    user: str
    action: str
    key_id: str | None = None
    acted_by: str | None = None
    connection_key: str | None = None
    subject: str | None = None  # the tool, key or user that was acted on
    account_id: str | None = None
    outcome: str = "ok"
    duration_ms: int | None = None
    call_id: str | None = None  # of a stored call
    # The first release wrote none of these.
    key_kind: KeyKind | None = None
    key_name: str | None = None  # for an access token, its client's name
    grant_id: str | None = None  # an access token lasts an hour, and this names its client for as long as that stays
    owner: str | None = None  # of the account, key or stored call that was acted on
    account_label: str | None = None
    trace_id: str | None = None
    changes: tuple[SettingChange, ...] = ()

    @property
    def tool(self) -> str | None:
        """The copy-paste name of the tool that it is about, or as much of that as the caller gave."""
        if not (self.subject and self.action.startswith(_ABOUT_A_TOOL)):
            return None
        return names.copy_paste_name(self.connection_key, self.subject) if self.connection_key else self.subject

    @property
    def is_unknown_tool(self) -> bool:
        """Whether it is a call of a tool that its caller did not have, and so holds only the caller's own words."""
        return self.outcome == "TOOL_NOT_ENABLED" and self.account_id is None

    def as_json(self) -> dict[str, Any]:
        """As the API answers it, and as an audit line has it."""
        return {
            "id": self.id,
            "at": iso(self.at),
            "user": self.user,
            "action": self.action,
            "keyId": self.key_id,
            "keyKind": self.key_kind,
            "keyName": self.key_name,
            "grantId": self.grant_id,
            "actedBy": self.acted_by,
            "connectionKey": self.connection_key,
            "subject": self.subject,
            "accountId": self.account_id,
            "accountLabel": self.account_label,
            "owner": self.owner,
            "outcome": self.outcome,
            "durationMs": self.duration_ms,
            "callId": self.call_id,
            "traceId": self.trace_id,
            "changes": [change.as_json() for change in self.changes],
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class ActivityFilter:
    """An entry fits when all that is given fits."""

    user: str | None = None
    connection_key: str | None = None
    tool_name: str | None = None  # its server's name for it, or its copy-paste name
    actions: tuple[str, ...] = ()  # each is an action, or the part of one before the dot
    outcomes: tuple[str, ...] = ()  # in lower case
    since: float | None = None
    until: float | None = None  # the first moment that is left out

    @property
    def leaves_out_calls(self) -> bool:
        return not self._fits_action(CALL)

    def fits(self, entry: Activity) -> bool:
        outcomes = entry.outcome.lower(), "ok" if entry.outcome == "ok" else ANY_ERROR
        return (
            self.user in (None, entry.user)
            and self.connection_key in (None, entry.connection_key)
            and (self.tool_name is None or (entry.tool is not None and self.tool_name in (entry.subject, entry.tool)))
            and self._fits_action(entry.action)
            and (not self.outcomes or any(each in self.outcomes for each in outcomes))
            and (self.since is None or self.since <= entry.at)
            and (self.until is None or entry.at < self.until)
        )

    def _fits_action(self, action: str) -> bool:
        return not self.actions or action in self.actions or action.partition(".")[0] in self.actions
