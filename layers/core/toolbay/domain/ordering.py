"""Alphabetical order, for lists that people read."""

from unicodedata import combining, normalize


def sort_key(name: str) -> tuple[str, str]:
    """Neither letter case nor an accent moves a name, so that Émile stands beside emil."""
    return "".join(each for each in normalize("NFKD", name.casefold()) if not combining(each)), name
