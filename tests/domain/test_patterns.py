import re

from hypothesis import given, settings
from hypothesis import strategies as st

from toolbay.domain.patterns import Patterns

patterns = st.text("ab/*?A", max_size=6)
keys, tool_names = st.text("ab", min_size=1, max_size=2), st.text("ab/*?A", min_size=1, max_size=3)


def matches(pattern, name):
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name))


@settings(max_examples=600)
@given(st.lists(patterns, max_size=3), keys, tool_names)
def test_patterns_match_as_a_regular_expression_would_and_no_shortcut_loses_a_match(some, key, name):
    expected = any(matches(pattern, f"{key}/{name}") for pattern in some)
    assert Patterns(some).match(f"{key}/{name}") == expected
    assert Patterns(some).may_match_tools_of(key) or not expected


def test_a_head_and_a_tail_may_not_overlap():
    assert [Patterns(["a/a*a"]).match(name) for name in ("a/a", "a/aa")] == [False, True]


def test_a_pattern_names_a_connector_by_its_key_or_by_taking_all_its_tools():
    naming = ["crm/find", "crm/get_*", "*", "c*", "*m/*", "*/*"]
    others = ["crm", "crm2/*", "*/find", "*find*", "CRM/*", "c*x"]
    assert [each for each in naming + others if Patterns([each]).covers_connector("crm")] == naming


def test_many_stars_do_not_make_a_match_take_for_ever():
    assert not Patterns(["*a" * 290 + "*b*"]).match("a" * 570)
