from dataclasses import dataclass

from toolbay.domain.accounts import Dialect
from toolbay.domain.connectors import Connector
from toolbay.domain.tools import Tool
from toolbay.upstream.targets import Target

TOKEN = "sk-live-0123456789/abc+def"
CURRENT = Dialect("streamable_http", "2026-07-28")
LEGACY = Dialect("streamable_http", "2025-11-25")
SSE = Dialect("sse", "2025-11-25")
DIALECTS = {"current": CURRENT, "legacy": LEGACY, "sse": SSE}


def target(url=None, *, dialect=None, identity="p/g/a", secrets=None, session=None, grants=None, **settings):
    connector = Connector("crm", "g", display_name="CRM", provider_id="crm", url=url, **settings)
    secrets = {"Authorization": f"Bearer {TOKEN}"} if secrets is None else secrets
    return Target(identity, connector, secrets, dialect, session, grants)


def known(server, **options):
    """As after a first snapshot."""
    return target(server.url, dialect=DIALECTS[server.revision], **options)


def call(upstreams, target, name="a", arguments=None, timeout=10):
    return upstreams.call_tool(target, Tool({"name": name}), arguments or {}, timeout)


@dataclass
class Sessions:
    value: str | None = None
    touches: int = 0

    def load(self):
        self.touches += 1
        return self.value

    def save(self, value):
        self.touches += 1
        self.value = value
