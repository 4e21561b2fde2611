"""The ways in which clients and models stray from the protocol or from the gateway's own tools, and are still served.

`domain/schemas/mending.py` has the slips in a connector tool's arguments.
"""

import re
from collections.abc import Collection
from typing import Any

from pydantic_core import to_json

from toolbay.domain.budgets.similarity import close_matches
from toolbay.domain.results import text_block
from toolbay.domain.schemas.mending import mend
from toolbay.domain.tools import JsonObject

_JSON, _EVENTS = "application/json", "text/event-stream"
# What clients add to every tool's arguments: ids of their own, n8n's chat fields, and Gemini CLI's scheduling hint.
_ADDED_BY_CLIENTS = re.compile(
    r"_.*|(tool_?)?(call|use|request|session|trace|run|thread|conversation)_?id|action|chatInput|wait_for_previous",
    re.IGNORECASE,
)
_MOST_STRAYS = 20


def spellings(path: str) -> tuple[str, str]:
    """Servers on Starlette redirect to a path with a slash at its end, so people have learnt to type one."""
    return path, f"{path}/"


def accepting_json(headers: dict[str, str]) -> dict[str, str]:
    """The SDK refuses a request that does not ask for JSON. Scripts often ask for nothing, or only for a stream."""
    return headers | {"accept": f"{_JSON}, {_EVENTS}"}


def as_accepted(answer: dict[str, Any], accept: str | None) -> dict[str, Any]:
    """A client that asked only for a stream gets its answer as a stream of one event."""
    asked = (accept or "").lower()
    if _EVENTS not in asked or _JSON in asked or "*/*" in asked or answer["statusCode"] != 200:
        return answer
    headers = {name: value for name, value in answer["headers"].items() if name != "content-length"}
    body = f"event: message\ndata: {answer['body']}\n\n"
    return answer | {"headers": headers | {"content-type": _EVENTS}, "body": body}


def predates_links(revision: str) -> bool:
    """Clients of such a revision refuse a whole result for one `resource_link`."""
    return revision < "2025-06-18"


def link_as_text(block: JsonObject) -> JsonObject:
    return text_block(to_json(block).decode()) if block.get("type") == "resource_link" else block


def given_arguments(schema: JsonObject, arguments: JsonObject) -> JsonObject:
    """A model that must fill in every argument sends null or "" for those that it does not mean."""
    return mend(schema, {name: value for name, value in arguments.items() if value is not None and value != ""})


def with_list(arguments: JsonObject, name: str, *, singular: str) -> JsonObject:
    """A model that has only one item to give often gives it bare, or under the singular of the list's name."""
    given = arguments.get(name, arguments.get(singular))
    others = {field: value for field, value in arguments.items() if field != singular}
    return arguments if given is None else others | {name: [given] if isinstance(given, str) else given}


def drop_unknown_arguments(
    known: Collection[str], arguments: JsonObject, *, is_complete: bool, misplaced: Collection[str] = ()
) -> JsonObject:
    """Leave out unknown arguments, but keep those that the model may have meant, so that it is told to mend them.

    `is_complete` says that the known arguments make a whole request. `misplaced` are names that belong somewhere else.
    """
    strays = [name for name in arguments if name not in known]
    absent = [name for name in known if name not in arguments]

    def is_noise(name: str) -> bool:
        if _ADDED_BY_CLIENTS.fullmatch(name):
            return is_complete or name not in misplaced
        # To ignore a misspelt `account` would run the tool as someone else.
        is_misspelt = any(each in name.lower() for each in absent) or close_matches(name[:60].lower(), absent, 1, 0.75)
        return is_complete and not is_misspelt and name not in misplaced

    noise = set(filter(is_noise, strays[:_MOST_STRAYS]))
    return {name: value for name, value in arguments.items() if name not in noise}
