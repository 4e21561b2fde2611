"""Where the records of calls lie. Apart from `layout`, so that search need not load them."""

from dataclasses import dataclass

from toolbay.domain.ids import short_hash
from toolbay.domain.keys import user_tag
from toolbay.domain.rate_limits import RecentCalls
from toolbay.domain.results import KeptResult, ResourceLink
from toolbay.domain.stored_calls import Sealed, StoredCall
from toolbay.storage.ports import Address
from toolbay.storage.records import Counter, Shelf, Slot


@dataclass(frozen=True, slots=True)
class CallLayout:
    project_id: str

    def recent_calls(self, user: str) -> Slot[RecentCalls]:
        """Kept only under a rate limit. These expire."""
        return Slot(RecentCalls, Address(f"{self.project_id}#recent-calls", user_tag(user)))

    @property
    def results(self) -> Shelf[KeptResult]:
        return Shelf(KeptResult, f"{self.project_id}#results")

    @property
    def calls(self) -> Shelf[StoredCall]:
        """These expire."""
        return Shelf(StoredCall, f"{self.project_id}#calls")

    def unfinished_calls(self, user: str | None = None) -> Shelf[StoredCall]:
        """A copy of each until it ends, so that a list is one query."""
        return Shelf(StoredCall, f"{self.project_id}#unfinished-calls", "" if user is None else f"{user_tag(user)}_")

    def tried_calls(self, user: str) -> Shelf[Sealed]:
        """What a person ran from a tool's page, and its answer. These expire."""
        return Shelf(Sealed, f"{self.project_id}#tried-calls", f"{user_tag(user)}#")

    def abandoned_calls(self, account_id: str) -> Shelf[float]:
        """By user: when they last stopped waiting for a call that its server may still be working on. These expire."""
        return Shelf(float, f"{self.project_id}#abandoned-calls", f"{account_id}#")

    def calls_made(self, user: str) -> Counter:
        """Makes one user's new calls take turns, so that none is stored twice, or past the limit."""
        return Counter(Address(f"{self.project_id}#calls-made", user_tag(user)))

    @property
    def spent_states(self) -> Shelf[float]:
        """When each `requestState` of an MCP client came back. These expire."""
        return Shelf(float, f"{self.project_id}#spent-states")

    def resource_links(self, user: str, uri: str) -> Shelf[ResourceLink]:
        """By connection key. These expire."""
        return Shelf(ResourceLink, f"{self.project_id}#resource-links", f"{user_tag(user)}#{short_hash(uri, 32)}#")
