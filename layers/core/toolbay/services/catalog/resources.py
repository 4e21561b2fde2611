"""The resources and prompts that a caller has on a connector, from their accounts' snapshots."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from toolbay.domain import resources
from toolbay.domain.accounts import Account
from toolbay.domain.methods import GET_PROMPT, READ_RESOURCE
from toolbay.domain.resources import Listed
from toolbay.domain.snapshots import Snapshot
from toolbay.domain.tools import JsonObject, Tool
from toolbay.domain.views import ConnectorView
from toolbay.services.catalog import published
from toolbay.services.gateway import Gateway


class Entry(NamedTuple):
    account: Account
    stored: Tool

    @property
    def listed(self) -> JsonObject:
        return resources.as_listed(self.stored)


def entries_of(
    gateway: Gateway, project_id: str, owner: ConnectorView, kind: Listed, only: Account | None = None
) -> Iterator[Entry]:
    """Each once, from the first account that lists it. What review holds, or a rule denies, is left out."""
    if not owner.carries(GET_PROMPT if kind == "prompt" else READ_RESOURCE):
        return
    seen = set()
    for account in [only] if only else by_precedence(owner):
        for each in resources.entries(listed_by(gateway, project_id, account, kind), kind):
            if each.name not in seen and _is_shown(owner, kind, each):
                seen.add(each.name)
                yield Entry(account, each)


def count_held_prompts(gateway: Gateway, project_id: str, owner: ConnectorView) -> int:
    accounts = owner.active_accounts if owner.connector.prompts else ()
    prompts = (
        each
        for account in accounts
        for each in resources.entries(listed_by(gateway, project_id, account, "prompt"), "prompt")
    )
    return len({each.name for each in prompts if owner.policy.is_held(each.version)})


def by_precedence(owner: ConnectorView) -> list[Account]:
    return sorted(owner.active_accounts, key=lambda account: account is not owner.default)


def listed_by(gateway: Gateway, project_id: str, account: Account, kind: Listed) -> Snapshot | None:
    return published.snapshot_or_none(gateway, project_id, account.prompts if kind == "prompt" else account.resources)


def _is_shown(owner: ConnectorView, kind: Listed, entry: Tool) -> bool:
    if kind == "prompt" and owner.policy.is_held(entry.version):
        return False
    if kind == "template" or not owner.policy.depends_on_caller:
        return True
    from toolbay.domain.schemas.validation import Undecided, judge  # jsonschema is slow to import

    method, name = (GET_PROMPT.name, "name") if kind == "prompt" else (READ_RESOURCE.name, "uri")
    if kind == "prompt" and any("arguments" in str(each.rule.arguments) for each in owner.policy.method_rules(method)):
        return True  # it depends on what the prompt is given
    arguments = {name: resources.as_listed(entry)[name]}
    with suppress(Undecided):
        deciding = owner.policy.method_rule(method, lambda schema: judge(schema, arguments) is None)
        return not (deciding and deciding.rule.effect == "deny")
    return False
