"""Carrying out a plan, in an order that never lets anyone do what they could do neither before nor after.

Settings, groups and rules are separate writes, and an old one with a new one may allow more than either pair does. So
what closes goes first, what opens goes last, and whatever would be half changed in between is closed for that time.
Each step leaves a state that the next run can start from.
"""

from contextlib import suppress
from typing import Any, cast

from toolbay.client import Client, ConnectorSettings, RuleAnswer
from toolbay.domain.errors import BadRequest
from toolbay_cli.configuration.planning import ConnectorPlan, Plan

# No rule can depend on these, and they give nobody a tool.
_HARMLESS = {"displayName", "description", "category", "providerId", "callsPerMinute", "timeoutSeconds"}
_PAUSED = "The project's groups and rules are being changed. If this lasts, an admin must run `toolbay apply` again."


def apply_plan(client: Client, plan: Plan, *, drop_accounts: bool) -> list[str]:
    """Returns the gateway's warnings."""
    wanted, changed = plan.wanted, {change["setting"] for change in plan.project}
    if closing := {
        name: False for name in ("public", "catalog") if name in changed and not (wanted.project or {})[name]
    }:
        client.update_project(public=closing.get("public"), catalog=closing.get("catalog"))
    for key, each in plan.connectors.items():
        if each.wanted is None:
            client.delete_connector(key)
        elif (plan.groups or plan.rules) and not each.is_new:
            _close_meanwhile(client, key, each)
    version = _pause_moving_users(client, plan) if plan.groups and plan.rules else plan.rules_version
    for user, (_, groups) in plan.groups.items():
        client.update_user(user, groups=groups)
    if plan.rules:
        client.put_rules(wanted.rules or [], version=version)
    warnings = [
        f"{key}: {warning}"
        for key, each in plan.connectors.items()
        for warning in _save_connector(client, key, each, drop_accounts=drop_accounts)
    ]
    if wanted.project and changed - closing.keys():
        _save_project(client, wanted.project)
    return warnings


def _close_meanwhile(client: Client, key: str, plan: ConnectorPlan) -> None:
    """Restrict the connector to admins meanwhile. If only its groups change, keep those that are in both lists."""
    assert plan.wanted
    if not (changed := plan.changed_settings - _HARMLESS):
        return
    before, after = client.connector(key)["groups"], plan.wanted.settings["groups"]
    both = after if before is None else [group for group in before if after is None or group in after]
    if (meanwhile := both if changed == {"groups"} else []) != before:
        client.update_connector(key, groups=meanwhile)


def _pause_moving_users(client: Client, plan: Plan) -> str:
    """Deny them everything until the new rules replace this one. Returns the rules' version."""
    pause: RuleAnswer = {"effect": "deny", "reason": _PAUSED}
    with suppress(BadRequest):  # there are too many of them, or no room for another rule, and so everyone waits
        rules = [pause | {"users": list(plan.groups)}, *client.rules()["rules"]]
        return client.put_rules(rules, version=plan.rules_version)["version"]
    return client.put_rules([pause], version=plan.rules_version)["version"]


def _save_connector(client: Client, key: str, plan: ConnectorPlan, *, drop_accounts: bool) -> list[str]:
    if (wanted := plan.wanted) is None:
        return []
    if plan.is_saved:
        settings: dict[str, Any] = dict(wanted.settings)
        if settings["oauth"] and "oauth.clientSecret" not in plan.changed_settings:
            # Given again, it would no longer be pinned to the issuer that first got it.
            settings["oauth"] = {name: value for name, value in settings["oauth"].items() if name != "clientSecret"}
        client.put_connector(key, drop_accounts=drop_accounts, **cast("ConnectorSettings", settings))
    if plan.examples:
        client.put_examples(key, plan.examples)
    if not (plan.tools and (upload := wanted.upload)):
        return []
    if upload.document:
        return client.put_document(key, upload.document)["warnings"]
    tools = [tool.definition for tool in upload.snapshot.tools.values()]
    return client.put_snapshot(key, tools, credential_hint=upload.credential_hint)["warnings"]


def _save_project(client: Client, settings: dict[str, Any]) -> None:
    client.update_project(
        name=settings["name"],
        public=settings["public"],
        catalog=settings["catalog"],
        return_origins=settings["returnOrigins"],
        generate_examples=bool(settings["generateExamples"]),
        result_characters=settings["resultCharacters"] or "default",
        calls_per_minute=settings["callsPerMinute"] or "default",
    )
