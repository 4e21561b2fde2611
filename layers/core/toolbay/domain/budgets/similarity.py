"""difflib's comparisons within a budget of steps. Unlimited, they take cubic time on repetitive input."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import Match, SequenceMatcher

from toolbay.domain.budgets.step_budget import OverBudget, StepBudget

_NAME_STEPS = 200_000
_COMPARISONS_PER_STEP = 4


class MeteredMatcher(SequenceMatcher[str]):
    """Raises `OverBudget` before a search for a match that the budget cannot pay for."""

    a: Sequence[str]
    b2j: dict[str, list[int]]

    def __init__(self, budget: StepBudget, a: Sequence[str], b: Sequence[str]) -> None:
        super().__init__(None, a, b)
        self._budget = budget

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        comparisons = sum(2 + len(self.b2j.get(each, ())) for each in self.a[alo:ahi])
        self._budget.spend(3 + comparisons // _COMPARISONS_PER_STEP)
        return super().find_longest_match(alo, ahi, blo, bhi)


def close_matches(word: str, choices: Iterable[str], most: int = 3, cutoff: float = 0.6) -> list[str]:
    """As `difflib.get_close_matches`. The likeliest are compared first, so little is lost if the budget runs out."""
    matcher = MeteredMatcher(StepBudget(_NAME_STEPS), "", word)
    likely, close = [], []
    for choice in choices:
        matcher.set_seq1(choice)
        if matcher.real_quick_ratio() >= cutoff and (at_best := matcher.quick_ratio()) >= cutoff:
            likely.append((at_best, choice))
    with suppress(OverBudget):
        for _, choice in sorted(likely, reverse=True):
            matcher.set_seq1(choice)
            if (ratio := matcher.ratio()) >= cutoff:
                close.append((ratio, choice))
    return [choice for _, choice in sorted(close, reverse=True)[:most]]
