"""Routes for a project's rules, and for what a person can run."""

from collections.abc import Sequence
from typing import Annotated, Any, cast

from pydantic import Field

from toolbay.answers import AccessAnswer, RuleAnswer, RulesAnswer, ToolsAccess
from toolbay.domain import limits
from toolbay.domain.keys import Caller
from toolbay.domain.rules import Effect, Risk, Rule
from toolbay.services.access import explanations, rule_report, rules
from toolbay.web.api import Api
from toolbay.web.management.users import OneUser
from toolbay.web.paging import OffsetCursor
from toolbay.web.requests import Request
from toolbay.web.wire import Body, Group, Patterns, Sentences, UserName

api = Api()

_RULES = "/v1/project/rules"
_SOME = Field(min_length=1, max_length=limits.ITEMS_PER_LIST)


class RuleBody(Body):
    """It applies when all that it gives fits. A list fits when any of its items does."""

    effect: Effect
    tools: Patterns | None = Field(None, description="Patterns of copy-paste names, in which only * is special.")
    risk: Annotated[list[Risk], _SOME] | None = None
    groups: Annotated[list[Group], _SOME] | None = None
    users: Annotated[list[UserName], _SOME] | None = None
    arguments: dict[str, Any] | None = Field(None, description="A JSON Schema that the call's arguments meet.")
    approvers: Annotated[list[Group], _SOME] | None = Field(None, description="Groups that may approve, as admins may.")
    reason: Sentences | None = Field(None, description="Told to a caller whom it denies or holds, and to who decides.")

    def rule(self) -> Rule:
        fields: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in self}
        return Rule(**fields)


class RulesBody(Body):
    rules: list[RuleBody] = Field(max_length=limits.RULES_PER_PROJECT, description="The first that applies decides.")
    version: str | None = Field(None, description="From a GET. If the rules have changed since, the answer is 409.")
    warnings: Any = Field(None, description="Ignored, so that the answer of a GET can be sent back.")
    tool_counts: Any = Field(None, description="Ignored too.")


class AccessQuery(OneUser):
    name: str = Field(min_length=1, max_length=1000, description="A tool's copy-paste or MCP name.")


class ToolsAccessQuery(OneUser):
    query: str = Field("", max_length=limits.QUERY_CHARACTERS, description="A part of a tool's copy-paste name.")
    limit: int = Field(100, ge=1, le=1000)
    cursor: OffsetCursor = "0"


@api.route("GET", _RULES, "rules.get", needs=Caller.must_be_admin)
def get_rules(request: Request) -> RulesAnswer:
    """Read the rules, with how many tools each one matches"""
    return _rules(request, rules.get_rules(request.gateway, request.caller))


@api.route("PUT", _RULES, "rules.put", needs=Caller.must_be_manager)
def put_rules(request: Request, body: RulesBody) -> RulesAnswer:
    """Replace all the rules. If one cannot be used, the earlier rules stay"""
    given = [each.rule() for each in body.rules]
    rules.put_rules(request.gateway, request.caller, given, body.version)
    return _rules(request, given)


@api.route("GET", "/v1/access", "access.get", needs=Caller.must_be_admin)
def get_access(request: Request, query: AccessQuery) -> AccessAnswer:
    """Say what would happen if a user called a tool, and which setting or rule decides it"""
    return _access(explanations.explain(explanations.look_up(request.gateway, request.caller, query.user), query.name))


@api.route("GET", "/v1/access/tools", "access.list", needs=Caller.must_be_admin)
def list_access(request: Request, query: ToolsAccessQuery) -> ToolsAccess:
    """Say the same of every tool, in order of name"""
    person = explanations.look_up(request.gateway, request.caller, query.user)
    page = explanations.explain_all(person, query.query, int(query.cursor), query.limit)
    return {"tools": list(map(_access, page.values)), "nextCursor": page.cursor}


def _rules(request: Request, saved: Sequence[Rule]) -> RulesAnswer:
    report = rule_report.report_on(request.gateway, request.caller, saved)
    return {
        "rules": [cast("RuleAnswer", each.given_fields()) for each in saved],
        "version": rules.version_of(saved),
        "toolCounts": report.tool_counts,
        "warnings": report.warnings,
    }


def _access(explained: explanations.Explanation) -> AccessAnswer:
    return {"name": explained.name, "effect": explained.effect, "reason": explained.reason, "rule": explained.rule}
