"""Patterns of copy-paste names. One matches a whole name, with letter case, and its only special character is `*`."""

from collections.abc import Iterable

EVERY_TOOL = ("*",)


class Patterns:
    """They match a name when any one of them does. Matching never backtracks, so no pattern can make it slow."""

    __slots__ = ("_exact", "_key_heads", "_keys", "_split")

    def __init__(self, patterns: Iterable[str]) -> None:
        split = [pattern.split("*") for pattern in patterns]
        self._exact = {parts[0] for parts in split if len(parts) == 1}
        self._split = [(parts[0], parts[1:-1], parts[-1]) for parts in split if len(parts) > 1]
        self._keys = {parts[0].partition("/")[0] for parts in split if "/" in parts[0]}
        self._key_heads = tuple(head for head, _, _ in self._split if "/" not in head)

    def match(self, name: str) -> bool:
        if name in self._exact:
            return True
        for head, middle, tail in self._split:
            if name.startswith(head) and name.endswith(tail) and _has_in_order(name, middle, len(head), len(tail)):
                return True
        return False

    def may_match_tools_of(self, key: str) -> bool:
        """False if no tool of that connector could match, whatever its name."""
        return key in self._keys or key.startswith(self._key_heads)

    def covers_connector(self, key: str) -> bool:
        """Whether one begins with this connector's key, as `crm/find` does, or takes all its tools, as `c*` does."""
        open_ended = ((head, middle) for head, middle, tail in self._split if not tail and key.startswith(head))
        return key in self._keys or any(_has_in_order(f"{key}/", middle, len(head), 0) for head, middle in open_ended)


def _has_in_order(name: str, parts: list[str], head_length: int, tail_length: int) -> bool:
    """Whether the parts lie one after another between a name's head and its tail."""
    start, end = head_length, len(name) - tail_length
    for part in parts:
        if (start := name.find(part, start, end)) < 0:
            return False
        start += len(part)
    return start <= end
