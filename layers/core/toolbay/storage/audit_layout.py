"""Where the activity log lies, and what is counted from it. Apart from `layout`, so that search need not load them."""

from dataclasses import dataclass

from toolbay.domain.activity import Activity
from toolbay.domain.keys import user_tag
from toolbay.domain.usage import CountedDay, Dimension, Totals
from toolbay.storage.records import Shelf


@dataclass(frozen=True, slots=True)
class AuditLayout:
    """All of these expire."""

    project_id: str

    def activity(self, user: str | None = None) -> Shelf[Activity]:
        return Shelf(Activity, f"{self.project_id}#activity#{'all' if user is None else user_tag(user)}")

    @property
    def changes(self) -> Shelf[Activity]:
        """The entries that are no calls. The first release wrote none here, so the count copies them too."""
        return Shelf(Activity, f"{self.project_id}#activity#changes")

    @property
    def counted_days(self) -> Shelf[CountedDay]:
        """By UTC date."""
        return Shelf(CountedDay, f"{self.project_id}#usage#day")

    def usage(self, by: Dimension, day: str | None = None) -> Shelf[dict[str, Totals]]:
        """A day's totals by name, in numbered parts."""
        return Shelf(dict[str, Totals], f"{self.project_id}#usage#{by}", f"{day}#" if day else "")

    @property
    def key_uses(self) -> Shelf[float]:
        """The time of each key's last counted entry, by the key's id."""
        return Shelf(float, f"{self.project_id}#key-uses")
