import json

import pytest

from toolbay_cli.files.servers import read_servers
from toolbay_cli.files.variables import InputSources

ENVIRONMENT = {"TEAM": "blue", "TOKEN": "t0ken", "PATH": "/bin"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Some clients load files from the home folder."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def one(written):
    return lambda fields, *name, **options: written({"mcpServers": {"a": fields}}, *name, **options)["a"]


@pytest.fixture
def read():
    """The servers of a file, by key."""

    def read(path, ask=lambda question: "typed", **environment):
        return {entry.key: entry.server for entry in read_servers(path, InputSources(ENVIRONMENT | environment, ask))}

    return read


@pytest.fixture
def written(tmp_path, read):
    def written(document, name="mcp.json", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(document if isinstance(document, str) else json.dumps(document), encoding="utf-8")
        return read(path, **options)

    return written
