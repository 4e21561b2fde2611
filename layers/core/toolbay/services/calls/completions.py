"""Asking a server to complete an argument of a prompt or of a resource template."""

import time

from toolbay.domain import limits
from toolbay.domain.errors import CallError
from toolbay.domain.keys import Caller
from toolbay.domain.methods import COMPLETE, Method
from toolbay.domain.results import ToolResult
from toolbay.domain.site import Site
from toolbay.domain.tools import JsonObject
from toolbay.domain.traces import Trace
from toolbay.domain.views import View
from toolbay.services.calls.check import CheckedCall
from toolbay.services.calls.execute import execute
from toolbay.services.calls.locate import ResourceSource
from toolbay.services.calls.rate_limits import count_calls
from toolbay.services.calls.record import CallLog
from toolbay.services.gateway import Gateway
from toolbay.upstream.targets import Dialogue

NO_COMPLETIONS: JsonObject = {"completion": {"values": []}}


def complete(
    gateway: Gateway,
    caller: Caller,
    site: Site,
    view: View,
    source: ResourceSource,
    method: Method,
    params: JsonObject,
    trace: Trace | None,
) -> JsonObject:
    """Completions tell of what `method` could give. So there are none where a rule judges or holds its calls."""
    owner, account = source
    if any(each.rule.effect != "allow" for each in owner.policy.method_rules(method.name)):
        return NO_COMPLETIONS
    log = CallLog(gateway, caller, owner.connector.key, COMPLETE.name, trace)
    try:
        count_calls(gateway, view.project, owner.connector, caller.user, 1)
        call = CheckedCall(owner.connector, account, COMPLETE, params)
        result = execute(
            gateway, caller, site, call, time.monotonic() + limits.WAIT_SECONDS, None, Dialogue(trace=trace)
        )
    except CallError as error:
        log.record(error.code, account)
        raise
    log.record("ok", account)
    return dict(result.structured) if isinstance(result, ToolResult) else NO_COMPLETIONS
