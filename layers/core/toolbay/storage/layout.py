"""Where every record lies in the table. Each partition of a project begins with that project's id."""

from dataclasses import dataclass

from toolbay.domain.accounts import Account, DueAccount, Sync
from toolbay.domain.changes import Transition
from toolbay.domain.connectors import Connector, RetiredGeneration
from toolbay.domain.groups import Membership
from toolbay.domain.keys import Key, user_tag
from toolbay.domain.projects import Project, User
from toolbay.domain.publication import BuildRequest, Collection, Embedding, Publication
from toolbay.domain.upstream_grants import Revocation, SignIn
from toolbay.storage.ports import Address
from toolbay.storage.records import Counter, Shelf, Slot

PROJECT_IDS = Shelf(str, "projects")


@dataclass(frozen=True, slots=True)
class Layout:
    project_id: str

    # Counters. Each rises in the same transaction as the change that it counts. A record below names its revision,
    # and `Records.commit` raises that.

    @property
    def revision(self) -> Counter:
        """Changes to what every caller in the project sees."""
        return Counter(Address(self.project_id, "revision"))

    def user_revision(self, tag: str) -> Counter:
        """Changes to one user's own accounts and defaults."""
        return Counter(Address(f"{self.project_id}#revisions", tag))

    def revision_of(self, owner: str | None) -> Counter:
        return self.revision if owner is None else self.user_revision(user_tag(owner))

    @property
    def connector_count(self) -> Counter:
        return Counter(Address(self.project_id, "connector-count"))

    @property
    def listed_tools(self) -> Counter:
        """The sizes of all connectors' latest snapshots. The project has at least this many distinct tools."""
        return Counter(Address(self.project_id, "listed-tools"))

    @property
    def restricted_records(self) -> Counter:
        """The connectors that have groups or a limit, and the users that have groups."""
        return Counter(Address(self.project_id, "restricted-records"))

    # What views are made from.

    @property
    def project(self) -> Slot[Project]:
        return Slot(Project, Address(self.project_id, "project"), self.revision.address)

    @property
    def publication(self) -> Slot[Publication]:
        return Slot(Publication, Address(self.project_id, "publication"), self.revision.address)

    @property
    def publication_progress(self) -> Slot[Publication]:
        """The same record, for a write that leaves its index as it is. No reader's cache depends on the rest."""
        return Slot(Publication, self.publication.address)

    @property
    def embedding(self) -> Slot[Embedding]:
        return Slot(Embedding, Address(self.project_id, "embedding"), self.revision.address)

    @property
    def connectors(self) -> Shelf[Connector]:
        return Shelf(Connector, self.project_id, "connector#", self.revision.address)

    def packed_records(self, revision: int | None = None) -> Shelf[str]:
        """The parts of a compressed copy of a large project's shared records, as they were at that revision."""
        return Shelf(str, f"{self.project_id}#packed", "" if revision is None else f"{revision}#")

    @property
    def all_accounts(self) -> Shelf[Account]:
        """Only for reading, as it cannot tell whose revision a change would raise."""
        return Shelf(Account, f"{self.project_id}#accounts")

    def accounts(self, owner: str | None, generation: str | None = None) -> Shelf[Account]:
        prefix = f"{'shared' if owner is None else user_tag(owner)}#{f'{generation}#' if generation else ''}"
        return Shelf(Account, self.all_accounts.partition, prefix, self.revision_of(owner).address)

    def account_of(self, sync: Sync) -> Slot[Account]:
        return self.accounts(sync.owner, sync.generation)[sync.account_id]

    def defaults(self, user: str) -> Shelf[str]:
        """The id of the account that a user chose, by generation."""
        return Shelf(str, f"{self.project_id}#defaults", f"{user_tag(user)}#", self.revision_of(user).address)

    # People.

    @property
    def users(self) -> Shelf[User]:
        return Shelf(User, f"{self.project_id}#users")

    def user(self, name: str) -> Slot[User]:
        return self.users[user_tag(name)]

    @property
    def memberships(self) -> Shelf[Membership]:
        """Under the same names as `users`. One is read with its user's key, so no cache depends on it."""
        return Shelf(Membership, f"{self.project_id}#memberships")

    def keys(self, user: str | None = None) -> Shelf[Key]:
        return Shelf(Key, f"{self.project_id}#keys", "" if user is None else user_tag(user))

    # The pipeline.

    def syncs(self, generation: str | None = None) -> Shelf[Sync]:
        """One for each account, by its id. This is also how a connector's accounts are found."""
        return Shelf(Sync, f"{self.project_id}#syncs", f"{generation}#" if generation else "")

    @property
    def due(self) -> Shelf[DueAccount]:
        """The syncs again, in order of when each needs work, so that a sweep reads only those that do."""
        return Shelf(DueAccount, f"{self.project_id}#due")

    @property
    def reconciled_at(self) -> Slot[float]:
        """When a sweep last read every sync. A project of the first release has none, and nothing in `due`."""
        return Slot(float, Address(self.project_id, "reconciled-at"))

    @property
    def retired(self) -> Shelf[RetiredGeneration]:
        """By generation."""
        return Shelf(RetiredGeneration, f"{self.project_id}#retired")

    def running_refreshes(self, host: str) -> Shelf[str]:
        """For each job that refreshes from this host, the hash of its server's URL. These expire."""
        return Shelf(str, f"{self.project_id}#running-refreshes", f"{host}#")

    def waiting_refreshes(self, url_or_host: str) -> Shelf[DueAccount]:
        """These expire."""
        return Shelf(DueAccount, f"{self.project_id}#waiting-refreshes", f"{url_or_host}#")

    def transitions(self, history_id: str | None = None) -> Shelf[Transition]:
        return Shelf(Transition, f"{self.project_id}#transitions", f"{history_id}#" if history_id else "")

    @property
    def transition_claims(self) -> Shelf[float]:
        """Of several accounts that see one change at once, only the one that creates this records it. These expire."""
        return Shelf(float, f"{self.project_id}#transition-claims")

    @property
    def build_requests(self) -> Shelf[BuildRequest]:
        """One for each change that the index has not taken in, by age. No two writers share a record."""
        return Shelf(BuildRequest, f"{self.project_id}#build-requests")

    @property
    def running_builds(self) -> Shelf[float]:
        """When each began. These expire."""
        return Shelf(float, f"{self.project_id}#running-builds")

    @property
    def pins(self) -> Shelf[list[str]]:
        """The names of blobs that a write is about to refer to. These expire."""
        return Shelf(list[str], f"{self.project_id}#pins")

    @property
    def embedding_lease(self) -> Slot[float]:
        """Keeps two workers from embedding the same texts. It expires."""
        return Slot(float, Address(self.project_id, "embedding-lease"))

    @property
    def collection(self) -> Slot[Collection]:
        return Slot(Collection, Address(self.project_id, "collection"))

    # OAuth to upstream servers.

    @property
    def sign_ins(self) -> Shelf[SignIn]:
        """By the digest of their `state`. These expire."""
        return Shelf(SignIn, f"{self.project_id}#sign-ins")

    @property
    def upstream_grants(self) -> Shelf[str]:
        """Sealed, by the id that their account holds."""
        return Shelf(str, f"{self.project_id}#upstream-grants")

    @property
    def revocations(self) -> Shelf[Revocation]:
        return Shelf(Revocation, f"{self.project_id}#revocations")

    # Calls.

    @property
    def recent_uses(self) -> Shelf[float]:
        """When each account was last called, by its id. These expire."""
        return Shelf(float, f"{self.project_id}#uses")

    @property
    def upstream_sessions(self) -> Shelf[str]:
        """The sealed id of each account's MCP session."""
        return Shelf(str, f"{self.project_id}#upstream-sessions")

    def callers_sessions(self, account_id: str) -> Shelf[str]:
        """Likewise for each user, by their tag, where the connector forwards identity."""
        return Shelf(str, self.upstream_sessions.partition, f"{account_id}#")
