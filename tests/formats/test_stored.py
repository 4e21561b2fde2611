"""What each release stored still opens, and gives the answers that it gave then."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import httpcore2
import pytest

from tests.parts.answers import cut_to
from tests.parts.gateway import CONNECTORS, Bay, Person, embedded_bay
from tests.parts.upstream import Upstream
from tests.services.oauth_server.parties import Client
from tests.web.dashboard.visitor import Visitor
from toolbay.domain.errors import NewerFormat
from toolbay.storage.embedded.data_keys import FileDataKeys
from toolbay_cli.local import backups
from toolbay_cli.local.folder import open_folder

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(folder.name for folder in HERE.glob("[0-9]*")))
def recorded(request, tmp_path):
    return Path(shutil.copytree(HERE / request.param, tmp_path / "recorded"))


@pytest.fixture
def check(monkeypatch):
    """At the time of the recording, with a server of today in place of those that were there."""

    def answers_as_before(bay, file):
        then = json.loads(file.read_bytes())
        monkeypatch.setattr(time, "time", lambda: then["at"])
        bay.tick()  # an index of an earlier format is built again
        for key, path, body, answer in then["answers"]:
            assert cut_to(Person(bay, None, key).send("POST" if body else "GET", path, body).ok(), answer) == answer
        for cookies, path, words in then.get("pages", ()):
            (visitor := Visitor(bay)).cookies = cookies
            assert words in visitor.on(path).shown.text
        assert Client(bay, then["refresh"]["client"]).refresh(then["refresh"]).ok()["access_token"]

    dial = httpcore2.AnyIOBackend.connect_tcp
    with Upstream() as server:
        monkeypatch.setattr(httpcore2.AnyIOBackend, "connect_tcp", lambda self, host, *_: dial(self, host, server.port))
        yield answers_as_before


def test_a_data_folder_opens_whole(recorded, check):
    with embedded_bay(recorded / "data") as bay:
        check(bay, recorded / "data.answers.json")
    with open_folder(recorded / "data", semantic="off") as folder:
        assert folder.api_key in (recorded / "data.answers.json").read_text("utf-8")


def test_a_dynamodb_table_and_its_bucket_open_whole(recorded, check, emulator):
    aws, dump = emulator.provision(), recorded / "aws"
    for item in json.loads((dump / "items.json").read_bytes()):
        item.pop("expires_at", None)  # or the emulator, whose clock is today's, would delete it
        emulator.clients["dynamodb"].put_item(TableName=aws.name, Item=item)
    for file in (dump / "blobs").rglob("*.*"):
        aws.backend.blobs.put(file.relative_to(dump / "blobs").as_posix(), file.read_bytes())
    with closing(Bay(replace(aws.backend, data_keys=FileDataKeys(dump / "master.key")), aws.take)) as bay:
        check(bay, recorded / "aws.answers.json")


@pytest.mark.parametrize("backup", sorted(HERE.glob("*/backup.tar.gz")), ids=lambda file: file.parent.name)
def test_a_backup_is_restored_whole(backup, tmp_path, monkeypatch):
    then = json.loads(backup.with_name("data.answers.json").read_bytes())
    monkeypatch.setattr(time, "time", lambda: then["at"])
    backups.restore(backup, tmp_path / "data")
    with embedded_bay(tmp_path / "data") as bay:
        bay.tick()
        reads = [(key, path, answer) for key, path, body, answer in then["answers"] if CONNECTORS in path and not body]
        assert reads
        for key, path, answer in reads:
            assert cut_to(Person(bay, None, key).get(path).ok(), answer) == answer


def change_database(folder, statement):
    with closing(sqlite3.connect(folder / "toolbay.sqlite")) as database, database:
        return database.execute(statement).fetchall()


def test_a_data_folder_of_a_newer_format_is_refused_untouched(recorded):
    def files():
        return {file: file.read_bytes() for file in recorded.rglob("*") if file.is_file()}

    change_database(recorded / "data", "PRAGMA user_version = 999")
    before = files()
    with pytest.raises(NewerFormat, match=r"format 999.*Upgrade Toolbay"), open_folder(recorded / "data"):
        pass
    assert files() == before


def test_a_record_of_a_newer_format_is_neither_read_nor_overwritten(recorded):
    data, crm = recorded / "data", "WHERE name = 'connector#crm'"
    before = change_database(data, f"UPDATE items SET data = '99' || data {crm} RETURNING data")
    with embedded_bay(data) as bay:
        admin = Person(bay, None, json.loads((data / "credentials.json").read_bytes())["apiKey"])
        for reply in admin.get(CONNECTORS), admin.put(f"{CONNECTORS}/crm", {}), admin.delete(f"{CONNECTORS}/crm"):
            assert "Upgrade Toolbay" in reply.error(500)
    assert change_database(data, f"SELECT data FROM items {crm}") == before


def test_the_accounts_of_a_data_folder_are_refreshed_when_due_and_then_cost_a_sweep_nothing(recorded, check, wait):
    """The first release kept no index of due times, so the first sweep must make one."""
    with embedded_bay(recorded / "data") as bay:
        check(bay, recorded / "data.answers.json")
        admin = Person(bay, None, json.loads((recorded / "data/credentials.json").read_bytes())["apiKey"])
        before = admin.get(f"{CONNECTORS}/crm/accounts").ok()["accounts"]
        wait(3600)
        bay.tick()
        after = admin.get(f"{CONNECTORS}/crm/accounts").ok()["accounts"]
        assert {new["sync"]["at"] > old["sync"]["at"] for old, new in zip(before, after, strict=True)} == {True}
        partitions = []
        bay.another_process(
            tap=lambda name, run: partitions.append(name == "table.query" and run.args[0]) or run()
        ).tick()
        assert {str(each).rpartition("#")[2] for each in partitions} & {"due", "syncs", "accounts"} == {"due"}
