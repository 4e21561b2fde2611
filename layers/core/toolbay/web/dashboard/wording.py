"""Messages that were written for the API, in the words of a page."""

import re

from pydantic import BaseModel
from pydantic.alias_generators import to_camel, to_snake

from toolbay.domain.connectors import SETTINGS
from toolbay.domain.errors import ToolbayError
from toolbay.web.wire import Body, Query

_SPELLINGS = {word.lower(): word for word in ("OAuth", "URL", "ID", "ARN", "AWS", "PKCE")}
_LABELS = {
    "connectionKey": "Key",
    "displayName": "Name",
    "timeoutSeconds": "Seconds that a call may take",
    "callsPerMinute": "Calls a minute",
    "resultCharacters": "Characters of a result",
    "documentUrl": "Document’s URL",
    "oauth.authorizationParams": "Authorization parameters",
    "oauth.sendResource": "Send the resource parameter",
    "headers": "Header",
    "days": "Expires",
}
_OUTCOMES = {
    "TOOL_NOT_ENABLED": "Not available",
    "READ_ONLY": "Not read-only",
    "NEEDS_SIGN_IN": "Sign in again",
    "RATE_LIMITED": "Over a limit",
    "TIMEOUT": "Timed out",
    "MCP_ERROR": "Failed at the server",
}
# A message about a field begins with its path. Any other begins with a capital, or with a name that a person chose.
_FIELD = re.compile(r"(?:rules\[\d+\]\.)?([a-z][A-Za-z]*(?:\.[a-z][A-Za-z]*)?)(?:\[(\d+)\])?(?=[:. ])")
_SETTING_NAMES = [to_camel(name) for name in SETTINGS if "_" in name]
_SETTING = re.compile(rf"“[^”]*”|(?<![\w'/.-])(oauth\.[a-zA-Z]+|{'|'.join(_SETTING_NAMES)})(?![\w'/-])")
_ADVISED = "oauth.", "documentUrl", "timeoutSeconds"  # the settings that the gateway names beside a server's words
_PYDANTIC = {
    ": Field required": " is required",
    ": Input should be": " should be",
    ": String should": " should",
    ": List should": " should",
    " after validation": "",
    "a valid integer, unable to parse string as an integer": "a whole number",
    "a valid integer": "a whole number",
}


def for_people(error: ToolbayError) -> str:
    if error.for_people:
        return error.for_people
    return plainly(" ".join(map(_with_label, re.split(r"(?<=\.) (?=\S+: )", str(error)))))


def plainly(message: str, *, quotes_server: bool = False) -> str:
    """With each setting named as its field is labelled. Other people's words stay as they are."""

    def relabelled(found: re.Match[str]) -> str:
        is_ours = found[1] and (not quotes_server or found[1].startswith(_ADVISED))
        return f"“{label(found[1])}”" if is_ours else found[0]

    return _SETTING.sub(relabelled, message)


def outcome(code: str) -> str:
    """How a call failed, for a tag."""
    return _OUTCOMES.get(code) or code.replace("_", " ").capitalize()


def label(name: str) -> str:
    """A field of the API in the words of a form, as `oauth.tokenUrl` is "OAuth token URL"."""
    words = " ".join(_SPELLINGS.get(word, word) for word in to_snake(name).replace(".", "_").split("_"))
    return _LABELS.get(name) or words[:1].upper() + words[1:]


def _with_label(sentence: str) -> str:
    if not (found := _FIELD.match(sentence)) or found[1].partition(".")[0] not in _field_names(Body) | _field_names(
        Query
    ):
        return sentence
    rest = sentence[found.end() :]
    for theirs, ours in _PYDANTIC.items():
        rest = rest.replace(theirs, ours)
    return label(found[1]) + ("" if found[2] is None else f", line {int(found[2]) + 1},") + rest


def _field_names(model: type[BaseModel]) -> set[str]:
    """Of the request models that derive from this one."""
    return set(map(to_camel, model.model_fields)).union(*map(_field_names, model.__subclasses__()))
