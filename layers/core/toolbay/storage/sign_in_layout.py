"""Where the records of signing in lie. Apart from `layout`, so that search need not load them."""

from toolbay.domain.clients import Client, Consent, Rotation
from toolbay.domain.ids import digest
from toolbay.domain.keys import OpenedIntent, user_tag
from toolbay.domain.upstream_grants import GrantHolder
from toolbay.storage.ports import Address
from toolbay.storage.records import Shelf, Slot


def client_slot(client_id: str) -> Slot[Client]:
    """In no project. By digest, as an id may be a long URL."""
    return Slot(Client, Address(f"clients#{digest(client_id.encode())}", "client"))


def last_document_slot(url: str) -> Slot[Client]:
    """The last good copy of a client's metadata document, which outlives the cached one in `client_slot`."""
    return Slot(Client, Address(client_slot(url).address.partition, "last-document"))


def consents(project_id: str) -> Shelf[Consent]:
    """By the id of their code."""
    return Shelf(Consent, f"{project_id}#consents")


def rotations(project_id: str) -> Shelf[Rotation]:
    """By the id of their grant."""
    return Shelf(Rotation, f"{project_id}#rotations")


def earlier_refresh_tokens(project_id: str, grant_id: str) -> Shelf[float]:
    """Until when each of a grant's earlier refresh tokens works, by the hash of its secret."""
    return Shelf(float, f"{project_id}#refresh-tokens", f"{grant_id}#")


def attempt_slot(nonce: str) -> Slot[str]:
    """Where a person was going when they left for the company's identity provider."""
    return Slot(str, Address(f"attempts#{nonce}", "onward"))


def link_sign_ins(project_id: str, maker_tag: str) -> Shelf[float]:
    """When each person last came in by one user's links, by that person's tag. They outlive the links' maker."""
    return Shelf(float, f"{project_id}#link-sign-ins", f"{maker_tag}#")


def opened_intents(project_id: str, user: str) -> Shelf[OpenedIntent]:
    """By the id of their link. These expire."""
    return Shelf(OpenedIntent, f"{project_id}#opened-intents", f"{user_tag(user)}#")


def grant_holders(client: str, prefix: str = "") -> Shelf[GrantHolder]:
    """By the id of their upstream grant. In no project, as all projects have the same client metadata document."""
    return Shelf(GrantHolder, f"grant-holders#{client}", prefix)
