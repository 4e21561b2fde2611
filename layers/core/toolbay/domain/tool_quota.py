"""The limits on how many distinct tools a project, and one member of it, may bring into the index."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from toolbay.domain import limits
from toolbay.domain.snapshots import TooManyTools


class Quota:
    """Admits snapshots one by one. One that would pass a limit is refused alone, and uses up nothing."""

    def __init__(self) -> None:
        self._versions: defaultdict[str, set[str]] = defaultdict(set)
        self._added_by: Counter[str | None] = Counter()
        self._total = 0

    def admit(self, generation: str, owner: str | None, versions: Iterable[str]) -> None:
        known = self._versions[generation]
        new = set(versions) - known
        check_project_total(self._total + len(new))
        if owner is not None and self._added_by[owner] + len(new) > limits.TOOLS_PER_MEMBER:
            raise TooManyTools(f"One member's own accounts may add at most {limits.TOOLS_PER_MEMBER:,} distinct tools.")
        known |= new
        self._added_by[owner] += len(new)
        self._total += len(new)


def check_project_total(tools: int) -> None:
    if tools > limits.TOOLS_PER_PROJECT:
        raise TooManyTools(f"A project may hold at most {limits.TOOLS_PER_PROJECT:,} distinct tools.")
