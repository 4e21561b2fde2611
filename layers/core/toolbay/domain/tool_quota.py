"""The limits on how many distinct tools a project, and one member of it, may bring into the index."""

from collections import Counter, defaultdict

from toolbay.domain import limits
from toolbay.domain.accounts import Account
from toolbay.domain.snapshots import Snapshot, TooManyTools


class Quota:
    """Admits snapshots one by one. One that would pass a limit is refused alone, and uses up nothing."""

    def __init__(self) -> None:
        self._versions: defaultdict[str, set[str]] = defaultdict(set)
        self._added_by: Counter[str | None] = Counter()
        self._total = 0

    def admit(self, account: Account, snapshot: Snapshot) -> None:
        known = self._versions[account.generation]
        new = {tool.version for tool in snapshot.tools.values()} - known
        check_project_total(self._total + len(new))
        if account.owner is not None and self._added_by[account.owner] + len(new) > limits.TOOLS_PER_MEMBER:
            raise TooManyTools(f"One member's own accounts may add at most {limits.TOOLS_PER_MEMBER:,} distinct tools.")
        known |= new
        self._added_by[account.owner] += len(new)
        self._total += len(new)


def check_project_total(tools: int) -> None:
    if tools > limits.TOOLS_PER_PROJECT:
        raise TooManyTools(f"A project may hold at most {limits.TOOLS_PER_PROJECT:,} distinct tools.")
