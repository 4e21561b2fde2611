"""What a document's security schemes say of a credential. They only fill in a form, and send nothing anywhere."""

from toolbay.domain.connectors import CredentialHint
from toolbay.domain.openapi.documents import Document
from toolbay.domain.openapi.parameters import place_and_name
from toolbay.domain.schemas.keywords import list_at, object_at
from toolbay.domain.tools import JsonObject

_NAME_CHARACTERS = 100


def credential_parameters(document: Document) -> set[tuple[str, str]]:
    """Some documents list their key among each operation's parameters too. The account gives it, not the model."""
    return {place_and_name(each) for each in _schemes(document) if each.get("type") == "apiKey"}


def credential_hint(document: Document) -> CredentialHint:
    """A header is preferred to the query, which servers log, and a token to a password."""
    hints = [hint for each in _schemes(document) if (hint := _hint(each))]
    return min(
        hints,
        key=lambda hint: (hint.scheme == "Basic", hint.place == "query", hint.name.lower() != "authorization"),
        default=CredentialHint(),
    )


def _schemes(document: Document) -> list[JsonObject]:
    """Those that the whole API asks for come first."""
    root = document.root
    by_name = object_at(root, "securityDefinitions") or object_at(object_at(root, "components"), "securitySchemes")
    asked = [name for each in list_at(root, "security") if isinstance(each, dict) for name in each]
    return [object_at(by_name, name) for name in dict.fromkeys([*asked, *by_name])]


def _hint(scheme: JsonObject) -> CredentialHint | None:
    match scheme:
        case {"type": "apiKey", "in": "header" | "query" as place, "name": str(name)}:
            return CredentialHint(place, name) if 0 < len(name) <= _NAME_CHARACTERS and name.isprintable() else None
        case {"type": "basic"} | {"type": "http", "scheme": "basic" | "Basic"}:
            return CredentialHint("header", "Authorization", "Basic")
        case {"type": "http" | "oauth2" | "openIdConnect"}:
            return CredentialHint("header", "Authorization", "Bearer")
    return None
