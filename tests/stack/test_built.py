"""What `sam build` made, on Lambda's Python and with nothing on its path but its own layers."""

import json
import platform
import subprocess
from contextlib import contextmanager

import httpx2
import pytest

from events.seed import EVENTS, seed
from tests.parts.programs import free_port, listening
from tests.stack.deployment import LAMBDA, SAM, run
from tests.stack.template import FUNCTIONS, resource_of

pytestmark = pytest.mark.stack

SAMPLES = sorted(path.stem for path in EVENTS.glob("*.json") if path.stem != "env")
# What the answer to each sample must hold, or for the schedule's, the jobs that it must queue.
EXPECTED = {
    "authorize": "/oauth/token",
    "build_index": '{"batchItemFailures":[]}',
    "call_tool": "SEARCH_ONLY",
    "dashboard": "Sign in",
    "generate_examples": '{"batchItemFailures":[]}',
    "list_connectors": "Tracker",
    "manage": "Wiki",
    "refresh_snapshot": '{"batchItemFailures":[]}',
    "run_call": '{"batchItemFailures":[]}',
    "schedule_refresh": "sweep_project",
    "schedule_refresh.requested": "refresh_connector",
    "search_tools": "tracker/create_issue",
    "serve_mcp": "tracker/create_issue",
}


@pytest.fixture(scope="module")
def environment(strict_emulator):
    """As `sam local --env-vars events/env.json` makes it, but for the emulator's address."""
    seed(strict_emulator)
    return json.loads((EVENTS / "env.json").read_text())["Parameters"] | strict_emulator.environment


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    """Lambda's runtime interface client, apart from the emulator's packages, which would hide a missing one of ours."""
    folder = tmp_path_factory.mktemp("runtime")
    for pattern in ("awslambdaric", "runtime_client*", "simplejson", "snapshot_restore_py*"):
        for path in LAMBDA.glob(f"lib/*/site-packages/{pattern}"):
            (folder / path.name).symlink_to(path)
    return folder


def python_path(build, function, *more):
    return ":".join(map(str, [*(layer / "python" for layer in build.layers(resource_of(function))), *more]))


@contextmanager
def under_the_runtime_emulator(build, function, environment, log):
    """What `sam local invoke` runs in its container. Without both addresses it listens on every interface."""
    architecture = "x86_64" if platform.machine() == "x86_64" else "arm64"
    (program,) = SAM.glob(f"lib/*/site-packages/samcli/local/rapid/aws-lambda-rie-{architecture}")
    port, code = free_port(), build.folder / resource_of(function)
    addresses = [
        "--runtime-interface-emulator-address",
        f"127.0.0.1:{port}",
        "--runtime-api-address",
        f"127.0.0.1:{free_port()}",
    ]
    command = [program, *addresses, LAMBDA / "bin/python", "-S", "-m", "awslambdaric", "app.handler"]
    with listening(command, port, environment | {"LAMBDA_TASK_ROOT": str(code)}, log, cwd=code):
        yield f"http://127.0.0.1:{port}/2015-03-31/functions/function/invocations"


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_sample_event_gets_its_answer(strict_emulator, build, runtime, environment, sample, tmp_path):
    function = sample.partition(".")[0]
    environment = environment | {"PYTHONPATH": python_path(build, function, runtime)}
    strict_emulator.take(environment["TOOLBAY_REFRESH_QUEUE"])
    with under_the_runtime_emulator(build, function, environment, tmp_path / "log") as url:
        answer = httpx2.post(url, content=(EVENTS / f"{sample}.json").read_bytes(), timeout=60, trust_env=False).json()
    outcome = json.dumps(answer or strict_emulator.take(environment["TOOLBAY_REFRESH_QUEUE"]), separators=(",", ":"))
    assert EXPECTED[sample] in outcome, (tmp_path / "log").read_text()
    assert (answer or {}).get("statusCode", 200) < 400


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_and_its_layers_fit_in_250_megabytes(build, function):
    folders = [build.folder / resource_of(function), *build.layers(resource_of(function))]
    assert 0 < sum(path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file()) < 250e6


def test_the_layers_hold_all_that_any_module_imports(build):
    """A sample event does not reach what is imported only when it is needed."""
    script = """
import aws_xray_sdk.core, importlib, pkgutil, toolbay, toolbay_semantic.encoder
for module in pkgutil.walk_packages(toolbay.__path__, "toolbay.", onerror=importlib.import_module):
    importlib.import_module(module.name)
"""
    subprocess.run(
        [LAMBDA / "bin/python", "-S", "-c", script],
        env={"PYTHONPATH": python_path(build, "serve_mcp"), "LAMBDA_TASK_ROOT": "."},
        check=True,
    )


def test_a_parameter_that_changes_a_function_publishes_a_new_version_of_it(strict_emulator):
    """Otherwise the deployment would succeed, and the live alias would keep the old settings."""
    changes = json.loads(run(strict_emulator, SAM / "bin/python", "tests/stack/translate.py"))
    assert changes["CorsOrigins"]["changed"]
    assert {name: set(each["changed"]) - set(each["published"]) for name, each in changes.items()} == {
        name: set() for name in changes
    }
