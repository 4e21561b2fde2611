"""Creating, changing and deleting connectors."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from toolbay.domain import limits, names, setting_changes
from toolbay.domain.accounts import Account
from toolbay.domain.connectors import Command, Connector, RetiredGeneration
from toolbay.domain.errors import Conflict
from toolbay.domain.ids import new_id
from toolbay.domain.jobs import Job, RefreshConnector, SweepProject
from toolbay.domain.keys import Caller
from toolbay.domain.publication import BuildRequest
from toolbay.providers.catalog import providers
from toolbay.services import activity, jobs
from toolbay.services.connectors import accounts, change_review, given_settings, refresh_requests
from toolbay.services.connectors.given_settings import GivenSettings
from toolbay.services.connectors.lookup import find_connector
from toolbay.services.connectors.oauth_settings import OAuthSettings, without_secret
from toolbay.services.credentials import account_secrets
from toolbay.services.gateway import Gateway
from toolbay.services.identity import projects
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.storage.records import retry_races, version_of


@dataclass(frozen=True, slots=True)
class Launch:
    """A stdio server's command, with the environment that it runs in."""

    command: Command
    environment: Mapping[str, str] = field(repr=False)


_INDEXED = "generation", "service", "description"


def put_connector(
    gateway: Gateway,
    caller: Caller,
    key: str,
    settings: GivenSettings,
    *,
    drop_accounts: bool = False,
    launch: Launch | None = None,
) -> Connector:
    """Creates or replaces. Only the local command line gives a `launch`: no route may start a program."""
    caller.must_be_manager()
    return _save(gateway, caller, key, settings, "put", drop_accounts=drop_accounts, launch=launch)


def create_connector(gateway: Gateway, caller: Caller, key: str, settings: GivenSettings) -> Connector:
    caller.must_be_manager()
    return _save(gateway, caller, key, settings, "create")


def patch_connector(
    gateway: Gateway,
    caller: Caller,
    key: str,
    settings: GivenSettings,
    *,
    drop_accounts: bool = False,
    check: Callable[[Connector], None] | None = None,
) -> Connector:
    """`check` sees the very record that is replaced, and may refuse."""
    caller.must_be_manager()
    return _save(gateway, caller, key, settings, "patch", drop_accounts=drop_accounts, check=check)


def add_provider(gateway: Gateway, caller: Caller, provider_id: str) -> Connector:
    """Add a built-in provider, which any member may do. If a connector has its key already, return that."""
    caller.must_be_writer()
    provider = providers()[provider_id]
    settings = {"url": provider.url, "auth": provider.auth, "transport": provider.transport}
    return _save(gateway, caller, provider.id, settings, "ensure")


@retry_races
def delete_connector(gateway: Gateway, caller: Caller, key: str) -> None:
    """Delete it in one write. Its accounts belong to a generation that is now gone, and the sweep removes them."""
    caller.must_be_manager()
    layout = Layout(caller.project_id)
    stored = find_connector(gateway, caller, key)
    connector = stored.value
    request, build = jobs.request_build(layout, BuildRequest())
    gateway.records.commit(
        stored.delete(),
        layout.connector_count.add(-1),
        layout.listed_tools.add(-connector.latest_tool_count),
        *projects.count_restricted_record(gateway, layout.project_id, before=connector.has_restrictions, after=False),
        layout.retired[connector.generation].put(RetiredGeneration(connector.generation, connector.history_id)),
        request,
        *activity.entry(caller, "connector.delete", key, changes=setting_changes.of_connector(connector, None)),
    )
    jobs.follow_up(gateway, SweepProject(caller.project_id), build)


def has_credentials(gateway: Gateway, layout: Layout, connector: Connector) -> bool:
    return connector.auth != "none" and bool(gateway.records.scan(layout.syncs(connector.generation), limit=1))


