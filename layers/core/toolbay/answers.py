"""The JSON of the REST API, as types. The routes build these, and the Python client exports them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired

from typing_extensions import TypedDict

from toolbay.domain.changes import ChangeKind, ReviewStatus
from toolbay.domain.connectors import Auth, Convention, Grant, Kind, Protocol, Transport
from toolbay.domain.errors import CallCode, CallStatus
from toolbay.domain.keys import KeyKind, Role
from toolbay.domain.publication import ExampleState, RankingMethod
from toolbay.domain.rules import Effect, Risk
from toolbay.domain.views import Status


class _DateTime:
    """Gives the OpenAPI document a string's format, without the client having to import pydantic."""

    @staticmethod
    def __get_pydantic_json_schema__(schema: object, describe: Any) -> Any:
        return describe(schema) | {"format": "date-time"}


Time = Annotated[str, _DateTime]


# Listing and search.


class AccountAnswer(TypedDict):
    id: str
    label: str
    isDefault: bool


class ListedConnector(TypedDict):
    id: str
    name: str
    icon: str
    category: str
    toolCount: int
    connected: bool
    accountCount: int
    accounts: list[AccountAnswer]
    inactiveAccounts: list[AccountAnswer]
    providerId: str
    status: Status
    connectUrl: str


class ListingAnswer(TypedDict):
    connectors: list[ListedConnector]


class ToolHit(TypedDict):
    connectionKey: str
    toolName: str
    name: str
    providerId: str
    displayName: str
    isReadOnly: bool
    callable: bool
    description: str
    score: float
    inputSchema: NotRequired[dict[str, Any]]


class ConnectorHit(TypedDict):
    connectionKey: str
    displayName: str
    providerId: str
    toolCount: int


class Suggestion(TypedDict):
    connectionKey: str
    displayName: str
    status: Status
    connectUrl: str


class SearchAnswer(TypedDict):
    kind: Literal["connectors", "tools"]
    total: int
    connectors: list[ConnectorHit]
    tools: list[ToolHit]
    ranking: RankingMethod
    suggestions: NotRequired[list[Suggestion]]
    hint: NotRequired[str]


# Calls.


class QuestionAnswer(TypedDict):
    id: str
    message: str
    requestedSchema: dict[str, Any]


class _Stored(TypedDict, total=False):
    callId: str
    status: CallStatus
    url: str


class _Ended(_Stored, total=False):
    accountLabel: str
    structuredContent: Any
    resultUrl: str


class Succeeded(_Ended):
    ok: Literal[True]
    account: str
    content: list[dict[str, Any]]


class Failed(_Ended):
    ok: Literal[False]
    code: CallCode
    message: str
    retryAfterSeconds: NotRequired[int]
    account: NotRequired[str]
    content: NotRequired[list[dict[str, Any]]]
    question: NotRequired[QuestionAnswer]
    progress: NotRequired[str]
    user: NotRequired[str]
    name: NotRequired[str]
    arguments: NotRequired[dict[str, Any]]


class Withheld(_Stored):
    """Someone else's call has succeeded. Its result is for them alone."""

    ok: Literal[True]
    message: str


class CallSummary(TypedDict):
    callId: str
    status: CallStatus
    url: str
    user: str
    name: str
    accountLabel: str
    createdAt: Time
    effect: Effect | None
    reason: str | None
    needsYou: bool


class Calls(TypedDict):
    calls: list[CallSummary]
    nextCursor: str | None


# Resources and prompts.


class ResourcesAnswer(TypedDict):
    resources: list[dict[str, Any]]
    resourceTemplates: list[dict[str, Any]]
    nextCursor: str | None


class PromptsAnswer(TypedDict):
    prompts: list[dict[str, Any]]
    nextCursor: str | None


# Connectors.


class SyncAnswer(TypedDict):
    at: Time | None
    error: str | None
    unauthorized: bool
    warnings: list[str]


class OAuthAnswer(TypedDict):
    clientId: str | None
    hasClientSecret: bool
    scopes: list[str]
    authorizationParams: dict[str, str]
    issuer: str | None
    assumePkce: bool
    sendResource: bool
    authorizationUrl: str | None
    tokenUrl: str | None
    grant: Grant


class AwsAnswer(TypedDict):
    roleArn: str
    region: str
    service: str | None


class ConnectorSettings(TypedDict, total=False):
    """What a PUT or PATCH takes, spelled as in `ConnectorAnswer`. None stands for the default."""

    url: str | None
    auth: Auth | None
    displayName: str | None
    description: str | None
    providerId: str | None
    category: str | None
    transport: Transport | None
    protocol: Protocol | None
    readOnly: bool | None
    enabledTools: Sequence[str] | None
    disabledTools: Sequence[str] | None
    readOnlyTools: Sequence[str] | None
    reviewChanges: bool | None
    checkArguments: bool | None
    groups: Sequence[str] | None
    callsPerMinute: int | None
    timeoutSeconds: int | None
    questions: bool | None
    resources: bool | None
    prompts: bool | None
    forwardIdentity: bool | None
    documentUrl: str | None
    functionArn: str | None
    convention: Convention | None
    aws: Mapping[str, Any] | None
    oauth: Mapping[str, Any] | None
    kind: Kind | None


