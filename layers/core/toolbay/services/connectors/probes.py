"""Asking a server while a person waits, so that a wrong address or token is told before it is stored."""

from collections.abc import Mapping

from toolbay.domain.connectors import Auth, Connector
from toolbay.domain.errors import BadRequest
from toolbay.domain.keys import Caller
from toolbay.services.gateway import Gateway
from toolbay.upstream.errors import CredentialRejected, NotSent, TimedOut, Unreachable, UpstreamError
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.oauth import sign_in
from toolbay.upstream.targets import Target

_SECONDS = 10


def find_auth(gateway: Gateway, caller: Caller, url: str) -> Auth:
    """How people sign in to the MCP server at that address. Raises `BadRequest` if there seems to be none."""
    caller.must_be_manager()
    Guard(gateway.settings.upstream_reach).check_url(url)
    connector = Connector("probe", generation="probe", display_name="", provider_id="", url=url)
    match error := _failure_of_listing(gateway, caller, connector, {}):
        case None | CredentialRejected():
            # Some servers list their tools for anyone, and want a sign-in only for a call.
            return "oauth" if sign_in.is_offered(gateway.upstreams.network, url) else "headers" if error else "none"
        case Unreachable() | TimedOut() | NotSent():
            raise BadRequest(f"Nothing answers there. {error}")
        case _ if _is_passing(error):
            raise BadRequest(f"The server there is not working just now. {error}")
        case _:
            raise BadRequest(f"This is not an MCP server. {error}")


def check_credential(gateway: Gateway, caller: Caller, connector: Connector, secrets: Mapping[str, str]) -> None:
    """Raise `BadRequest` if its server turns the credential away. One that is down cannot say, nor can a REST API."""
    error = _failure_of_listing(gateway, caller, connector, secrets) if connector.speaks_mcp else None
    if error and not _is_passing(error):
        raise BadRequest(f"{connector.display_name} did not accept this token, so it was not saved. {error}")


def _failure_of_listing(
    gateway: Gateway, caller: Caller, connector: Connector, secrets: Mapping[str, str]
) -> UpstreamError | None:
    try:
        gateway.upstreams.list_tools(Target.without_account(caller.project_id, connector, secrets), _SECONDS)
    except UpstreamError as error:
        return error
    return None


def _is_passing(error: UpstreamError) -> bool:
    return isinstance(error, Unreachable | TimedOut) or error.status == 429 or (error.status or 0) >= 500
