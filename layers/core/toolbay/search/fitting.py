"""Which services fit a query, when all that is known of each is a name, a category and a line of description.

BM25 would not do: among a few short lines every word is rare, so nearly any query would have a hit. A wrong suggestion
is worse than none, so a service must cover most of what the query is about, and a loose match counts for little.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from math import fsum
from typing import NamedTuple, Self

from toolbay.search.analysis import words
from toolbay.search.english import ACTIONS, SYNONYMS

# What a word of the query counts for, by how the service has it. A plain word of its description counts 1.
_AS_PROPER_NOUN = 2.5
_AS_CATEGORY = 2  # only if the word stands alone in the query: a word cloud is not about the cloud
_IN_NAME = 1.25
_IN_COMPOUND = 0.6  # without the rest of it: medical records are no DNS records
_AS_SYNONYM = 0.6

_ACTIONS = frozenset(word.sense for word in words(f"{ACTIONS} manage use work"))
_PROPER_NOUN = re.compile(r"(?<=[a-z,] )[A-Z][a-z]\w*(?: [A-Z]\w+)*")  # `Jira`, in `Search and update Jira issues`
_LEADING_VERB = re.compile(r"^\s*\w+(?= (?:an?|the|my|our|this|some) )")  # `file`, in `file a ticket`
_PUNCTUATION = re.compile(r"[,.;:!?()]")
_PLURAL = re.compile(r"(?<=\w[^s])s$|(?<=ss|sh|ch|.x)es$")


def _singular(word: str) -> str:
    """A stemmer goes too far here: it takes `productivity` for `product`, and `documentation` for `document`."""
    return _PLURAL.sub("", re.sub("ies$", "y", word))


_SYNONYMS = {_singular(word): list(map(_singular, group)) for group in SYNONYMS for word in group}


class Service(NamedTuple):
    names: frozenset[frozenset[int]]  # each as the forms of its words
    category: frozenset[str]
    topics: Mapping[str, float]  # what each word counts for
    compounds: Sequence[frozenset[str]]  # such as `DNS records`

    @classmethod
    def of(cls, names: Iterable[str], category: str = "", description: str = "") -> Self:
        spellings = [spelling for name in names for spelling in (name, re.sub(r"\W", "", name))]
        proper = _phrases(",".join(_PROPER_NOUN.findall(description)))
        common = _phrases(_PROPER_NOUN.sub(",", description))
        categories = _every(_phrases(category))
        compounds = [phrase for phrase in proper + common if len(phrase) > 1]
        topics = (
            dict.fromkeys(_every(compounds), _IN_COMPOUND)
            | dict.fromkeys(_alone(common) | categories, 1)
            | dict.fromkeys(_every(_phrases(" ".join(spellings))), _IN_NAME)
            | dict.fromkeys(_alone(proper), _AS_PROPER_NOUN)
        )
        synonyms = {
            synonym: _AS_SYNONYM * min(1, topics[word])
            for word in sorted(topics, key=topics.__getitem__)  # of two with one synonym, the better is kept
            for synonym in _SYNONYMS.get(word, ())
        }
        return cls(frozenset(filter(None, map(_forms, spellings))), categories, synonyms | topics, compounds)

    def fit(self, topics: frozenset[str], alone: frozenset[str]) -> float:
        """The sum of what a query's topics count for. `alone` are those that are no part of a compound there."""
        counts = {word: self.topics[word] for word in topics.intersection(self.topics)}
        for compound in self.compounds:
            if len(together := compound & topics) > 1:
                counts |= {word: max(counts[word], 1) for word in together}
        return fsum((counts | dict.fromkeys(self.category & alone, _AS_CATEGORY)).values())


def fitting(query: str, candidates: Sequence[Service], connected: Sequence[Service]) -> list[int]:
    """Places among the candidates, best first: those that the query names, else those that cover most of it."""
    forms, phrases = _forms(query), _phrases(_LEADING_VERB.sub("", query.lower()))
    topics, alone = _every(phrases), _alone(phrases)
    opening = _every(_phrases(" ".join(query.split()[:1]))) & topics

    def is_named(service: Service) -> bool:
        return any(name <= forms for name in service.names)

    def covers_most(service: Service, fit: float) -> bool:
        perhaps_verbs = [word for word in opening if word not in service.topics]  # `book`, in `book holidays`
        return fit > (len(topics) - len(perhaps_verbs) / 2) / 2

    fits = [service.fit(topics, alone) for service in candidates]
    chosen = [place for place, each in enumerate(candidates) if is_named(each)]
    if not chosen and not any(map(is_named, connected)):
        near_best = max(fits, default=0) * 2 / 3
        chosen = [place for place, fit in enumerate(fits) if fit >= near_best and covers_most(candidates[place], fit)]
    return sorted(chosen, key=lambda place: -fits[place])


def _forms(text: str) -> frozenset[int]:
    return frozenset(word.form for word in words(text.lower()))


def _phrases(text: str) -> list[frozenset[str]]:
    """The runs of words that name things. Every service lists and creates: it is the things that tell them apart."""
    return [
        frozenset(_singular(word.text) for word in run)
        for part in _PUNCTUATION.split(text.lower())
        for is_gap, run in groupby(words(part), lambda word: word.is_stop or word.sense in _ACTIONS)
        if not is_gap
    ]


def _every(phrases: Iterable[frozenset[str]]) -> frozenset[str]:
    return frozenset(word for phrase in phrases for word in phrase)


def _alone(phrases: Iterable[frozenset[str]]) -> frozenset[str]:
    return _every(phrase for phrase in phrases if len(phrase) == 1)