class ConnectorAnswer(TypedDict):
    connectionKey: str
    kind: Kind
    url: str | None
    auth: Auth
    displayName: str
    description: str
    providerId: str
    category: str
    transport: Transport
    protocol: Protocol
    readOnly: bool
    enabledTools: list[str] | None
    disabledTools: list[str]
    readOnlyTools: list[str]
    reviewChanges: bool
    checkArguments: bool
    groups: list[str] | None
    callsPerMinute: int | None
    timeoutSeconds: int | None
    questions: bool
    resources: bool
    prompts: bool
    forwardIdentity: bool
    documentUrl: str | None
    functionArn: str | None
    convention: Convention
    aws: AwsAnswer | None
    oauth: OAuthAnswer | None
    status: Status
    sync: SyncAnswer


class SnapshotAnswer(TypedDict):
    toolCount: int
    warnings: list[str]


class CredentialHintAnswer(TypedDict):
    """Where an API's document says that its key goes."""

    place: Literal["header", "query"]
    name: str
    scheme: str


class Tools(TypedDict):
    tools: list[dict[str, Any]]
    credentialHint: NotRequired[CredentialHintAnswer]  # only with an API's uploaded tools
    nextCursor: str | None


class Examples(TypedDict):
    examples: dict[str, list[str]]
    generated: dict[str, list[str]]
    nextCursor: NotRequired[str]  # only if there are more than one answer holds


class Queued(TypedDict):
    queued: bool


class AccountDetail(AccountAnswer):
    user: str | None
    shared: bool
    active: bool
    sync: SyncAnswer


class Accounts(TypedDict):
    accounts: list[AccountDetail]
    nextCursor: str | None


class Change(TypedDict):
    toolName: str
    kind: ChangeKind
    hash: str
    status: ReviewStatus
    at: Time
    diff: str


class Changes(TypedDict):
    changes: list[Change]
    nextCursor: str | None


class Approved(TypedDict):
    toolName: str
    hash: str


# The project and its people.


class KeyAnswer(TypedDict):
    id: str
    user: str
    role: Role
    readOnly: bool
    tools: list[str] | None
    name: str
    createdAt: Time
    expiresAt: Time | None
    madeBy: str | None
    lastUsedAt: Time | None


class CreatedKey(KeyAnswer):
    apiKey: str


class Keys(TypedDict):
    keys: list[KeyAnswer]
    nextCursor: str | None


class LinkAnswer(TypedDict):
    url: str
    expiresAt: Time


class ExampleProgressAnswer(TypedDict):
    state: ExampleState
    done: int
    tools: int
    problem: str | None
    resumesAt: Time | None


class ProjectAnswer(TypedDict):
    projectId: str
    name: str
    public: bool
    catalog: bool
    returnOrigins: list[str]
    resultCharacters: int
    generateExamples: bool
    callsPerMinute: int | None
    exampleProgress: ExampleProgressAnswer | None
    indexing: bool


class UserAnswer(TypedDict):
    user: str
    groups: list[str]
    claimGroups: list[str]


class Users(TypedDict):
    users: list[UserAnswer]
    nextCursor: str | None


class SharedAccount(TypedDict):
    connectionKey: str
    id: str
    label: str


class Leftovers(TypedDict):
    sharedAccounts: list[SharedAccount]
    keys: list[KeyAnswer]
    linkedUsers: list[str]
    unattributedAccounts: list[SharedAccount]
    unattributedKeyCount: int


# The activity log and usage.


class SettingChangeAnswer(TypedDict):
    """A secret has neither value."""

    setting: str
    before: NotRequired[Any]
    after: NotRequired[Any]


class ActivityAnswer(TypedDict):
    id: str
    at: Time
    user: str
    action: str
    keyId: str | None
    keyKind: KeyKind | None
    keyName: str | None
    grantId: str | None
    actedBy: str | None
    connectionKey: str | None
    subject: str | None
    accountId: str | None
    accountLabel: str | None
    owner: str | None
    outcome: str
    durationMs: int | None
    callId: str | None
    traceId: str | None
    changes: list[SettingChangeAnswer]


class Activities(TypedDict):
    activity: list[ActivityAnswer]
    nextCursor: str | None


class UsageRow(TypedDict):
    name: str
    calls: int
    errors: int
    totalMs: int
    averageMs: int | None
    maxMs: int


class UsageAnswer(TypedDict):
    rows: list[UsageRow]
    since: str
    until: str
    countedUntil: Time | None
    nextCursor: str | None


# A preview of changes.


class ConnectorPreview(TypedDict):
    currentKind: Kind | None
    changes: list[SettingChangeAnswer]
    dropsAccounts: bool


class Problem(TypedDict):
    place: list[str]
    message: str


class PreviewAnswer(TypedDict):
    project: list[SettingChangeAnswer]
    connectors: dict[str, ConnectorPreview]
    rules: list[SettingChangeAnswer]
    problems: list[Problem]
    warnings: list[str]  # by the tools and groups that there are now


# Rules.


class RuleAnswer(TypedDict):
    """A rule, as it is given and as it is answered."""

    effect: Effect
    tools: NotRequired[Sequence[str]]
    risk: NotRequired[Sequence[Risk]]
    groups: NotRequired[Sequence[str]]
    users: NotRequired[Sequence[str]]
    arguments: NotRequired[Mapping[str, Any]]
    approvers: NotRequired[Sequence[str]]
    reason: NotRequired[str]


class RulesAnswer(TypedDict):
    rules: list[RuleAnswer]
    version: str
    toolCounts: list[int]
    warnings: list[str]


class AccessAnswer(TypedDict):
    name: str
    effect: Effect
    reason: str
    rule: int | None


class ToolsAccess(TypedDict):
    tools: list[AccessAnswer]
    nextCursor: str | None
