"""A typed client of the REST API. Its answers are the API's own JSON, and its errors those of `domain.errors`."""

import gzip
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self, Unpack, cast
from urllib.parse import quote

import httpx2

from toolbay.answers import (
    AccessAnswer,
    AccountAnswer,
    AccountDetail,
    ActivityAnswer,
    AwsAnswer,
    CallSummary,
    Change,
    ConnectorAnswer,
    ConnectorHit,
    ConnectorPreview,
    ConnectorSettings,
    CreatedKey,
    CredentialHintAnswer,
    ExampleProgressAnswer,
    Examples,
    Failed,
    KeyAnswer,
    Leftovers,
    LinkAnswer,
    ListedConnector,
    OAuthAnswer,
    PreviewAnswer,
    Problem,
    ProjectAnswer,
    QuestionAnswer,
    RuleAnswer,
    RulesAnswer,
    SearchAnswer,
    SettingChangeAnswer,
    SharedAccount,
    SnapshotAnswer,
    Succeeded,
    Suggestion,
    SyncAnswer,
    ToolHit,
    Tools,
    UsageAnswer,
    UsageRow,
    UserAnswer,
    Withheld,
)
from toolbay.domain import errors, limits, names
from toolbay.domain.connectors import Auth, Protocol, Transport
from toolbay.domain.keys import Role

__all__ = [
    "DEFAULT_URL",
    "AccessAnswer",
    "AccountAnswer",
    "AccountDetail",
    "ActivityAnswer",
    "Auth",
    "AwsAnswer",
    "CallSummary",
    "Change",
    "Client",
    "ConnectorAnswer",
    "ConnectorHit",
    "ConnectorPreview",
    "ConnectorSettings",
    "CreatedKey",
    "CredentialHintAnswer",
    "ExampleProgressAnswer",
    "Examples",
    "Failed",
    "KeyAnswer",
    "Leftovers",
    "LinkAnswer",
    "ListedConnector",
    "OAuthAnswer",
    "PreviewAnswer",
    "Problem",
    "ProjectAnswer",
    "Protocol",
    "QuestionAnswer",
    "Role",
    "RuleAnswer",
    "RulesAnswer",
    "SearchAnswer",
    "SettingChangeAnswer",
    "SharedAccount",
    "SnapshotAnswer",
    "Succeeded",
    "Suggestion",
    "SyncAnswer",
    "ToolHit",
    "Tools",
    "Transport",
    "UsageAnswer",
    "UsageRow",
    "UserAnswer",
    "Withheld",
]

DEFAULT_URL = "http://127.0.0.1:8740"

_CONNECTORS = "/v1/mcp-connectors"
_ERRORS = {kind.code: kind for kind in errors.ToolbayError.__subclasses__() if kind.code != errors.ToolbayError.code}
_BUSY = (429, 503)
_PAUSES = (0.5, 2, 4)
_COMPRESS_FROM = 256 * limits.KIB


