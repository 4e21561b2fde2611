"""The third stage of a call: sending it to the server, with the account's credential."""

import time

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.errors import CallError
from toolbay.domain.keys import Caller
from toolbay.domain.results import ToolResult
from toolbay.domain.site import Site
from toolbay.services.calls import resolve
from toolbay.services.calls.check import CheckedCall
from toolbay.services.connectors import accounts
from toolbay.services.credentials import account_secrets
from toolbay.services.gateway import Gateway
from toolbay.upstream.errors import CredentialRejected, SignInDead, TimedOut, UpstreamError


def execute(
    gateway: Gateway, caller: Caller, site: Site, call: CheckedCall, deadline: float, cancellation: Cancellation | None
) -> ToolResult:
    target = account_secrets.target_of(gateway, caller.project_id, call.connector, call.account)
    try:
        return gateway.upstreams.call_tool(target, call.tool, call.arguments, deadline - time.monotonic(), cancellation)
    except SignInDead:
        accounts.deactivate(gateway, caller.project_id, call.account)
        raise resolve.needs_sign_in(site, call.account, "has been signed out") from None
    except CredentialRejected:
        raise resolve.needs_sign_in(site, call.account, "was turned away by its server (401)") from None
    except UpstreamError as error:
        message = str(error) if caller.is_admin else error.for_members
        raise CallError("TIMEOUT" if isinstance(error, TimedOut) else "MCP_ERROR", message) from None
