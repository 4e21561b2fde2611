"""Everything that a command prints. Text is only ever text here: never markup, never a control sequence."""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TextIO

# Control characters, and the marks that reorder a line. A line break and a tab are left to each function.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ROOM_IN_A_PIPE = 10_000
_FORMULA_SIGNS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # and their full-width forms


def safe(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def say(text: str = "", to: TextIO | None = None) -> None:
    print(safe(text), file=to, flush=True)


def note(text: str) -> None:
    """For what is not the answer itself, so that a pipe gets the answer alone."""
    say(text, sys.stderr)


def show_json(value: object) -> None:
    # What `safe` escapes can stand only inside strings, where its escapes are JSON's own.
    say(json.dumps(value, indent=2, ensure_ascii=False))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "") -> None:
    """Only the last column wraps, so that names and ids can be copied whole. In a pipe, a row is one line."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[Text(cell(value)) for value in row] for row in rows]
    if not cells:
        note(empty)
        return
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in cells:
        table.add_row(*row)
    console = Console()
    least = sum(max(len(heading), *(row[at].cell_len for row in cells)) + 2 for at, heading in enumerate(headings[:-1]))
    for column in table.columns[:-1]:
        column.no_wrap = True
    console.width = max(console.width, least + 20) if sys.stdout.isatty() else _ROOM_IN_A_PIPE
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


def show_csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A spreadsheet runs a cell that begins with one of a few signs. An apostrophe before it keeps it text."""

    def as_text(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = cell(value)
        return f"'{text}" if text.startswith(_FORMULA_SIGNS) else text

    # All text is quoted, as some locales split cells at a semicolon.
    writer = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([headings, *([as_text(value) for value in row] for row in rows)])


def show_fields(fields: Mapping[str, object]) -> None:
    show_table(("", ""), [(name, value) for name, value in fields.items() if cell(value)])


def show(answer: Mapping[str, object], *, as_json: bool) -> None:
    if as_json:
        show_json(answer)
    else:
        show_fields(answer)


def cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case list() | tuple():
            return ", ".join(map(cell, value))
        case dict():
            return "; ".join(f"{name}: {cell(part)}" for name, part in value.items() if cell(part))
    return " ".join(safe(str(value)).split())


def change(given: Mapping[str, object], *, is_new: bool = False) -> str:
    """A setting's change, as the API gives it."""
    if "after" not in given:
        return f"{given['setting']}: {'set' if is_new else 'changed'}"
    before, after = (json.dumps(given[side], ensure_ascii=False) for side in ("before", "after"))
    return f"{given['setting']}: {after if is_new else f'{before} -> {after}'}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A line that says what is going on, and is gone afterwards. Only a terminal gets it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda text: status.update(Text(cell(text)))


def moment(text: str | None) -> str:
    """A time of the API, in the reader's own zone."""
    return datetime.fromisoformat(text).astimezone().strftime("%Y-%m-%d %H:%M:%S") if text else ""
