"""What neither the linters nor the emulator check."""

import json
import re
from importlib import import_module

import pytest

from tests.parts.programs import ROOT
from tests.stack.template import FUNCTIONS, TEMPLATE, resource_of
from toolbay.settings import Settings
from toolbay_cli.local.router import function_for

DEPLOYED = [
    (function, event["Properties"]["Method"], event["Properties"]["Path"])
    for function, properties in FUNCTIONS.items()
    for event in properties["Events"].values()
    if event["Type"] == "HttpApi"
]


def handled():
    for function in FUNCTIONS:
        for route in getattr(import_module(f"toolbay_functions.{function}.app").handler, "routes", ()):
            yield function, route.method, route.path


def selected(method, path):
    """API Gateway's choice: a whole match before a greedy one, and a fixed segment before a parameter.

    A greedy parameter is reported to match nothing after its slash, too.
    """
    matches = [
        route
        for route in DEPLOYED
        if route[1] == method
        and re.fullmatch(re.sub(r"\{\w+(\+?)\}", lambda m: ".*" if m[1] else "[^/]+", route[2]), path)
    ]
    return min(matches, key=lambda route: ("+" in route[2], route[2].count("{"), -len(route[2])), default=(None,))


def example(path):
    return re.sub(r"\{\w+\}", "x", path)


def test_every_function_has_a_resource_of_its_name_and_a_sample_event():
    folders = {path.parent.name for path in ROOT.glob("functions/*/app.py")}
    assert set(FUNCTIONS) == folders
    assert all(TEMPLATE["Resources"][resource_of(name)]["Properties"] is FUNCTIONS[name] for name in folders)
    assert {path.name.partition(".")[0] for path in ROOT.glob("events/*.json")} - {"env"} == folders


def test_every_route_of_a_handler_leads_to_it_on_aws_and_locally():
    for function, method, path in handled():
        assert selected(method, example(path))[0] == function, f"template.yaml does not route {method} {path}"
        assert function_for(example(path)) == function


def test_every_route_of_the_template_is_one_that_its_handler_answers():
    assert {selected(method, example(path)) for _, method, path in handled()} == set(DEPLOYED)


def test_the_routes_are_ones_that_api_gateway_accepts():
    for _, method, path in DEPLOYED:
        assert method in {"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"}  # ANY would take the CORS preflights
        # A parameter is a whole segment, and only the last may be greedy.
        assert re.fullmatch(r"/|(/[\w.-]+|/\{\w+\})*(/\{\w+\+\})?", path), path
    shapes = [(method, re.sub(r"\{\w+", "{", path)) for _, method, path in DEPLOYED]
    assert len(set(shapes)) == len(shapes)


def test_nothing_refers_to_a_resource_that_sam_generates():
    """AWS::LanguageExtensions runs first, and refuses a name that it does not know. The emulator does not."""
    text = json.dumps(TEMPLATE)
    named = re.findall(r'"Ref": "([\w.]+)"|"(?:GetAtt|DependsOn)": \[?"(\w+)|\$\{(\w+)[.}]', text)
    assert {"".join(name) for name in named} - {*TEMPLATE["Resources"], *TEMPLATE["Parameters"]} == set()


def test_data_is_retained_by_a_policy_that_the_language_extensions_take():
    policies = {name: each.get("DeletionPolicy", "Delete") for name, each in TEMPLATE["Resources"].items()}
    assert {name: each for name, each in policies.items() if each != "Delete"} == dict.fromkeys(
        ("Table", "Bucket", "CredentialsKey"), "Retain"
    )


def test_the_background_can_be_held_to_two_functions_for_each_queue():
    events = [event for function in FUNCTIONS.values() for event in function["Events"].values()]
    caps = [each["Properties"]["ScalingConfig"]["MaximumConcurrency"] for each in events if each["Type"] == "SQS"]
    least = [cap if isinstance(cap, int) else TEMPLATE["Parameters"][cap["Ref"]]["MinValue"] for cap in caps]
    assert least == [2, 2, 2, 2]  # calls, refreshes, builds and examples; Lambda takes no less
    assert sum(each["Type"] == "Schedule" for each in events) == 1


def test_the_table_of_permissions_has_every_function():
    table = (ROOT / "docs/deploying.md").read_text().partition("## What each function may do")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))) == set(FUNCTIONS)


def test_every_variable_that_is_set_is_a_setting():
    everywhere = TEMPLATE["Globals"]["Function"]["Environment"]["Variables"]
    own = [name for each in FUNCTIONS.values() for name in each.get("Environment", {}).get("Variables", ())]
    names = {name.removeprefix("TOOLBAY_").lower() for name in [*everywhere, *own] if name.startswith("TOOLBAY_")}
    assert names <= Settings.model_fields.keys()
    # `sam local` silently drops a variable that the template does not declare.
    assert json.loads((ROOT / "events/env.json").read_text())["Parameters"].keys() <= everywhere.keys()


@pytest.mark.parametrize(("kind", "page"), [("Parameters", "deploying"), ("AWS::CloudWatch::Alarm", "operating")])
def test_the_docs_explain_every_parameter_and_alarm(kind, page):
    names = TEMPLATE.get(kind) or [name for name, each in TEMPLATE["Resources"].items() if each["Type"] == kind]
    text = (ROOT / f"docs/{page}.md").read_text()
    assert names
    assert [name for name in names if f"`{name}`" not in text] == []
