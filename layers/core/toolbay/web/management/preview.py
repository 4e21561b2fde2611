"""The route that says what a set of changes would do, so that `toolbay apply` can make all of them or none."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from pydantic import Field

from toolbay.answers import ConnectorPreview, PreviewAnswer, SettingChangeAnswer
from toolbay.domain import limits, setting_changes
from toolbay.domain.errors import BadRequest, Conflict
from toolbay.domain.keys import Caller
from toolbay.domain.setting_changes import Changes
from toolbay.services.access import rule_report, rules
from toolbay.services.connectors import preview
from toolbay.services.identity import projects
from toolbay.web.api import Api
from toolbay.web.management.access import RuleBody
from toolbay.web.management.connector_settings import ConnectorBody
from toolbay.web.management.project import ProjectBody
from toolbay.web.requests import Request
from toolbay.web.wire import Body

api = Api()


class PreviewBody(Body):
    project: ProjectBody | None = Field(None, description="As for a PATCH.")
    connectors: dict[str, ConnectorBody | None] = Field(
        {}, max_length=100, description="By key, as for a PUT. null stands for a DELETE."
    )
    rules: list[RuleBody] | None = Field(None, max_length=limits.RULES_PER_PROJECT)


@api.route("POST", "/v1/project/preview", "project.preview", needs=Caller.must_be_admin)
def preview_changes(request: Request, body: PreviewBody) -> PreviewAnswer:
    """Say what would change, and what would be refused. Nothing is saved"""
    gateway, caller = request.gateway, request.caller
    project = projects.get_project(gateway, caller)
    answer: PreviewAnswer = {"project": [], "connectors": {}, "rules": [], "problems": [], "warnings": []}

    @contextmanager
    def noting_problem(*place: str) -> Iterator[None]:
        try:
            yield
        except (BadRequest, Conflict) as refusal:
            answer["problems"].append({"place": list(place), "message": str(refusal)})

    if body.project:
        with noting_problem("project"):
            after = projects.changed_project(gateway, project, **body.project.changes())
            answer["project"] = _changes(setting_changes.of_project(project, after))
    for key, given in body.connectors.items():
        with noting_problem("connectors", key):
            found = (
                preview.of_put(gateway, caller, key, given.settings())
                if given
                else preview.of_delete(gateway, caller, key)
            )
            answer["connectors"][key] = _connector(found)
            answer["warnings"] += [f"{key}: {warning}" for warning in found.warnings]
    if body.rules is not None:
        with noting_problem("rules"):
            rules.check_rules(wanted := [each.rule() for each in body.rules])
            answer["rules"] = _changes(setting_changes.of_rules(project.rules, wanted, most=None))
            report = rule_report.report_on(gateway, caller, wanted)
            answer["warnings"] += [
                *report.warnings,
                *(f"Nobody is in the group {each!r}." for each in sorted(report.empty_groups)),
            ]
    return answer


def _connector(found: preview.Preview) -> ConnectorPreview:
    kind = found.before.kind if found.before else None
    return {"currentKind": kind, "changes": _changes(found.changes), "dropsAccounts": found.drops_accounts}


def _changes(changes: Changes) -> list[SettingChangeAnswer]:
    return [cast("SettingChangeAnswer", change.as_json()) for change in changes]
