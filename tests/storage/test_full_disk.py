"""A data folder that cannot be written to, or opened, for want of space or of file descriptors."""

import resource
import subprocess
from contextlib import closing, contextmanager
from functools import partial

import pytest

from tests.parts.serve import TOOLBAY, clean_environment
from tests.parts.upstream import Upstream, tool
from toolbay.domain.errors import Unavailable
from toolbay.storage.embedded.database import Database


@contextmanager
def none_left(kind):
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (0, hard))
    try:
        yield
    finally:
        resource.setrlimit(kind, (soft, hard))


def test_a_write_is_a_503_with_the_cause_while_reads_and_calls_go_on(admin, bay):
    with Upstream([tool("find")], revision="legacy") as server:
        admin.add_server("crm", server)
        server.forget_sessions()
        with none_left(resource.RLIMIT_FSIZE):
            refused, names, called = admin.post("/v1/keys", {}), admin.names("find"), admin.call("crm/find")
    assert "File too large" in refused.error(503)
    assert (names, called["ok"]) == (["crm/find"], True)
    admin.post("/v1/keys", {}).ok(201)


def test_without_file_descriptors_every_part_is_unavailable_and_says_why(embedded, tmp_path):
    embedded.blobs.put("snapshots/a", b"")
    _, wrapped = embedded.data_keys.generate({})
    for step in (
        partial(embedded.blobs.get, "snapshots/a"),
        partial(embedded.blobs.put, "snapshots/b", b""),
        partial(embedded.blobs.names, "snapshots/"),
        partial(embedded.data_keys.generate, {}),
        partial(embedded.data_keys.unwrap, wrapped, {}),
        partial(Database, tmp_path / "new.db"),
        partial(Database, tmp_path / "toolbay.db"),
    ):
        with pytest.raises(Unavailable, match="Too many open files"), none_left(resource.RLIMIT_NOFILE):
            step()
    with closing(Database(tmp_path / "toolbay.db")):
        assert embedded.blobs.names("snapshots/") == ["snapshots/a"]


def test_a_command_that_cannot_start_says_why_in_one_line(tmp_path):
    done = subprocess.run(
        [*TOOLBAY, "keys", "--data", tmp_path],
        env=clean_environment(),
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (6, "Error: The data folder cannot be used just now: File too large.\n")
