"""Schemas and arguments that would keep an unguarded validator busy for minutes or years."""

import random
from functools import reduce

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
WORDS = "^([A-Za-z0-9]+ ?)*$"
SENTENCE = "Please send the quarterly report to everyone in the finance team today!"


def doubling(last, keyword="$ref", composer="allOf", levels=40):
    """Each definition refers twice to the next."""
    definitions = {f"d{n}": {composer: [{keyword: f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return {"$defs": definitions | {f"d{levels}": last}, keyword: "#/$defs/d0"}


def nested(wrap, innermost, levels):
    return reduce(lambda inner, _: wrap(inner), range(levels), innermost)


def of_a(schema):
    return {"properties": {"a": schema}}


def _letters(count):
    return "".join(random.Random(0).choices("ab", k=count))


def _keys(count):
    return {f"k{n}": n for n in range(count)}


def _unevaluated(keyword):
    return nested(lambda inner: {"allOf": [inner], keyword: False}, {}, 25)


_RECURSIVE = {"$schema": DRAFT_2019, "$recursiveAnchor": True} | of_a({"allOf": [{"$recursiveRef": "#"}] * 2})
_WALK = {"unevaluatedProperties": False, "$defs": {"d40": {}}, "$ref": "#/$defs/d0"}
_WALK["$defs"] |= {f"d{n}": dict.fromkeys(["$ref", "$dynamicRef"], f"#/$defs/d{n + 1}") for n in range(40)}
_LONG_ID = {"$id": "https://example.com/" + "a/" * 50_000, "$defs": {f"d{n}": {"$id": f"d{n}"} for n in range(4000)}}

# Each runs out of steps, or is turned down before it starts.
ENDLESS = {
    "$ref chain": (doubling({}), {}),
    "$dynamicRef chain": (doubling({}, "$dynamicRef"), {}),
    "$recursiveRef chain": (_RECURSIVE, nested(lambda inner: {"a": inner}, {}, 30)),
    "chain under its own $schema": (
        doubling({}) | {"$ref": "#/x", "x": {"$schema": DRAFT_7, "$ref": "#/$defs/d0"}},
        {},
    ),
    "failing anyOf chain": (doubling({"type": "null"}, composer="anyOf"), {}),
    "nested unevaluatedProperties": (_unevaluated("unevaluatedProperties"), {}),
    "nested unevaluatedItems": (of_a(_unevaluated("unevaluatedItems")), {"a": []}),
    "chain that only unevaluatedProperties walks": (_WALK, {}),
    "unevaluatedItems over 100,000 items": (of_a({"unevaluatedItems": True}), {"a": [0] * 100_000}),
    "long enum, many times": (doubling(of_a({"enum": list(range(30_000))})), {"a": 29_999}),
    "large const, many times": (doubling(of_a({"const": [[0]] * 30_000})), {"a": [[0] for _ in range(30_000)]}),
    "long required, many times": (doubling({"required": list(_keys(2000))}), _keys(2000)),
    "propertyNames, many times": (doubling({"propertyNames": {"pattern": "^k"}}), _keys(100)),
    "uniqueItems, many times": (doubling(of_a({"uniqueItems": True})), {"a": list(range(1000))}),
    "large instance quoted many times": (doubling({"not": False}), {"a": [0.1] * 3000}),
    "large pattern, long text": (of_a({"pattern": "([ab]?){30000}[cd]"}), {"a": _letters(100_000)}),
    "large verbose pattern": (of_a({"pattern": "(?x)([ab]?#)\n){30000}[cd]"}), {"a": _letters(100_000)}),
    "many large patterns": (of_a({"allOf": [{"pattern": rf"\w{{150}}|{n}|a"} for n in range(2000)]}), {"a": "a"}),
    "pattern that is slow to compile": (of_a({"pattern": "(?i)" + "[\x01-\U0010ffff]" * 1900}), {"a": "a"}),
    "backtracking patternProperties": ({"patternProperties": {WORDS: {}}}, {SENTENCE: 1}),
    "long $id around many others": (_LONG_ID | {"$ref": "d1"}, {}),
}

_HUGE = 7**5000
_ANCHORED = doubling({}) | {"$ref": "#/$defs/d0", "allOf": [{}] * 2000}
_ANCHORED["$defs"] |= {"d40": {"$ref": "#end"}, "end": {"$anchor": "end"}}

# These take too long for a test, as they have the largest budget or are ended by the clock.
SLOWEST = {
    "80,000 subschemas": ({"allOf": [{}] * 80_000}, {}),
    "chain, with 1 MB of arguments": (doubling({}), {"a": "a" * 1_000_000}),
    "failing anyOf chain, with 1 MB": (doubling(of_a({"const": 0}), composer="anyOf"), {"a": 1, "b": "a" * 1_000_000}),
    "errors kept for a failing anyOf": (
        of_a({"anyOf": [{"items": False}, *[{"items": {"type": "null"}}] * 2000]}),
        {"a": [0] * 100, "b": "a" * 1_000_000},
    ),
    "chain to an $anchor": (_ANCHORED, {}),
    "multipleOf on huge numbers, many times": (doubling(of_a({"multipleOf": 7**2500})), {"a": _HUGE}),
    "largest match that is tried": (of_a({"pattern": "([ab]?){3000}[cd]"}), {"a": _letters(490)}),
}
