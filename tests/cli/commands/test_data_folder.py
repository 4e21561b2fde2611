"""`backup` and `restore`."""

import gzip
import io
import json
import random
import sqlite3
import stat
import tarfile
import threading
from contextlib import closing

import pytest

from tests.parts.gateway import Person, embedded_bay


@pytest.fixture
def backup(toolbay, crm, tmp_path):
    toolbay("connectors", "add", "crm", crm.url, "--auth", "headers")
    toolbay("accounts", "add", "crm", "work", stdin="the-token\n")
    toolbay("backup", "saved.tar.gz")
    return tmp_path / "saved.tar.gz"


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def packed(members):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def members_of(backup):
    with tarfile.open(backup) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def test_a_restored_folder_answers_the_same_and_only_its_owner_can_read_either(toolbay, backup, tmp_path):
    asked = [("connectors", "--json"), ("keys", "--json"), ("activity", "--json"), ("search", "contact", "--json")]
    before = [toolbay(*words).json for words in asked]
    toolbay("restore", backup, "--data", "new/folder")
    assert [toolbay(*words, "--data", "new/folder").json for words in asked] == before
    assert "the-token" in toolbay("call", "crm/find_contact", "--data", "new/folder").out
    restored = tmp_path / "new/folder"
    assert {stat.S_IMODE(path.stat().st_mode) for path in (backup, restored, *restored.rglob("*"))} == {0o600, 0o700}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "own", "saved.tar.gz"]


def test_a_folder_is_copied_whole_while_it_is_written_to(toolbay, backup, tmp_path):
    key, made, is_done = json.loads((tmp_path / "own/credentials.json").read_bytes())["apiKey"], [], threading.Event()

    def write():
        with embedded_bay(tmp_path / "own") as bay:
            while not is_done.is_set():
                Person(bay, None, key).add_catalog(f"c{len(made)}", [{"name": f"tool{len(made)}"}])
                made.append(f"c{len(made)}")

    (writer := threading.Thread(target=write)).start()
    try:
        for number in range(4):
            certain = list(made)
            toolbay("backup", backup)
            toolbay("restore", backup, "--data", f"copy{number}")
            with embedded_bay(tmp_path / f"copy{number}") as bay:
                assert {name.partition("/")[0] for name in Person(bay, None, key).names("tool")} >= set(certain[:100])
    finally:
        is_done.set()
        writer.join()
    assert certain


def test_a_call_that_was_unfinished_never_runs_from_a_restored_folder(toolbay, backup, file, crm):
    toolbay("rules", "set", file({"rules": [{"effect": "confirm"}]}, "rules.json"))
    call_id = toolbay("call", "crm/delete_contact", "--json", code=1).json["callId"]
    toolbay("backup", backup)
    toolbay("restore", backup, "--data", "new")
    assert "may have run" in toolbay("calls", "show", call_id, "--data", "new", code=1).err
    toolbay("calls", "approve", call_id, "--data", "new", code=5)
    assert crm.calls == []


def test_a_damaged_backup_is_refused_and_leaves_nothing(toolbay, backup, tmp_path):
    whole, members, chance = backup.read_bytes(), members_of(backup), random.Random(1)
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        for at in (*chance.sample(range(64, len(whole)), 8), len(whole) - 6)
    ]
    others = [
        b"",
        b"text",
        gzip.compress(b"text"),
        packed({}),
        packed({"notes.txt": b""}),
        packed(members | {"../out": b"x"}),
    ]
    others += [packed({name: data for name, data in members.items() if name != "toolbay.sqlite"})]
    (tmp_path / "empty").mkdir()
    for damaged in whole[:-1], whole[: len(whole) // 2], *flipped, *others:
        backup.write_bytes(damaged)
        for folder in "new", "empty":
            assert "damaged" in toolbay("restore", backup, "--data", folder, code=2).err
    backup.write_bytes(packed(members | {"toolbay-backup.json": b'{"format": 2}'}))
    assert "Upgrade Toolbay" in toolbay("restore", backup, "--data", "new", code=1).err
    backup.write_bytes(packed(members | {"toolbay.sqlite": b"x" * 5000}))
    for folder in "new", "empty":
        toolbay("restore", backup, "--data", folder, code=1)
    assert (sorted(path.name for path in tmp_path.iterdir()), list((tmp_path / "empty").iterdir())) == (
        ["empty", "own", "saved.tar.gz"],
        [],
    )


def test_a_folder_that_is_not_empty_is_refused_untouched(toolbay, backup, tmp_path):
    before = files_in(tmp_path / "own")
    assert "not empty" in toolbay("restore", backup, code=5).err
    assert files_in(tmp_path / "own") == before


def test_a_backup_replaces_only_a_backup_and_never_with_a_damaged_one(toolbay, backup, file, tmp_path):
    notes, kept = file("mine", "notes.txt"), backup.read_bytes()
    assert "is no backup" in toolbay("backup", notes, code=5).err
    assert "inside the data folder" in toolbay("backup", "own/b.tar.gz", code=2).err
    assert "No such file" in toolbay("backup", "nowhere/b.tar.gz", code=1).err
    assert "no data folder" in toolbay("backup", backup, "--data", "mistyped", code=4).err
    assert "TOOLBAY_URL" in toolbay("backup", backup, code=2, TOOLBAY_URL="http://127.0.0.1:1").err
    with closing(sqlite3.connect(tmp_path / "own/toolbay.sqlite")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with (tmp_path / "own/toolbay.sqlite").open("r+b") as database:
        database.seek(4096)
        database.write(b"x" * 8192)
    assert "damaged" in toolbay("backup", backup, code=1).err
    assert (notes.read_text(), backup.read_bytes(), (tmp_path / "mistyped").exists()) == ("mine", kept, False)
