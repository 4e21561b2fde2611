"""The headers and query parameters that an account sends. They are secret, so no message repeats any part of them."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from toolbay.domain import limits
from toolbay.domain.errors import BadRequest

_QUERY_CHARACTERS = 4_000
_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_VALUE = re.compile(r"[\t -~]+")
_TRANSPORTS_OWN = re.compile(
    r"host|connection|upgrade|te|transfer-encoding|content-(length|encoding)|mcp-(session-id|method|name|param-.*)",
    re.IGNORECASE,
)


IN_QUERY = "?"  # begins the name of a query parameter among an account's secrets. No header's name can.


def is_sendable_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not (_TRANSPORTS_OWN.fullmatch(name) or names_the_caller(name))


def names_the_caller(name: str) -> bool:
    """CGI and its heirs give a server `_`, `-` and sometimes any other sign as one and the same."""
    return re.sub("[^a-z0-9]", "-", name.lower()) in ("toolbay-caller", "toolbay-caller-groups")


def caller_headers(user: str, groups: Iterable[str]) -> dict[str, str]:
    encoded = (quote(group, safe="") for group in sorted(groups))
    return {"Toolbay-Caller": quote(user, safe=""), "Toolbay-Caller-Groups": ",".join(encoded)}


def clean_credential(headers: Mapping[str, str], query: Mapping[str, str]) -> dict[str, str]:
    """Without the spaces and line ends that come along when a token is pasted."""
    if not (headers or query):
        raise BadRequest('headers is empty. Give at least one, such as {"Authorization": "Bearer <token>"}, or query.')
    return _clean_headers(headers) | _clean_query(query)


def split_credential(secrets: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Its headers, and its query parameters."""
    headers = {name: value for name, value in secrets.items() if not name.startswith(IN_QUERY)}
    return headers, {name.removeprefix(IN_QUERY): value for name, value in secrets.items() if name not in headers}


def _clean_query(given: Mapping[str, str]) -> dict[str, str]:
    query = {name.strip(): value.strip() for name, value in given.items()}
    if sum(len(name) + len(value) for name, value in query.items()) > _QUERY_CHARACTERS:
        raise BadRequest(f"query may have at most {_QUERY_CHARACTERS:,} characters.")
    if len(query) < len(given) or not all(text and text.isprintable() for pair in query.items() for text in pair):
        raise BadRequest("query: each name must be given once, and each name and value be one line, and not empty.")
    return {IN_QUERY + name: value for name, value in query.items()}


def _clean_headers(given: Mapping[str, str]) -> dict[str, str]:
    headers = {name.strip(): value.strip() for name, value in given.items()}
    if sum(len(name) + len(value) for name, value in headers.items()) > limits.HEADERS_BYTES:
        raise BadRequest(f"headers may take at most {limits.HEADERS_BYTES // limits.KIB} KiB.")
    if len({name.lower() for name in headers}) < len(given):
        raise BadRequest("headers gives one name twice. Letter case does not tell headers apart.")
    for position, (name, value) in enumerate(headers.items(), start=1):
        if not _NAME.fullmatch(name):
            raise BadRequest(
                f"headers: the name of header {position} is not valid. It holds no space or colon.",
                for_people="A header’s name has no space or colon.",
            )
        if not is_sendable_name(name):
            raise BadRequest(f"headers: {name} is set by the gateway itself. Leave it out.")
        if not _VALUE.fullmatch(value):
            raise BadRequest(
                f"headers: the value of header {position} must be one line of ASCII text, and not empty.",
                for_people="The token must be one line of plain letters, digits and signs.",
            )
    return headers
