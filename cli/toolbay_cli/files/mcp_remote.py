"""`mcp-remote` is a command that stands for a URL. The gateway can reach that URL itself."""

import re
from collections.abc import Sequence
from itertools import pairwise

from toolbay.domain.errors import BadRequest
from toolbay_cli.files.entries import Remote, Server
from toolbay_cli.files.masking import masked_url
from toolbay_cli.files.variables import VARIABLE, InputSources

_PROGRAM = re.compile(r"(.*[/\\])?mcp-remote(@.*|\.cmd)?")
_TRANSPORTS = {"sse-only": "sse", "http-only": "streamable_http"}
_NOT_CARRIED = ("--resource", "--static-oauth-client-info", "--static-oauth-client-metadata")


def as_remote(words: Sequence[str], written: Sequence[str], sources: InputSources) -> Server | None:
    start = next((place for place, word in enumerate(words) if _PROGRAM.fullmatch(word)), len(words))
    url = next((word for word in words[start:] if word.startswith(("http://", "https://"))), None)
    if url is None:
        return None
    options = list(pairwise(words[start:]))
    headers = dict(_header(value, sources) for option, value in options if option == "--header")
    ignored = [value for option, value in options if option == "--ignore-tool"]
    if any("*" in name for name in ignored):
        raise BadRequest("A connector cannot hide tools by a pattern. Give --ignore-tool each tool's full name.")
    settings = {"transport": _TRANSPORTS.get(dict(options).get("--transport", "")), "disabledTools": ignored or None}
    return Server(
        Remote(url, headers),
        shown=masked_url(next((word for word in written if "://" in word), "mcp-remote")),
        settings={name: value for name, value in settings.items() if value},
        notes=tuple(
            f"The {option} option of mcp-remote is not carried over." for option in words if option in _NOT_CARRIED
        ),
    )


def _header(text: str, sources: InputSources) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:
        raise BadRequest("A --header of mcp-remote must be written as Name: value.")
    return name.strip(), VARIABLE.sub(lambda match: sources.variable(match[1]), value).strip()
