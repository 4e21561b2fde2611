import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count

import pytest

from toolbay.domain import limits
from toolbay.domain.errors import NewerFormat, PayloadTooLarge, Unavailable
from toolbay.storage.ports import Address, Put, Raced
from toolbay.storage.records import RECORD_FORMAT, Counter, Records, Shelf, retry_races


@dataclass(frozen=True)
class Note:
    text: str
    tags: tuple[str, ...] = ()


NOTES = Shelf(Note, "project", "note#")
SLOT = NOTES["a"]


@pytest.fixture
def records(embedded):
    return Records(embedded.table)


def test_a_record_comes_back_as_the_value_that_was_put(backend):
    records, note = Records(backend.table), Note("a: 日本語", ("x",))
    records.commit(SLOT.create(note))
    assert (records.value(SLOT), records.value(NOTES["b"]), records.values(NOTES)) == (note, None, [note])
    with pytest.raises(Raced):
        records.commit(SLOT.create(note))


def test_a_write_from_a_stale_read_fails_even_if_the_record_was_made_again_alike(records):
    records.commit(SLOT.create(Note("a")))
    stale = records.get(SLOT)
    records.commit(SLOT.delete())
    records.commit(SLOT.create(Note("a")))
    for write in (stale.replace(Note("b")), stale.delete(), stale.unchanged()):
        with pytest.raises(Raced):
            records.commit(write)


def test_a_default_can_be_replaced_only_while_there_is_no_record(records):
    default = records.get_or(SLOT, Note("default"))
    records.commit(default.replace(Note("first")))
    with pytest.raises(Raced):
        records.commit(default.replace(Note("second")))


@pytest.mark.parametrize("backward", [False, True])
def test_the_last_page_of_a_shelf_has_no_cursor(backend, backward):
    records = Records(backend.table)
    records.commit(*(NOTES[name].put(Note(name)) for name in "abcd"), Shelf(Note, "project")["other"].put(Note("")))
    first = records.page(NOTES, None, 2, backward=backward)
    last = records.page(NOTES, first.cursor, 2, backward=backward)
    assert [note.text for note in first.values + last.values] == sorted("abcd", reverse=backward)
    assert last.cursor is None


def test_a_record_lasts_until_it_expires(records, monkeypatch):
    moment = time.time() + 60.5
    records.commit(SLOT.put(Note("a"), expires_at=moment))
    monkeypatch.setattr(time, "time", lambda: moment)
    assert records.value(SLOT) == Note("a")
    monkeypatch.setattr(time, "time", lambda: moment + 1)
    assert records.value(SLOT) is None


def test_the_size_of_a_record_is_limited_in_bytes():
    with pytest.raises(PayloadTooLarge, match="350 KiB"):
        SLOT.put(Note("é" * (limits.RECORD_BYTES // 2)))


def test_a_record_may_gain_and_lack_fields_within_its_format(records):
    records.commit(Put(SLOT.address, f'{RECORD_FORMAT}:{{"text": "a", "added_later": 1}}', 1))
    assert records.value(SLOT) == Note("a")


def test_a_record_of_a_later_format_is_refused(records):
    records.commit(Put(SLOT.address, f"{RECORD_FORMAT + 1}:anything", 1))
    with pytest.raises(NewerFormat, match="Upgrade Toolbay"):
        records.get(SLOT)


@dataclass(frozen=True)
class LaterNote(Note):
    readers: tuple[str, ...] | None = None

    @property
    def least_format(self):
        return 1 if self.readers is None else RECORD_FORMAT + 1


def test_after_a_rollback_only_the_records_that_would_lose_a_restriction_are_refused(records, monkeypatch):
    later = Shelf(LaterNote, "project", "note#")
    with monkeypatch.context() as later_release:
        later_release.setattr("toolbay.storage.records.RECORD_FORMAT", RECORD_FORMAT + 1)
        records.commit(later["open"].put(LaterNote("a")), later["restricted"].put(LaterNote("b", readers=("ana",))))
        assert records.value(later["restricted"]).readers == ("ana",)
    assert records.value(NOTES["open"]) == Note("a")
    with pytest.raises(NewerFormat):
        records.get(NOTES["restricted"])


def test_a_commit_raises_the_revision_of_each_changed_record_once(backend):
    records, revision = Records(backend.table), Counter(Address("project", "revision"))
    notes = Shelf(Note, "project", "note#", revision.address)
    records.commit(notes["a"].create(Note("a")), notes["b"].create(Note("b")))
    assert records.count(revision) == 1
    a, b = records.scan(notes)
    records.commit(a.unchanged(), NOTES["c"].put(Note("c")))
    assert records.count(revision) == 1
    records.commit(a.replace(Note("new")), revision.add(expect=1))
    records.commit(b.delete())
    with pytest.raises(Raced):
        records.commit(a.delete())
    assert records.count(revision) == 3


def test_racing_updates_are_retried_so_that_none_is_lost(backend):
    records, revision = Records(backend.table), Counter(Address("project", "revision"))

    @retry_races
    def tag(name):
        stored = records.get_or(SLOT, Note(""))
        records.commit(stored.replace(Note("", (*stored.value.tags, name))), revision.add())

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(tag, "abcdef"))
    assert (sorted(records.value(SLOT).tags), records.count(revision)) == (list("abcdef"), 6)


def test_a_race_that_is_never_won_ends_as_unavailable(records, monkeypatch):
    monkeypatch.setattr(time, "monotonic", count().__next__)
    with pytest.raises(Unavailable, match="Try again"):
        retry_races(records.commit)(Counter(SLOT.address).add(expect=1))
