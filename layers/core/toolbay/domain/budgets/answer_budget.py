"""How much memory the answers to one call, or one listing, may take."""

from contextvars import ContextVar

from toolbay.domain.limits import KIB, MIB

ANSWER_MEMORY_BYTES = 440 * MIB
LISTING_MEMORY_BYTES = 260 * MIB  # less, as a snapshot is a copy of the list
EVERY_ACCOUNT_MEMORY_BYTES = 150 * MIB  # less, as `side_by_side` gives each answer's content twice

_PIECE_BYTES = 64 * KIB


class AnswerBudget:
    """Only the thread that reads from servers changes it, so it has no lock."""

    def __init__(self, size: int | None = None) -> None:
        self.left = size or ANSWER_MEMORY_BYTES

    def take(self, size: int) -> bool:
        """Takes nothing, and says so, if less is left."""
        if fits := size <= self.left:
            self.left -= size
        return fits

    def give_back(self, size: int) -> None:
        self.left += size


# Set where several answers are held at once: the pages of a list, or the accounts of one call.
shared_budget = ContextVar[AnswerBudget | None]("shared_budget", default=None)


def memory_to_parse(data: bytes) -> int:
    """Estimate the bytes that parsing this JSON and writing it out again will take, without parsing it.

    Its length says little: a long string takes three times its bytes, and `{"a":1},` thirty times. The figures are
    CPython's sizes of objects, and `benchmarks/answers.py` holds them against a real process.
    """
    size = len(data) * (2 + _bytes_per_character(data))
    plain = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")  # so that each quote begins or ends a string
    in_string = 0
    for start in range(0, len(plain), _PIECE_BYTES):
        parts = plain[start : start + _PIECE_BYTES].split(b'"')
        strings, syntax = parts[1 - in_string :: 2], b"".join(parts[in_string::2])
        in_string = (in_string + len(parts) - 1) % 2
        objects, arrays, fields, commas = map(syntax.count, (b"{", b"[", b":", b","))
        numbers = max(0, commas + fields - len(strings))
        exponents = syntax.count(b"e") + syntax.count(b"E")  # 1e15 is written out in full
        size += 160 * objects + 80 * arrays + 24 * fields + 12 * commas + 32 * (numbers + exponents)
        size += 64 * len(set(strings))  # the parser makes one object of a short string that repeats
    return size


def _bytes_per_character(data: bytes) -> int:
    """Python stores a whole string at the width of its widest character."""
    if data.isascii() and b"\\u" not in data:
        return 1
    astral = b"\xf0", b"\xf1", b"\xf2", b"\xf3", b"\xf4", b"\\ud", b"\\uD"
    return 4 if any(start in data for start in astral) else 2
