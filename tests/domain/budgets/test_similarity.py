import difflib

from hypothesis import given
from hypothesis import strategies as st

from tests.parts.work import at_most_calls
from toolbay.domain.budgets.similarity import close_matches

NAMES = st.text("abc_", max_size=12)


@given(NAMES, st.sets(NAMES))
def test_ordinary_names_get_difflibs_answer(word, choices):
    assert close_matches(word, choices, 5, 0.4) == difflib.get_close_matches(word, choices, 5, 0.4)


def test_repetitive_names_take_bounded_work_and_the_likeliest_is_still_found():
    word = "aab" * 66
    with at_most_calls(1_500_000):
        assert close_matches(word, [*(f"{'ab' * 99}{n}" for n in range(100)), word + "c"])[0] == word + "c"
