"""The background work that goes through the queues. Every job may run twice, late or never, and do no harm."""

import time
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from toolbay.domain.ids import new_id

QueueName = Literal["refresh", "build", "examples", "calls"]


@dataclass(frozen=True, slots=True)
class RefreshAccount:
    queue: ClassVar[QueueName] = "refresh"
    project_id: str
    generation: str
    account_id: str
    asked: bool = True  # then it runs even if the account is backing off
    id: str = field(default_factory=new_id, compare=False)  # the same when a message is delivered again
    job: Literal["refresh_account"] = "refresh_account"


@dataclass(frozen=True, slots=True)
class RefreshConnector:
    queue: ClassVar[QueueName] = "refresh"
    project_id: str
    key: str | None  # None for all of the project's connectors
    job: Literal["refresh_connector"] = "refresh_connector"


@dataclass(frozen=True, slots=True)
class SweepProject:
    """Queues the refreshes that are due, clears away deleted connectors' accounts, and ends overdue calls."""

    queue: ClassVar[QueueName] = "refresh"
    project_id: str
    job: Literal["sweep_project"] = "sweep_project"


@dataclass(frozen=True, slots=True)
class CountUsage:
    """Each sweep counts too. This is for when there is more than one run's worth."""

    queue: ClassVar[QueueName] = "refresh"
    project_id: str
    job: Literal["count_usage"] = "count_usage"


@dataclass(frozen=True, slots=True)
class RevokeGrant:
    queue: ClassVar[QueueName] = "refresh"
    project_id: str
    grant_id: str
    job: Literal["revoke_grant"] = "revoke_grant"


@dataclass(frozen=True, slots=True)
class BuildIndex:
    queue: ClassVar[QueueName] = "build"
    project_id: str
    request_id: str | None = None  # of the BuildRequest that it is for
    queued_at: float = field(default_factory=time.time, compare=False)
    job: Literal["build_index"] = "build_index"


@dataclass(frozen=True, slots=True)
class RepairIndex:
    """Rebuilds an index that is behind, missing or damaged, and collects unreferenced blobs."""

    queue: ClassVar[QueueName] = "build"
    project_id: str
    suspect: bool = False  # a reader met a damaged blob, so all are read and checked
    job: Literal["tend_index"] = "tend_index"


@dataclass(frozen=True, slots=True)
class EmbedTools:
    queue: ClassVar[QueueName] = "build"
    project_id: str
    job: Literal["embed_tools"] = "embed_tools"


@dataclass(frozen=True, slots=True)
class GenerateExamples:
    queue: ClassVar[QueueName] = "examples"
    project_id: str
    job: Literal["generate_examples"] = "generate_examples"


@dataclass(frozen=True, slots=True)
class AdvanceCall:
    """Starts a stored call, or announces that it awaits approval."""

    queue: ClassVar[QueueName] = "calls"
    project_id: str
    call_id: str
    job: Literal["advance_call"] = "advance_call"


RefreshJob = RefreshAccount | RefreshConnector | SweepProject | CountUsage | RevokeGrant
BuildJob = BuildIndex | RepairIndex | EmbedTools
Job = RefreshJob | BuildJob | GenerateExamples | AdvanceCall