class Client:
    """What is left out comes from TOOLBAY_URL, TOOLBAY_API_KEY and TOOLBAY_PROJECT_ID. Threads may share a client."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        project_id: str | None = None,
        *,
        user: str | None = None,
        timeout: float = 330,  # longer than the gateway waits for a tool
        transport: httpx2.BaseTransport | None = None,
    ) -> None:
        self.url = _setting(url, "TOOLBAY_URL").rstrip("/") or DEFAULT_URL
        api_key, project_id = _setting(api_key, "TOOLBAY_API_KEY"), _setting(project_id, "TOOLBAY_PROJECT_ID")
        if not self.url.startswith(("http://", "https://")):
            raise errors.BadRequest("The gateway's URL must begin with https:// or http://. Check TOOLBAY_URL.")
        if not all(text.isprintable() for text in (api_key, user or "")):
            raise errors.BadRequest("The API key and the user must each be one line of text.")
        headers = {"Authorization": api_key and f"Bearer {api_key}", "Toolbay-User": user}
        self._project = {"projectId": project_id} if project_id else {}
        self._http = httpx2.Client(
            headers={name.encode(): value.encode() for name, value in headers.items() if value},
            timeout=httpx2.Timeout(timeout, connect=10),
            transport=transport,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def search(
        self,
        query: str = "",
        *,
        namespace: str | None = None,
        limit: int | None = None,
        offset: int | None = None,
        ranking: Literal["bm25", "hybrid"] | None = None,
        suggest: bool | None = None,
        include_input_schema: bool | None = None,
    ) -> SearchAnswer:
        asked = {"query": query, "namespace": namespace, "limit": limit, "offset": offset, "ranking": ranking}
        asked |= {"suggest": suggest, "includeInputSchema": include_input_schema}
        return cast("SearchAnswer", self._ask("GET", f"{_CONNECTORS}/tools/search", query=asked))

    def tool(self, name: str) -> ToolHit:
        """One tool with its `inputSchema`, by its copy-paste or MCP name."""
        found = self.search(name, namespace=names.key_part(name), include_input_schema=True)["tools"]
        if not found:
            raise errors.NotFound(f"There is no tool {name!r}. A name is written as connector/tool.")
        return found[0]

    def call(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, account: str | None = None, wait: float = 0
    ) -> Succeeded | Failed:
        """A call that is refused, or that fails at its server, is an answer whose `ok` is false.

        So is one that has not ended, with the code PENDING. `wait` is how many more seconds to give it.
        """
        key, _, tool_name = (name if "/" in name else self.tool(name)["name"]).partition("/")
        body = _given(connectionKey=key, toolName=tool_name, arguments=dict(arguments or {}), account=account)
        answer = self._ask("POST", f"{_CONNECTORS}/tools/call", body)
        if "question" not in answer:
            answer = self._wait(answer, wait)
        return cast("Succeeded | Failed", answer)

    def calls(self) -> Iterator[CallSummary]:
        """The caller's unfinished calls, and those that await their decision."""
        return self._pages("/v1/calls", "calls")

    def stored_call(self, call_id: str, *, wait: float = 0) -> Succeeded | Failed | Withheld:
        """Wait up to `wait` seconds, or `math.inf`, for the call to end or for its server to ask something new."""
        return cast(
            "Succeeded | Failed | Withheld", self._wait(self._ask("GET", f"/v1/calls/{_segment(call_id)}"), wait)
        )

    def decide_call(self, call_id: str, *, approve: bool) -> CallSummary:
        return cast("CallSummary", self._ask("POST", f"/v1/calls/{_segment(call_id)}/decision", {"approve": approve}))

    def answer_call(
        self,
        call_id: str,
        action: Literal["accept", "decline", "cancel"],
        content: Mapping[str, Any] | None = None,
        *,
        question_id: str | None = None,
    ) -> CallSummary:
        """With the `id` of the question that was shown, raises Conflict if another is open by now."""
        body = _given(action=action, content=content and dict(content), questionId=question_id)
        return cast("CallSummary", self._ask("POST", f"/v1/calls/{_segment(call_id)}/answer", body))

    def cancel_call(self, call_id: str) -> None:
        self._ask("DELETE", f"/v1/calls/{_segment(call_id)}")

    def resources(self, key: str) -> Iterator[dict[str, Any]]:
        """Read one with `call(f"{key}/resources/read", {"uri": uri})`."""
        return self._pages(f"{_path(key)}/resources", "resources")

    def resource_templates(self, key: str) -> Iterator[dict[str, Any]]:
        return self._pages(f"{_path(key)}/resources", "resourceTemplates")

    def prompts(self, key: str) -> Iterator[dict[str, Any]]:
        """Fetch one with `call(f"{key}/prompts/get", {"name": name, "arguments": arguments})`."""
        return self._pages(f"{_path(key)}/prompts", "prompts")

    def full_result(self, result_url: str) -> dict[str, Any]:
        """The MCP result behind an answer's `resultUrl`."""
        return cast("dict[str, Any]", self._ask("GET", f"/v1/results/{_segment(result_url.rpartition('/')[2])}"))

    def connectors(self) -> list[ListedConnector]:
        return cast("list[ListedConnector]", self._ask("GET", _CONNECTORS)["connectors"])

    def connector(self, key: str) -> ConnectorAnswer:
        return cast("ConnectorAnswer", self._ask("GET", _path(key)))

    def put_connector(
        self, key: str, *, drop_accounts: bool = False, **settings: Unpack[ConnectorSettings]
    ) -> ConnectorAnswer:
        return cast("ConnectorAnswer", self._ask("PUT", _path(key), settings, {"dropAccounts": drop_accounts}))

    def update_connector(
        self, key: str, *, drop_accounts: bool = False, **settings: Unpack[ConnectorSettings]
    ) -> ConnectorAnswer:
        return cast("ConnectorAnswer", self._ask("PATCH", _path(key), settings, {"dropAccounts": drop_accounts}))

    def delete_connector(self, key: str) -> None:
        self._ask("DELETE", _path(key))

    def refresh(self, key: str) -> None:
        self._ask("POST", f"{_path(key)}/refresh")

    def snapshot(self, key: str) -> Iterator[dict[str, Any]]:
        """The full definitions of the connector's tools that the caller sees."""
        return self._pages(f"{_path(key)}/snapshot", "tools")

    def uploaded_tools(self, key: str) -> Tools:
        """All that were uploaded to the connector, on or off, in a form that `put_snapshot` takes."""
        path = f"{_path(key)}/snapshot"
        found: Tools = self._ask("GET", path, query={"uploaded": True})
        if found["nextCursor"]:
            found["tools"] += self._pages(path, "tools", uploaded=True, cursor=found["nextCursor"])
        found["nextCursor"] = None
        return found

    def put_snapshot(
        self, key: str, tools: Sequence[object], *, credential_hint: CredentialHintAnswer | None = None
    ) -> SnapshotAnswer:
        body = _given(tools=tools, credentialHint=credential_hint)
        return cast("SnapshotAnswer", self._ask("PUT", f"{_path(key)}/snapshot", body))

    def put_document(self, key: str, document: Mapping[str, Any]) -> SnapshotAnswer:
        """Give a connector of kind `openapi` its OpenAPI or Swagger document."""
        return cast("SnapshotAnswer", self._ask("PUT", f"{_path(key)}/document", dict(document)))

    def examples(self, key: str) -> Examples:
        """By tool name: under `examples` those that admins gave, and under `generated` the model's."""
        found: Examples = self._ask("GET", f"{_path(key)}/examples")
        while cursor := found.pop("nextCursor", None):
            page: Examples = self._ask("GET", f"{_path(key)}/examples", query={"cursor": cursor})
            page["examples"] = found["examples"] | page["examples"]
            page["generated"] = found["generated"] | page["generated"]
            found = page
        return found

    def put_examples(self, key: str, examples: Mapping[str, Sequence[str]]) -> None:
        """Replace the examples of the given tools, and keep the rest. An empty list removes a tool's."""
        self._ask("PUT", f"{_path(key)}/examples", {"examples": dict(examples)})

    def changes(self, key: str, *, held: bool = False) -> Iterator[Change]:
        return self._pages(f"{_path(key)}/changes", "changes", held=held)

    def approve(self, key: str, tool_name: str, version_hash: str) -> None:
        self._ask("POST", f"{_path(key)}/changes/approve", {"toolName": tool_name, "hash": version_hash})

    def accounts(self, key: str) -> Iterator[AccountDetail]:
        return self._pages(f"{_path(key)}/accounts", "accounts")

    def add_account(
        self,
        key: str,
        label: str,
        headers: Mapping[str, str] | None = None,
        *,
        shared: bool = False,
        query: Mapping[str, str] | None = None,
    ) -> AccountAnswer:
        body = _given(label=label, headers=dict(headers or {}), shared=shared, query=dict(query) if query else None)
        return cast("AccountAnswer", self._ask("POST", f"{_path(key)}/accounts", body))

    def update_account(
        self,
        key: str,
        account_id: str,
        *,
        label: str | None = None,
        is_default: bool | None = None,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, str] | None = None,
    ) -> AccountAnswer:
        """Either `headers` or `query` replaces the whole credential."""
        body = _given(label=label, isDefault=is_default, headers=headers and dict(headers), query=query and dict(query))
        return cast("AccountAnswer", self._ask("PATCH", f"{_path(key)}/accounts/{_segment(account_id)}", body))

    def delete_account(self, key: str, account_id: str) -> None:
        self._ask("DELETE", f"{_path(key)}/accounts/{_segment(account_id)}")

    def keys(self) -> Iterator[KeyAnswer]:
        return self._pages("/v1/keys", "keys")

    def create_key(
        self,
        user: str | None = None,
        *,
        role: Role = "member",
        read_only: bool = False,
        expires_in: int | None = None,
        name: str | None = None,
        tools: Sequence[str] | None = None,
    ) -> CreatedKey:
        """With `tools`, which are patterns such as `crm/*`, the key runs only those and manages nothing."""
        body = _given(user=user, role=role, readOnly=read_only, expiresIn=expires_in, name=name, tools=tools)
        return cast("CreatedKey", self._ask("POST", "/v1/keys", body))

    def revoke_key(self, key_id: str) -> None:
        self._ask("DELETE", f"/v1/keys/{_segment(key_id)}")

    def sign_in_link(
        self,
        user: str,
        *,
        connection_key: str | None = None,
        account_id: str | None = None,
        return_url: str | None = None,
    ) -> LinkAnswer:
        body = _given(user=user, connectionKey=connection_key, accountId=account_id, returnUrl=return_url)
        return cast("LinkAnswer", self._ask("POST", "/v1/sign-in-links", body))

    def users(self, query: str | None = None) -> Iterator[UserAnswer]:
        """`query` is a part of a name, or a whole group."""
        return self._pages("/v1/users", "users", query=query)

    def update_user(self, user: str, *, groups: Sequence[str]) -> UserAnswer:
        return cast("UserAnswer", self._ask("PATCH", "/v1/users", {"groups": groups}, {"user": user}))

    def delete_user(self, user: str) -> None:
        self._ask("DELETE", "/v1/users", query={"user": user})

    def leftovers(self, user: str) -> Leftovers:
        """What a user set up for others, which `delete_user` does not end. The user may be deleted already."""
        return cast("Leftovers", self._ask("GET", "/v1/leftovers", query={"user": user}))

    def activity(
        self,
        *,
        user: str | None = None,
        connection_key: str | None = None,
        tool_name: str | None = None,
        action: str | None = None,
        outcome: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> Iterator[ActivityAnswer]:
        """Newest first. A page is fetched only when it is reached. `since` and `until` are ISO dates or times."""
        wanted = {"user": user, "connectionKey": connection_key, "toolName": tool_name, "action": action}
        return self._pages("/v1/activity", "activity", **wanted, outcome=outcome, since=since, until=until)

    def usage(
        self, by: Literal["user", "connector", "tool", "day"], *, since: str | None = None, until: str | None = None
    ) -> UsageAnswer:
        """All the rows, in order of name. `since` and `until` are UTC dates, and by default span the last 30 days."""
        query = {"by": by, "since": since, "until": until, "limit": 1000}
        report: UsageAnswer = self._ask("GET", "/v1/usage", query=query)
        if report["nextCursor"]:
            query |= {"since": report["since"], "until": report["until"], "cursor": report["nextCursor"]}
            report["rows"] += self._pages("/v1/usage", "rows", **query)
        report["nextCursor"] = None
        return report

    def project(self) -> ProjectAnswer:
        return cast("ProjectAnswer", self._ask("GET", "/v1/project"))

    def update_project(
        self,
        *,
        name: str | None = None,
        public: bool | None = None,
        catalog: bool | None = None,
        return_origins: Sequence[str] | None = None,
        generate_examples: bool | None = None,
        result_characters: int | Literal["default"] | None = None,
        calls_per_minute: int | Literal["default"] | None = None,
    ) -> ProjectAnswer:
        body = _given(name=name, public=public, catalog=catalog, returnOrigins=return_origins)
        body |= _given(generateExamples=generate_examples)
        numbers = _given(resultCharacters=result_characters, callsPerMinute=calls_per_minute)
        body |= {field: None if value == "default" else value for field, value in numbers.items()}
        return cast("ProjectAnswer", self._ask("PATCH", "/v1/project", body))

    def preview(
        self,
        *,
        project: Mapping[str, Any] | None = None,
        connectors: Mapping[str, ConnectorSettings | None] | None = None,
        rules: Sequence[RuleAnswer] | None = None,
    ) -> PreviewAnswer:
        """What these would change, and what would be refused. Up to 100 connectors, where None deletes one."""
        body = _given(project=project, connectors=connectors, rules=rules)
        return cast("PreviewAnswer", self._ask("POST", "/v1/project/preview", body))

    def rules(self) -> RulesAnswer:
        return cast("RulesAnswer", self._ask("GET", "/v1/project/rules"))

    def put_rules(self, rules: Sequence[RuleAnswer], *, version: str | None = None) -> RulesAnswer:
        """Replace all the rules. With the `version` that `rules()` gave, raises Conflict if they have changed since."""
        return cast("RulesAnswer", self._ask("PUT", "/v1/project/rules", _given(rules=rules, version=version)))

    def access(self, user: str, name: str) -> AccessAnswer:
        """What would happen if that user called that tool, and why."""
        return cast("AccessAnswer", self._ask("GET", "/v1/access", query={"user": user, "name": name}))

    def tools_access(self, user: str, query: str | None = None) -> Iterator[AccessAnswer]:
        """The same for every tool, or for those whose name holds `query`."""
        return self._pages("/v1/access/tools", "tools", user=user, query=query, limit=1000)

    def send(
        self, method: str, path: str, body: bytes, headers: Mapping[str, str], query: Mapping[str, Any] | None = None
    ) -> httpx2.Response:
        """One request with the caller's key, for what has no method here, such as MCP. Any status is an answer."""
        headers = {"Content-Type": "application/json", **headers}
        if len(body) >= _COMPRESS_FROM:
            # API Gateway would read application/json as text, and spoil it.
            body = gzip.compress(body, 6)
            headers = {name: value for name, value in headers.items() if name.lower() != "content-type"}
            headers |= {"Content-Encoding": "gzip", "Content-Type": "application/gzip"}
        parameters = self._project | _given(**query or {})
        try:
            # A stored result lies in S3. The key does not follow a redirect to another host.
            return self._http.request(
                method,
                self.url + path,
                content=body,
                headers=headers,
                params=parameters,
                follow_redirects=method == "GET",
            )
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise errors.BadRequest(f"The request cannot be sent: {error}.") from None
        except httpx2.HTTPError as error:
            raise errors.Unavailable(f"The gateway at {self.url} did not answer: {error}.") from None

    def _ask(self, method: str, path: str, body: object = None, query: Mapping[str, Any] | None = None) -> Any:
        data = b"" if body is None else json.dumps(body).encode()
        response = self.send(method, path, data, {}, query)
        for pause in _PAUSES:
            if method == "POST" or response.status_code not in _BUSY:  # only what is safe to do twice is repeated
                break
            time.sleep(pause)
            response = self.send(method, path, data, {}, query)
        return _read(response)

    def _wait(self, answer: Any, seconds: float) -> Any:
        deadline, known = time.monotonic() + seconds, (None, answer.get("question"))
        while answer.get("code") == "PENDING" and answer.get("question") in known:
            if (left := min(deadline - time.monotonic(), limits.WAIT_SECONDS)) <= 0:
                break
            answer = self._ask("GET", f"/v1/calls/{answer['callId']}", query={"wait": round(left, 3)})
        return answer

    def _pages(self, path: str, field: str, **query: Any) -> Iterator[Any]:
        while True:
            page = self._ask("GET", path, query=query)
            yield from page[field]
            if page["nextCursor"] is None:
                return
            query["cursor"] = page["nextCursor"]


def _read(response: httpx2.Response) -> Any:
    if response.status_code == httpx2.codes.NO_CONTENT:
        return None
    try:
        answer = response.json()
        if response.is_success:
            return answer
        raise _ERRORS.get(answer["code"], errors.ToolbayError)(answer["message"])
    except (ValueError, LookupError, TypeError):  # from API Gateway, a proxy, or something else at that address
        kind = errors.Unavailable if response.is_server_error or response.status_code in _BUSY else errors.ToolbayError
        raise kind(f"{response.url.host} gave an answer that is not Toolbay's: HTTP {response.status_code}.") from None


def _setting(given: str | None, variable: str) -> str:
    return (os.environ.get(variable, "") if given is None else given).strip()


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _path(key: str) -> str:
    names.check_key(key)
    return f"{_CONNECTORS}/{key}"


def _segment(text: str) -> str:
    """Dots are escaped too, or `..` would name the route above."""
    if not text:
        raise errors.BadRequest("An id cannot be empty.")
    return quote(text, safe="", errors="replace").replace(".", "%2E")
