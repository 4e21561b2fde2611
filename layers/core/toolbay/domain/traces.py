"""A caller's W3C trace context, which goes on to the server as it came."""

import re
from dataclasses import dataclass
from typing import Self

# Version ff is invalid, as is an id of zeros. A later version than 00 may add fields.
_PARENT = re.compile(
    r"(00|(?!00|ff)(?P<later>[0-9a-f]{2}))-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(?(later)(-[!-~]{0,200})?)"
)
_STATE = re.compile(r"[ -~]{1,512}")


@dataclass(frozen=True, slots=True)
class Trace:
    parent: str
    state: str | None = None

    @classmethod
    def parse(cls, parent: object, state: object) -> Self | None:
        """What is malformed is dropped, as the standard asks: a bad trace is no reason to refuse a call."""
        if not (isinstance(parent, str) and _PARENT.fullmatch(parent.strip())):
            return None
        is_state_valid = isinstance(state, str) and _STATE.fullmatch(state.strip())
        return cls(parent.strip(), str(state).strip() if is_state_valid else None)

    @property
    def id(self) -> str:
        return self.parent.split("-")[1]

    @property
    def fields(self) -> dict[str, str]:
        """HTTP headers and MCP's `_meta` have the same names."""
        return {"traceparent": self.parent} | ({"tracestate": self.state} if self.state else {})
