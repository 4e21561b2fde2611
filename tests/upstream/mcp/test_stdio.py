import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.parts import upstream_stdio
from tests.parts.gateway import eventually
from tests.upstream.targets import TOKEN, call, target
from toolbay.domain.accounts import Dialect
from toolbay.domain.connectors import Command
from toolbay.upstream.errors import TimedOut, UpstreamError
from toolbay.upstream.mcp import pool, stdio

ROOT = Path(__file__).parents[3]


def command(*arguments, program=sys.executable, folder="/"):
    started = Command(program, ("-I", upstream_stdio.__file__, *arguments), str(folder), os.defpath)
    return target(command=started, secrets={"API_KEY": TOKEN})


def pid(upstreams, server):
    return call(upstreams, server, "whoami").structured["pid"]


def is_running(process):
    """A zombie has ended, whether or not this container has anything to reap it."""
    stat = Path(f"/proc/{process}/stat")
    try:
        os.kill(process, 0)
        return not stat.exists() or stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(stdio, "_GRACE_SECONDS", 0.1)
    monkeypatch.setattr(pool, "_PING_SECONDS", 0.3)
    monkeypatch.setattr(pool, "_LINGER_SECONDS", 0)


def test_a_command_gets_its_arguments_folder_path_and_secrets_but_not_the_gateways(upstreams, tmp_path):
    seen = call(upstreams, command("a b", "$HOME; x", folder=tmp_path)).structured
    assert (seen["arguments"], seen["folder"]) == (["a b", "$HOME; x"], str(tmp_path.resolve()))
    assert (seen["environment"]["API_KEY"], seen["environment"]["PATH"]) == (TOKEN, os.defpath)
    assert "AWS_SECRET_ACCESS_KEY" not in seen["environment"]


def test_a_command_gets_the_machines_proxy_and_certificates(upstreams, monkeypatch):
    network = {"NODE_EXTRA_CA_CERTS": "/etc/company.pem", "no_proxy": "localhost"}
    for name, value in network.items():
        monkeypatch.setenv(name, value)
    assert network.items() <= call(upstreams, command()).structured["environment"].items()


def test_one_process_serves_listing_and_calls_until_it_is_forgotten(upstreams):
    with ThreadPoolExecutor(4) as threads:
        (process,) = set(threads.map(lambda _: pid(upstreams, command()), range(4)))
    assert upstreams.list_tools(command(), 10).dialect == Dialect("stdio", "2025-06-18")
    assert pid(upstreams, command()) == process
    upstreams.disconnect(command().identity)
    assert not is_running(process)


def test_a_crash_is_reported_without_the_secret_and_the_next_call_starts_it_again(upstreams):
    first = pid(upstreams, command())
    with pytest.raises(UpstreamError, match=r"status 1: Traceback: the key \[redacted\] was refused. .*may have run"):
        call(upstreams, command(), "crash")
    assert pid(upstreams, command()) != first


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        (command(program="no-such-program"), "started: No program on its PATH has this name: no-such-program"),
        (command(folder="/no/such/folder"), "No such file or directory: /no/such/folder"),
        (target(command=Command("sh", ("-c", "seq 1000 >&2"), "/", os.defpath)), r"status 0: … 9\d\d .* 1000\.$"),
        (command(program="false"), r"exited with status 1\.$"),
    ],
)
def test_a_command_that_does_not_start_says_why(upstreams, server, cause):
    with pytest.raises(UpstreamError, match=cause):
        upstreams.list_tools(server, 10)


def test_a_gateway_on_aws_starts_nothing(new_upstreams):
    with pytest.raises(UpstreamError, match="does not start commands"):
        new_upstreams(long_running=False).list_tools(command(), 10)


@pytest.mark.usefixtures("hasty")
def test_a_line_without_end_is_cut_off(upstreams):
    with pytest.raises(UpstreamError, match="larger than"):
        call(upstreams, command(), "flood", timeout=30)


@pytest.mark.usefixtures("hasty")
def test_after_a_timeout_a_process_is_kept_only_if_it_still_answers(upstreams):
    first = pid(upstreams, command())
    with pytest.raises(TimedOut):
        call(upstreams, command(), "ignore", timeout=0.05)
    assert pid(upstreams, command()) == first
    with pytest.raises(TimedOut):
        call(upstreams, command(), "freeze", timeout=0.05)
    eventually(lambda: not is_running(first))
    assert pid(upstreams, command()) != first


@pytest.mark.usefixtures("hasty")
def test_closing_ends_a_stubborn_server_behind_a_launcher(upstreams):
    launcher = Command(
        "sh", ("-c", '"$@"; true', "-", sys.executable, upstream_stdio.__file__, "stubborn"), "/", "/bin"
    )
    process = pid(upstreams, target(command=launcher))
    upstreams.close()
    eventually(lambda: not is_running(process))


def test_a_stubborn_server_ends_when_the_gateway_is_killed():
    script = (
        "from tests.upstream.mcp.test_stdio import command, pid\n"
        "from toolbay.upstream.upstreams import Guard, Upstreams\n"
        "print(pid(Upstreams(Guard('loopback'), long_running=True), command('stubborn')), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes) as gateway:
        process = int(gateway.stdout.readline())
        assert is_running(process)
        gateway.kill()
    eventually(lambda: not is_running(process))


def test_the_password_of_the_gateways_proxy_is_kept_out_of_a_commands_last_words(upstreams, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://staff:correct-horse@127.0.0.1:9")
    complaining = Command("sh", ("-c", 'echo "Cannot reach $HTTPS_PROXY" >&2'), "/", os.defpath)
    with pytest.raises(UpstreamError, match="Cannot reach") as failure:
        upstreams.list_tools(target(command=complaining), 10)
    assert "correct-horse" not in str(failure.value)
