"""Turns a file's servers into connectors, by key, and waits until their tools can be found."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from toolbay.client import ConnectorSettings
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import BadRequest, Conflict, NotFound, PayloadTooLarge
from toolbay.providers.catalog import provider_at
from toolbay_cli import waiting
from toolbay_cli.files.entries import Api, Entry, LeftOut, Listed, Remote, Server, Stdio
from toolbay_cli.files.own_settings import DESTINATION
from toolbay_cli.listing import added_keys
from toolbay_cli.reimporting import merged_settings, would_lose_client
from toolbay_cli.target import Target

ACCOUNT_LABEL = "Imported"


@dataclass(slots=True)
class Outcome:
    key: str
    action: str  # added, updated, skipped or failed
    status: str | None = None
    tool_count: int = 0
    error: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class Importer:
    target: Target
    shared: bool = False
    drop_accounts: bool = False
    on_progress: Callable[[str], None] = lambda _: None
    embeds: bool = False  # also wait until hybrid ranking is ready
    _awaited: dict[str, str | None] = field(default_factory=dict)  # the time of each one's sync before ours
    _apis: set[str] = field(default_factory=set)
    _without_oauth: set[str] = field(default_factory=set)  # keys whose entries switch OAuth off

    def run(self, entries: Sequence[Entry]) -> list[Outcome]:
        client = self.target.client
        client.project()  # a key that may not import is told once, not for each server
        existing = added_keys(client)
        outcomes = []
        for number, entry in enumerate(entries, start=1):
            self.on_progress(f"Saving {number:,} of {len(entries):,}: {entry.key}")
            outcomes.append(self._save(entry, exists=entry.key in existing))
        # The queues start only now, so that a data folder builds its index once.
        with self.target.working():
            self._wait({each.key: each for each in outcomes if each.action in ("added", "updated")})
        return outcomes

    def _save(self, entry: Entry, *, exists: bool) -> Outcome:
        server = entry.server
        if isinstance(server, LeftOut):
            if server.is_fault:
                return Outcome(entry.key, "failed", error=server.reason)
            still_there = ["Its connector stays until you run `toolbay connectors remove`."] if exists else []
            return Outcome(entry.key, "skipped", notes=[server.reason, *still_there])
        headers = server.source.headers if isinstance(server.source, Remote) else {}
        if any(self.target.api_key in value for value in headers.values()):
            return Outcome(entry.key, "skipped", notes=["It is this gateway itself."])
        own_name = "" if exists or entry.name.strip() == entry.key else entry.name
        if name := " ".join(server.settings.get("displayName", own_name).split())[:200]:
            server = replace(server, settings={**server.settings, "displayName": name})
        before = self.target.client.connector(entry.key) if exists else None
        settings, notes = merged_settings(server, before) if before else (server.settings, [])
        try:
            notes += self._store(entry.key, replace(server, settings=settings), before)
        except (BadRequest, Conflict, PayloadTooLarge) as error:
            return Outcome(entry.key, "failed", error=str(error))
        return Outcome(entry.key, "updated" if exists else "added", notes=[*server.notes, *notes])

    def _store(self, key: str, server: Server, before: Mapping[str, Any] | None) -> list[str]:
        if before and before["kind"] in ("openapi", "lambda") and isinstance(server.source, Remote | Stdio):
            raise _key_is_taken(before)
        match server.source:
            case Api() as api:
                return self._store_api(key, api, before)
            case Listed(tools) if before and before.get("convention") == "agentcore":
                self._write(key, server.settings, before)
                notes = self._store_examples(key, server.examples)
                self.target.client.put_snapshot(key, tools)
            case Listed(tools):
                return self._store_tools(key, server, tools, before)
            case Stdio() as stdio if self.target.folder is None:
                tools, warnings = _list_here(key, stdio)
                told = "A gateway at a URL starts no commands, so its tools can be found but not called."
                return [told, *warnings, *self._store_tools(key, server, tools, before)]
            case Stdio() as stdio:
                notes = self._store_command(key, server.settings, stdio, before)
            case Remote() as remote:
                notes = self._store_remote(key, server.settings, remote, before)
        self._awaited[key] = waiting.ask_for_sync(self.target.client, key) if before else None
        return notes

    def _write(self, key: str, settings: Mapping[str, Any], before: object) -> None:
        """An existing connector keeps what the file does not mention, such as the tools that an admin switched off."""
        save = self.target.client.update_connector if before else self.target.client.put_connector
        save(key, drop_accounts=self.drop_accounts, **settings)

    def _store_tools(
        self, key: str, server: Server, tools: Sequence[object], before: Mapping[str, Any] | None
    ) -> list[str]:
        if before and before["kind"] != "search_only":
            raise _key_is_taken(before)
        if not before or any(before.get(name) != value for name, value in server.settings.items()):
            self._write(key, server.settings, before)
        try:
            notes = self._store_examples(key, server.examples)
            self.target.client.put_snapshot(key, tools)
        except (BadRequest, PayloadTooLarge):
            if not before:
                self.target.client.delete_connector(key)
            raise
        return [*notes, *self.target.client.connector(key)["sync"]["warnings"]]

    def _store_api(self, key: str, api: Api, before: Mapping[str, Any] | None) -> list[str]:
        if before and before["kind"] != "openapi":
            raise _key_is_taken(before)
        client, hint = self.target.client, api.credential_hint
        auth = api.auth or (before["auth"] if before else "headers" if hint.name else "none")
        named = {} if before else {"displayName": api.title}
        self._write(key, {"kind": "openapi", "url": api.url, "auth": auth, "documentUrl": None, **named}, before)
        try:
            client.put_document(key, api.document)
        except (BadRequest, PayloadTooLarge):
            if not before:
                client.delete_connector(key)
            raise
        self._apis.add(key)
        notes = ["The file replaced its documentUrl."] if before and before["documentUrl"] else []
        if auth != "headers" or next(client.accounts(key), None):
            return [*notes, *api.warnings]
        option = "" if hint.name.lower() in ("", "authorization") else f" --{hint.place} {shlex.quote(hint.name)}"
        return [
            *notes,
            *api.warnings,
            f"Its tools show once it has an account: `toolbay accounts add {key} LABEL{option}`.",
        ]

    def _store_examples(self, key: str, examples: Mapping[str, Sequence[str]]) -> list[str]:
        try:
            if examples:
                self.target.client.put_examples(key, examples)
        except NotFound:
            return ["Not applied: examples. Upgrade the gateway, and import again."]
        return []

    def _store_command(
        self, key: str, settings: Mapping[str, Any], stdio: Stdio, before: Mapping[str, Any] | None
    ) -> list[str]:
        """No route may start a program, so this alone goes to the service itself."""
        from toolbay.services.connectors import configure
        from toolbay.services.identity import authentication
        from toolbay.web import wire
        from toolbay.web.management.connector_settings import ConnectorBody

        assert self.target.folder
        gateway = self.target.folder.gateway
        kept_names = ConnectorSettings.__annotations__.keys() - {"url", "auth", "oauth", *DESTINATION}
        kept = {name: before[name] for name in kept_names} if before else {}
        configure.put_connector(
            gateway,
            authentication.identify(gateway, self.target.api_key),
            key,
            wire.parse(ConnectorBody, {**kept, **settings}).settings(),
            drop_accounts=self.drop_accounts,
            launch=configure.Launch(stdio.command, stdio.environment),
        )
        return []

    def _store_remote(
        self, key: str, settings: Mapping[str, Any], remote: Remote, before: Mapping[str, Any] | None
    ) -> list[str]:
        provider = provider_at(remote.url)
        headers = {name: value for name, value in remote.headers.items() if value}
        notes = []
        if remote.uses_oauth is False:
            self._without_oauth.add(key)
        if "oauth" in settings or remote.uses_oauth:
            auth = "oauth"
            if (
                before
                and before["url"] == remote.url
                and "oauth" in settings
                and would_lose_client(settings["oauth"], before["oauth"])
            ):
                settings = {name: value for name, value in settings.items() if name != "oauth"}
                notes.append("Not applied: oauth. The connector has a client id or secret that the file lacks.")
            if headers:
                notes.append("It signs in by OAuth, so its headers are not sent.")
        elif headers:
            auth = "headers"
        elif before and before["url"] == remote.url:
            auth = before["auth"]
        else:
            auth = provider.auth if provider else "none"
        known = {"providerId": provider.id} if provider and not before else {}
        self._write(key, {**known, **settings, "url": remote.url, "auth": auth}, before)
        return self._store_account(key, headers) if headers and auth == "headers" else notes

    def _store_account(self, key: str, headers: Mapping[str, str]) -> list[str]:
        client = self.target.client
        usable = next({one["id"] for one in each["accounts"]} for each in client.connectors() if each["id"] == key)
        imported = [each for each in client.accounts(key) if each["id"] in usable and each["label"] == ACCOUNT_LABEL]
        if same := next((each for each in imported if each["shared"] == self.shared), None):
            client.update_account(key, same["id"], headers=headers)
        elif imported:
            whose, mend = ("yours alone", "without") if self.shared else ("the project's", "with")
            return [
                f"Its account {ACCOUNT_LABEL} is {whose}, so it keeps its headers. Import {mend} --shared to set them."
            ]
        elif usable:
            return [f"None of its accounts is called {ACCOUNT_LABEL}, so they keep their own headers."]
        else:
            client.add_account(key, ACCOUNT_LABEL, headers, shared=self.shared)
        return []

    def _wait(self, saved: Mapping[str, Outcome]) -> None:
        client = self.target.client
        self.on_progress("Asking the servers for their tools")
        for number, connector in enumerate(waiting.synced(client, self._awaited), start=1):
            key, sync = connector["connectionKey"], connector["sync"]
            self.on_progress(f"Heard from {number:,} of {len(self._awaited):,}: {key}")
            saved[key].notes += sync["warnings"]
            # A client with no credential in its config can only have got in by OAuth.
            if connector["auth"] == "none" and sync["unauthorized"] and key not in self._without_oauth:
                client.update_connector(key, auth="oauth")
        waiting.until_refreshed(client, sorted(self._apis))  # each account takes an upload's tools at a refresh
        self.on_progress("Building the index")
        waiting.until_indexed(client)
        for listed in client.connectors():
            if outcome := saved.get(listed["id"]):
                outcome.status, outcome.tool_count = listed["status"], listed["toolCount"]
                if outcome.status in ("error", "stale"):
                    outcome.error = client.connector(outcome.key)["sync"]["error"]
                elif outcome.status in ("needs_account", "needs_sign_in"):
                    first = "Run `toolbay serve`, and connect" if self.target.folder else "Connect"
                    outcome.notes.append(f"{first} an account at {listed['connectUrl']}")
        if self.embeds:
            waiting.until_hybrid(self.target)


def _key_is_taken(by: Mapping[str, Any]) -> Conflict:
    article = "An" if by["kind"] == "openapi" else "A"
    return Conflict(f"{article} {by['kind']} connector has this key. Remove it, or give this server another key.")


def _list_here(key: str, stdio: Stdio) -> tuple[list[object], list[str]]:
    from toolbay.upstream import targets
    from toolbay.upstream.errors import UpstreamError
    from toolbay.upstream.net.guard import Guard
    from toolbay.upstream.upstreams import Upstreams

    connector = Connector(key, generation=key, display_name=key, provider_id=key, command=stdio.command)
    server = targets.Target(key, connector, stdio.environment)
    with closing(Upstreams(Guard("public"), long_running=True)) as upstreams:
        try:
            listing = upstreams.list_tools(server)
        except UpstreamError as error:
            raise BadRequest(str(error)) from None
    return listing.tools, listing.warnings
