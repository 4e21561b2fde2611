"""A data folder whose master.key is missing, wrong or damaged."""

import sys

import pytest

from tests.parts import upstream_stdio
from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import Upstream, tool
from toolbay.storage.layout import Layout
from toolbay.storage.vault import Binding

FAULTS = pytest.mark.parametrize(
    ("content", "fault"),
    [(None, "is missing"), (b"", "is damaged"), (bytes(32), "is not the key")],
    ids=["missing", "damaged", "wrong"],
)


@pytest.fixture
def key(tmp_path):
    return tmp_path / "own/master.key"


@pytest.fixture
def connected(toolbay, crm):
    toolbay("connectors", "add", "crm", crm.url, "--auth", "headers")
    toolbay("accounts", "add", "crm", "work", stdin="token")


def spoil(key, content):
    key.unlink()
    if content is not None:
        key.write_bytes(content)


@FAULTS
def test_nothing_starts_until_the_key_is_restored(toolbay, connected, key, content, fault):
    right = key.read_bytes()
    spoil(key, content)
    for command in (["search", "contact"], ["accounts", "add", "crm", "home"]):
        said = toolbay(*command, stdin="token", code=1).err
        assert f"master.key {fault}" in said
        assert "toolbay reset-master-key" in said
    assert (key.read_bytes() if key.exists() else None) == content
    key.write_bytes(right)
    toolbay("call", "crm/find_contact")


def test_a_folder_that_sealed_nothing_needs_no_key(toolbay, crm, key):
    toolbay("connectors", "add", "crm", crm.url)
    toolbay("call", "crm/find_contact")
    assert not key.exists()


@pytest.mark.parametrize("sealed", ["session", "client secret"])
def test_anything_sealed_makes_a_missing_key_a_fault(toolbay, admin, tmp_path, sealed):
    with Upstream([tool("a")], revision="legacy") as server:
        oauth = {"auth": "oauth", "oauth": {"clientId": "id", "clientSecret": "secret"}}
        admin.add_server("crm", server, **({} if sealed == "session" else oauth))
        admin.call("crm/a")
    (tmp_path / "data/master.key").unlink()
    assert "is missing" in toolbay("keys", "--data", tmp_path / "data", code=1).err
    toolbay("reset-master-key", "--data", tmp_path / "data")
    toolbay("keys", "--data", tmp_path / "data")


@FAULTS
def test_a_running_gateway_seals_nothing_under_another_key(admin, crm, tmp_path, content, fault):
    admin.add_server("crm", crm, auth="headers")
    admin.add_account("crm", "work")
    spoil(key := tmp_path / "data/master.key", content)
    assert fault in admin.post(f"{CONNECTORS}/crm/accounts", {"label": "b", "headers": {"X-Key": "b"}}).error(500)
    assert key.exists() == (content is not None)


@FAULTS
def test_after_a_reset_each_account_can_be_connected_again(toolbay, connected, key, file, content, fault):
    config = file({"mcpServers": {"local": {"command": sys.executable, "args": [upstream_stdio.__file__]}}})
    toolbay("import", config)
    spoil(key, content)
    assert "crm: the account work of admin" in toolbay("reset-master-key").out
    assert [each.read_bytes() for each in key.parent.glob("master.key*")] == ([] if content is None else [content])
    assert "NEEDS_SIGN_IN" in toolbay("call", "crm/find_contact", code=1).err
    toolbay("accounts", "set", "crm", "work", "--token", stdin="fresh")
    assert "fresh" in toolbay("call", "crm/find_contact").out
    toolbay("import", config)
    toolbay("call", "local/whoami")


def test_a_key_that_works_is_not_reset(toolbay, connected):
    toolbay("reset-master-key", "--yes", code=5)
    toolbay("call", "crm/find_contact")


@pytest.mark.parametrize("damage", ["another key", "altered", "garbage"])
def test_a_stored_session_that_does_not_open_is_replaced(any_bay, damage):
    admin, gateway = any_bay.new_project(), any_bay.gateway
    with Upstream([tool("a")], revision="legacy") as server:
        admin.add_server("crm", server)
        admin.call("crm/a")
        (stored,) = gateway.records.scan(Layout(admin.project_id).upstream_sessions)
        foreign = gateway.vault.seal("{}", Binding("another", "another", "another"))
        altered = f"{stored.value.rpartition('.')[0]}.{foreign.rpartition('.')[2]}"
        gateway.records.commit(stored.replace({"another key": foreign, "altered": altered}.get(damage, damage)))
        for _ in range(2):
            assert admin.on(any_bay.another_process()).call("crm/a")["ok"]
        assert server.calls[1].session == server.calls[2].session
