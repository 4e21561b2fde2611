"""The fourth stage of a call: sending it to the server, with the account's credential."""

import time
from contextlib import suppress
from dataclasses import replace

from toolbay.domain.cancellation import Cancellation
from toolbay.domain.connectors import Connector
from toolbay.domain.errors import CallCode, CallError, Unavailable
from toolbay.domain.keys import Caller
from toolbay.domain.questions import Exchange
from toolbay.domain.results import ToolResult, text_block
from toolbay.domain.site import Site
from toolbay.services.calls import resolve
from toolbay.services.calls.check import CheckedCall
from toolbay.services.connectors import account_health
from toolbay.services.credentials import account_secrets
from toolbay.services.gateway import Gateway
from toolbay.services.refresh import rechecks
from toolbay.upstream.errors import CredentialRejected, InvalidParams, SignInDead, TimedOut, UpstreamError
from toolbay.upstream.targets import Dialogue

MORE_TIME = "An admin can allow more time, with the connector's timeoutSeconds."

_CODES: dict[type[UpstreamError], CallCode] = {TimedOut: "TIMEOUT", InvalidParams: "INVALID_ARGUMENTS"}


def seconds_for(gateway: Gateway, connector: Connector) -> float:
    return connector.timeout_seconds or gateway.settings.call_seconds


def execute(
    gateway: Gateway,
    caller: Caller,
    site: Site,
    call: CheckedCall,
    deadline: float,
    cancellation: Cancellation | None,
    dialogue: Dialogue,
) -> ToolResult | Exchange:
    project_id, account = caller.project_id, call.account
    target = rechecks.watched_target(gateway, project_id, call.connector, account)
    if call.connector.forward_identity:
        target = account_secrets.as_caller(gateway, target, account, caller)
    try:
        result = gateway.upstreams.call_tool(
            target, call.tool, call.arguments, deadline - time.monotonic(), cancellation, dialogue
        )
    except SignInDead:
        account_health.deactivate(gateway, project_id, account)
        raise resolve.needs_sign_in(site, account, "has been signed out") from None
    except CredentialRejected as error:
        with suppress(Unavailable):
            account_health.mark_refused(gateway, project_id, account)
        raise resolve.needs_sign_in(site, account, "was turned away by its server (401)", str(error)) from None
    except UpstreamError as error:
        message = str(error) if caller.is_admin else error.for_members
        message += f" {MORE_TIME}" if isinstance(error, TimedOut) else ""
        raise CallError(_CODES.get(type(error), "MCP_ERROR"), message, error.retry_after) from None
    if isinstance(result, ToolResult) and result.is_unauthorized:
        return _refused_by_api(gateway, project_id, site, call, result)
    with suppress(Unavailable):  # the tool has run, so its answer must still reach the caller
        if account.failed:
            account_health.clear_refusal(gateway, project_id, account)
        if isinstance(result, ToolResult) and result.may_have_changed_tools and not result.is_error:
            rechecks.recheck_after_call(gateway, project_id, account, call.tool.name)
    return result


def _refused_by_api(gateway: Gateway, project_id: str, site: Site, call: CheckedCall, result: ToolResult) -> ToolResult:
    """The answer is passed on, as an API may want another credential for this one operation."""
    if not call.connector.takes_credentials:
        return result
    with suppress(Unavailable):
        account_health.mark_refused(gateway, project_id, call.account)
    advice = resolve.needs_sign_in(site, call.account, "was turned away by its API (401)")
    return replace(result, content=[*result.content, text_block(str(advice))])
