"""Runs an untrusted regular expression on pydantic's engine, and says beforehand how many steps that can take.

The engine never backtracks, but a match can still take the pattern's size times the text's length, and `(.{99}){99}`
is large. It holds the GIL and cannot be interrupted, so whatever could take long is refused before it starts.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from pydantic_core import SchemaValidator, core_schema

from toolbay.domain.budgets.step_budget import OverBudget
from toolbay.domain.budgets.weighted_cache import WeightedCache

_MOST_CHARACTERS = 10_000
_MOST_STEPS_AT_ONCE = 300_000
_MOST_STATES = 300_000  # the engine refuses a pattern at about this size
_STATES_PER_STEP = 15
_UNICODE_CLASS_STEPS = 350
_WIDE_RANGE_STEPS = 5_000
_CACHED_STEPS = 600_000  # a compiled pattern's memory follows the steps of compiling it
_LEAST_CACHE_WEIGHT = 5_000  # as even a small one keeps what it learns from the texts that it reads

_TOKEN = re.compile(
    r"""
      (?P<unclear> \(\?[a-zA-Z-]*x )  # verbose mode, in which brackets may be part of a comment
    | (?P<open> \( (?:\?:)? )
    | (?P<close> \) )
    | (?P<count> \{ [\d\s,]+ \} )
    | (?P<repeat> [*+?] )
    | (?P<atom> \\[pPxuU]\{[^}]*\} | \\[pP]\w | \\. | \[ \^?+ \]?+ (?:\\.|[^\[\]\\])*+ \] | [^\[] )
    | (?P<nested_class> \[ )
    """,
    re.VERBOSE | re.DOTALL,
)
_UNICODE_CLASS = re.compile(r"\\[wWpP]")
_WIDE_RANGE = re.compile(r"-(?:[^\x00-\xff]|\\[uUN]|\\x\{)")
_IGNORES_CASE = re.compile(r"\(\?[a-zA-Z]*i")

_compiled = WeightedCache[SchemaValidator](_CACHED_STEPS)


@dataclass(frozen=True, slots=True)
class Regex:
    pattern: str
    compile_steps: int
    states: int  # the most that can be active at one place in a text

    def match_steps(self, text: str) -> int:
        return _at_once(1 + self.states * len(text.encode()) // _STATES_PER_STEP)

    def is_found_in(self, text: str) -> bool:
        if (compiled := _compiled.get(self.pattern)) is None:
            compiled = SchemaValidator(core_schema.str_schema(pattern=self.pattern))
            _compiled.put(self.pattern, compiled, _LEAST_CACHE_WEIGHT + self.compile_steps)
        return compiled.isinstance_python(text)


@lru_cache(maxsize=256)
def measure(pattern: str) -> Regex:
    """Raise `OverBudget` for a pattern that could take long to compile."""
    if len(pattern) > _MOST_CHARACTERS:
        raise OverBudget
    tokens = list(_TOKEN.finditer(pattern))
    # Compilers go through a range of characters one at a time. To ignore case, they do so for every class.
    ranges = len(_WIDE_RANGE.findall(pattern))
    if _IGNORES_CASE.search(pattern):
        ranges += pattern.count("[") + len(_UNICODE_CLASS.findall(pattern))
    steps = 100 + 5 * len(pattern) + _WIDE_RANGE_STEPS * ranges + _expanded_size(tokens, _atom_steps) // 2
    return Regex(pattern, _at_once(steps), _active_states(tokens))


def _active_states(tokens: list[re.Match[str]]) -> int:
    """In one like `^.{1,5000}$`, anchored and with no choice but how often one atom repeats, the count is free."""
    choices = [place for place, token in enumerate(tokens) if token.lastgroup != "atom" or token[0] == "|"]
    if len(choices) == 1 and tokens[0][0] == "^" and tokens[choices[0]].lastgroup in ("count", "repeat"):
        return len(tokens) - choices[0]
    return _expanded_size(tokens, lambda _: 1)


def _expanded_size(tokens: list[re.Match[str]], size_of: Callable[[str], int]) -> int:
    """The sum of the atoms' sizes, with each counted repetition written out."""
    groups, last = [0], 0
    for token in tokens:
        match token.lastgroup:
            case "open":
                groups.append(last := 1)
            case "close" if len(groups) > 1:
                last = groups.pop()
                groups[-1] += last
            case "count":
                times = max((int(number[:9]) for number in re.findall(r"[1-9]\d*", token[0])), default=1)
                groups[-1] += last * (times - 1)
                last = min(last * times, _MOST_STATES)
            case "repeat":
                last += 1
                groups[-1] += 1
            case "atom":
                last = size_of(token[0])
                groups[-1] += last
            case "unclear" | "nested_class":
                return _MOST_STATES
    return min(sum(groups), _MOST_STATES)


def _atom_steps(atom: str) -> int:
    """Twice the steps of compiling it. A class of Unicode characters becomes many states."""
    if _UNICODE_CLASS.search(atom):
        return 2 * _UNICODE_CLASS_STEPS
    return 1 if atom.isascii() and atom != "." and "\\" not in atom and "^" not in atom else 12 + len(atom)


def _at_once(steps: int) -> int:
    if steps > _MOST_STEPS_AT_ONCE:
        raise OverBudget
    return steps
