"""Times as answers and logs spell them."""

from datetime import UTC, datetime

DAY = 24 * 3600  # seconds


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def iso_or_none(moment: float | None) -> str | None:
    return None if moment is None else iso(moment)


def day_of(moment: float) -> str:
    """The UTC date, which sorts as text."""
    return datetime.fromtimestamp(moment, UTC).date().isoformat()
