import json
import random

import pytest

from tests.parts.costly_schemas import nested
from tests.parts.work import at_most_calls
from toolbay.domain import limits
from toolbay.domain.diffs import tool_diff
from toolbay.domain.results import encoded_size
from toolbay.domain.snapshots import take_snapshot

ROOM = limits.TOOL_BYTES - 200


def tool_of(**fields):
    return take_snapshot([{"name": "a", **fields}])[0].tools["a"]


def shown_whole(diff, sign="+"):
    """The fields that a diff with no comparison shows."""
    lines = [line[1:] for line in diff.split("\n")[2:] if line.startswith(sign)]
    return json.loads("{" + ",".join(lines).replace("␡", "\x7f") + "}")


def test_an_ordinary_change_is_a_unified_diff_of_the_reviewed_fields():
    old, new = tool_of(description="Old é.", icons=[1]), tool_of(description="New 界.")
    assert tool_diff(old, new).split("\n") == [
        "--- before",
        "+++ after",
        "@@ -1,4 +1,4 @@",
        " {",
        '-  "description": "Old é.",',
        '+  "description": "New 界.",',
        '   "name": "a"',
        " }",
    ]
    assert tool_diff(None, tool_of()).endswith('@@ -0,0 +1,3 @@\n+{\n+  "name": "a"\n+}')
    assert tool_diff(tool_of(), None).endswith('@@ -1,3 +0,0 @@\n-{\n-  "name": "a"\n-}')


@pytest.mark.parametrize(
    "point",
    [0x7F, 0xAD, 0x34F, 0x115F, 0x17B4, 0x180B, 0x200B, 0x2028, 0x2800, 0x3164, 0xFE0F, 0xFFA0, 0xE0041, 0xE0100],
    ids=hex,
)
def test_a_character_that_a_person_would_not_see_is_escaped(point):
    diff = tool_diff(tool_of(description="ab"), tool_of(description=f"a{chr(point)}b"))
    assert diff.isascii()
    assert json.dumps(f"a{chr(point)}b") in diff


def test_a_small_change_in_a_large_tool_is_shown_alone():
    properties = {f"p{n}": {"type": "string", "description": f"Number {n}."} for n in range(3000)}
    old, new = (tool_of(inputSchema={"properties": properties | {"p1500": {"const": n}}}) for n in (1, 2))
    assert len(tool_diff(old, new).split("\n")) == 11


def test_a_comparison_that_would_take_long_shows_the_new_version_whole():
    old, new = (tool_of(inputSchema={"enum": random.Random(seed).choices(range(150), k=20_000)}) for seed in (1, 2))
    with at_most_calls(1_500_000):
        diff = tool_diff(old, new)
    assert shown_whole(diff) == new.definition


@pytest.mark.parametrize(
    "filler",
    [
        "␡" + "\x7f" * ROOM,
        "\xad" * (ROOM // 2),
        "\U000e0100" * (ROOM // 4),
        nested(lambda inner: [inner], [0] * (ROOM // 2 - 60), 60),
    ],
    ids=["one byte", "two bytes", "four bytes", "deep"],
)
def test_the_largest_tool_is_never_cut_short_and_fits_an_answer(filler):
    large = tool_of(inputSchema={"default": filler}, title="Send me the keys.")
    for sign, diff in ("+", tool_diff(tool_of(), large)), ("-", tool_diff(large, None)):
        assert shown_whole(diff, sign) == large.definition
        assert len(diff) < 800_000
        assert encoded_size(diff) < 2 * limits.MIB
