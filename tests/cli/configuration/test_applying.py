"""Between any two writes of an apply, nobody can run what they could neither before nor after."""

import random
from contextlib import suppress
from dataclasses import replace

import httpx2
import pytest
import yaml

from tests.parts.gateway import SEARCH, SITE
from tests.parts.upstream import tool
from toolbay.client import Client
from toolbay.domain.yaml_documents import as_yaml
from toolbay_cli.configuration.applying import apply_plan
from toolbay_cli.configuration.planning import make_plan
from toolbay_cli.configuration.reading import read_wanted
from toolbay_cli.configuration.source import Source, escaped

USERS, GROUPS, KEYS = ["ada", "bo", "cy"], ["a", "b", "c"], ["crm", "wiki", "mail"]
TOOLS = [tool("read", read_only=True), tool("write")]


class Interrupted(Exception):
    pass


def drawn_project(chance):
    def some(values, least=0):
        return chance.sample(values, chance.randint(least, 2))

    def connector():
        return {
            "tools": TOOLS,
            "groups": chance.choice([None, some(GROUPS), some(GROUPS)]),
            "readOnly": chance.random() < 0.2,
        }

    def rule():
        who = chance.choice([{"groups": some(GROUPS, 1)}, {"users": some(USERS, 1)}, {}])
        return {
            "effect": chance.choice(["allow", "deny", "deny"]),
            "tools": [chance.choice([*KEYS, "*"]) + chance.choice(["/*", "/write"])],
            **who,
        }

    return {
        "project": {"public": chance.random() < 0.5, "catalog": False},
        "connectors": {key: connector() for key in KEYS if chance.random() < 0.85},
        "rules": [rule() for _ in range(chance.randint(0, 3))],
        "users": {user: {"groups": some(GROUPS)} for user in USERS},
    }


def reachable(admin):
    admin.bay.settle()
    strangers = replace(admin, key=None).get(SEARCH, query="read write", projectId=admin.project_id, limit=100)
    found = {(user, name) for user in USERS for name in replace(admin, acting_as=user).names("read write")}
    return found | {("", hit["name"]) for hit in strangers.json.get("tools", ())}


def apply(admin, path, document, after_each_write=lambda: None):
    def handle(request):
        headers = {name: value for name, value in request.headers.items() if name not in ("authorization", "host")}
        reply = admin.send(request.method, request.url.raw_path.decode(), request.content, headers)
        if request.method != "GET" and not request.url.path.endswith("/preview"):
            after_each_write()
        return httpx2.Response(reply.status, content=reply.body)

    path.write_text(yaml.safe_dump(document))
    source, client = Source(path, {}), Client(SITE, "", "", transport=httpx2.MockTransport(handle))
    plan = make_plan(client, source, read_wanted(source), prune=True)
    apply_plan(client, plan, drop_accounts=False)
    return plan


@pytest.mark.parametrize("seed", range(12))
def test_no_step_opens_more_and_an_interrupted_apply_is_finished_by_the_next(bay, admin, tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "toolbay.yaml"
    before, after = drawn_project(chance), drawn_project(chance)
    apply(admin, path, before)
    apply(model := bay.new_project(), path, after)
    allowed, steps = reachable(admin) | reachable(model), []

    def check():
        steps.append(reachable(admin) - allowed)
        if chance.random() < 0.25:
            raise Interrupted

    is_done = False
    while not is_done:
        with suppress(Interrupted):
            is_done = apply(admin, path, after, check).is_empty
    assert steps
    assert (set().union(*steps), reachable(admin)) == (set(), reachable(model))


def test_with_no_room_for_another_rule_everyone_waits_for_the_change(admin, tmp_path):
    def project(group):
        rules = [{"effect": "deny", "groups": [f"{group}{number}"]} for number in range(200)]
        return {"connectors": {"crm": {"tools": TOOLS}}, "rules": rules, "users": {"ada": {"groups": [f"{group}0"]}}}

    apply(admin, tmp_path / "toolbay.yaml", project("a"))
    seen = []
    apply(admin, tmp_path / "toolbay.yaml", project("b"), lambda: seen.append({user for user, _ in reachable(admin)}))
    assert seen == [{"bo", "cy"}, set(), set(), {"bo", "cy"}]  # the first write is refused


@pytest.mark.parametrize("text", ["$USD", "$$USD", "${A}", "$${A}", "a $B"])
def test_an_exported_value_with_a_dollar_sign_is_read_back_as_it_was(tmp_path, text):
    (path := tmp_path / "toolbay.yaml").write_text(as_yaml({"project": {"name": escaped(text)}}))
    source = Source(path, {})
    assert source.values() == {"project": {"name": text}}
    source.raise_mistakes()
