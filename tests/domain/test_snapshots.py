import json

from hypothesis import given
from hypothesis import strategies as st

from tests.parts.upstream import tool
from toolbay.domain.changes import compare
from toolbay.domain.diffs import change_diff
from toolbay.domain.snapshots import take_snapshot
from toolbay.storage.archive import snapshot_blob

ANY_TEXT = st.text(st.characters(), max_size=8)  # halves of surrogate pairs too
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ANY_TEXT, inner, max_size=3),
    max_leaves=6,
)
FIELDS = dict.fromkeys(["description", "title", "inputSchema", "annotations", "outputSchema"], JSON)
ENTRIES = JSON | st.fixed_dictionaries({"name": ANY_TEXT}, optional=FIELDS)
TOOLS = st.lists(st.builds(tool, st.sampled_from("abcdef"), st.sampled_from("xy")), unique_by=lambda each: each["name"])


@given(st.lists(ENTRIES, max_size=6))
def test_each_entry_of_any_list_is_kept_or_warned_of_and_what_is_kept_can_be_stored(entries):
    snapshot, warnings = take_snapshot(entries)
    assert len(snapshot.tools) + len(warnings) == len(entries)
    assert take_snapshot(json.loads(snapshot_blob(snapshot).data)["tools"]) == (snapshot, [])


@given(TOOLS, st.randoms())
def test_the_order_of_tools_and_of_their_fields_is_no_change(tools, chance):
    shuffled = [dict(chance.sample(list(each.items()), len(each))) for each in chance.sample(tools, len(tools))]
    assert take_snapshot(shuffled)[0].digest == take_snapshot(tools)[0].digest


@given(TOOLS, TOOLS)
def test_the_changes_between_two_snapshots_turn_the_one_into_the_other(before, after):
    (old, _), (new, _) = take_snapshot(before), take_snapshot(after)
    tools = dict(old.tools)
    for change in compare(old, new):
        assert change_diff(change)
        assert (tools.pop(change.tool.name, None) is None) == (change.kind == "added")
        tools |= {} if change.kind == "removed" else {change.tool.name: change.tool}
    assert tools == new.tools