@retry_races
def _save(
    gateway: Gateway,
    caller: Caller,
    key: str,
    settings: GivenSettings,
    how: Literal["put", "patch", "create", "ensure"],
    *,
    drop_accounts: bool = False,
    launch: Launch | None = None,
    check: Callable[[Connector], None] | None = None,
) -> Connector:
    names.check_key(key)
    layout = Layout(caller.project_id)
    stored = find_connector(gateway, caller, key) if how == "patch" else gateway.records.get(layout.connectors[key])
    if stored and how == "create":
        raise Conflict(f"There is a connector with the key {key!r} already. Choose another.")
    if stored and how == "ensure":
        return find_connector(gateway, caller, key).value
    before = stored.value if stored else None
    if check and before:
        check(before)
    command = launch.command if launch else None
    after = given_settings.applied(gateway.settings, key, before, settings, is_patch=how == "patch", command=command)
    after, baseline = change_review.with_baseline(gateway, layout, before, after)
    if before and before.destination != after.destination:
        after = _new_generation(gateway, layout, before, after, drop_accounts=drop_accounts)
    after = _with_client_secret(gateway, layout, after, settings.get("oauth"))
    consequences, queued = _background_work(layout, before, after)
    gateway.records.commit(
        layout.connectors[key].put(after, expect=version_of(stored)),
        *_counts(gateway, layout, before, after),
        *projects.count_restricted_record(
            gateway, layout.project_id, before=bool(before and before.has_restrictions), after=after.has_restrictions
        ),
        *_implicit_account(gateway, layout, before, after, launch),
        *baseline,
        *consequences,
        *activity.entry(
            caller,
            "connector.update" if before else "connector.create",
            key,
            changes=setting_changes.of_connector(before, after),
        ),
    )
    if before and before.document_url != after.document_url:
        refresh_requests.mark_as_pending(gateway, caller, after)
    jobs.follow_up(gateway, *queued)
    return after


def _new_generation(
    gateway: Gateway, layout: Layout, before: Connector, after: Connector, *, drop_accounts: bool
) -> Connector:
    """Start a new generation, with no accounts, so that no credential follows a connector to a new destination."""
    if not drop_accounts and has_credentials(gateway, layout, before):
        raise Conflict(
            "Changing url, auth, kind, functionArn, aws, oauth.issuer, or oauth's endpoints or grant would delete "
            "this connector's accounts. "
            "To do so, add dropAccounts=true to the query, or --drop-accounts to the command.",
            for_people="This change would remove everyone’s accounts here. To do so, tick the box for that.",
        )
    return replace(
        after,
        generation=new_id(),
        first_generation=before.history_id,
        oauth=after.oauth and without_secret(after.oauth),
        latest_snapshot=None,
        latest_tool_count=0,
    )


def _with_client_secret(
    gateway: Gateway, layout: Layout, connector: Connector, given: OAuthSettings | None
) -> Connector:
    if not (connector.oauth and given and given.client_secret):
        return connector
    sealed = gateway.vault.seal(given.client_secret, account_secrets.client_binding(layout.project_id, connector))
    return replace(connector, oauth=replace(connector.oauth, sealed_secret=sealed))


def _counts(gateway: Gateway, layout: Layout, before: Connector | None, after: Connector) -> list[Write]:
    if before:
        dropped = before.latest_tool_count - after.latest_tool_count
        return [layout.listed_tools.add(-dropped)] if dropped else []
    count = gateway.records.count(layout.connector_count)
    if count >= limits.CONNECTORS_PER_PROJECT:
        raise Conflict(f"A project may have at most {limits.CONNECTORS_PER_PROJECT:,} connectors. Delete one first.")
    return [layout.connector_count.add(expect=count)]


def _implicit_account(
    gateway: Gateway, layout: Layout, before: Connector | None, after: Connector, launch: Launch | None
) -> list[Write]:
    """Writes that make or update the connector's implicit account, which holds a stdio server's environment."""
    is_new = before is None or before.generation != after.generation
    if not after.has_implicit_account or not (is_new or launch):
        return []
    stored = None if is_new else gateway.records.scan(layout.accounts(None, after.generation))[0]
    account = stored.value if stored else Account(new_id("acct_"), after.key, after.generation, None, "Shared")
    if launch:
        account = account_secrets.with_secret(gateway, layout.project_id, account, json.dumps(dict(launch.environment)))
    return accounts.rewrite(gateway, layout, stored, account) if stored else accounts.insert(layout, after, account)


def _background_work(layout: Layout, before: Connector | None, after: Connector) -> tuple[list[Write], list[Job]]:
    """The writes that make it due, and the jobs that start it."""
    writes: list[Write] = []
    queued: list[Job] = [RefreshConnector(layout.project_id, after.key)] if after.has_server else []
    if before and before.generation != after.generation:
        writes.append(layout.retired[before.generation].put(RetiredGeneration(before.generation)))
        queued.append(SweepProject(layout.project_id))
    if before and any(getattr(before, name) != getattr(after, name) for name in _INDEXED):
        request, build = jobs.request_build(layout, BuildRequest())
        writes.append(request)
        queued.append(build)
    return writes, queued
