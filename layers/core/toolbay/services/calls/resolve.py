"""Resolving a caller's names to a tool and an account. Every refusal says what to do instead."""

from itertools import islice

from toolbay.domain import names, resources
from toolbay.domain.accounts import Account
from toolbay.domain.budgets.similarity import close_matches
from toolbay.domain.errors import CallError
from toolbay.domain.methods import GET_PROMPT, Method
from toolbay.domain.site import Site
from toolbay.domain.tools import JsonObject
from toolbay.domain.views import ConnectorView, View
from toolbay.services.catalog import published
from toolbay.services.catalog.listing import available_providers
from toolbay.services.gateway import Gateway
from toolbay.storage.layout import Layout

_ECHO_LENGTH = 200
_MOST_NAMES_COMPARED = 5000


def find_owner(site: Site, view: View, name: str) -> ConnectorView:
    """The connector that a copy-paste or MCP name belongs to."""
    candidates = list(view.named_by(name))
    if not candidates:
        if provider := next((each for each in available_providers(view) if each.id == names.key_part(name)), None):
            raise _needs_account(site, provider.id, provider.name)
        raise _no_such_tool(view, name)
    if len(candidates) > 1:  # long keys that begin alike, which a cut name cannot tell apart
        for owner in candidates:
            if any(view.row_named(owner, listed.rows, name) is not None for listed in owner.account_tools):
                return owner
    return candidates[0]


def tool_name(view: View, owner: ConnectorView, name: str) -> str:
    """The server's own name for a tool, or as much as can be told of one that the caller does not have."""
    rows = (view.row_named(owner, listed.rows, name) for listed in owner.account_tools)
    row = next((row for row in rows if row is not None), None)
    return name[len(names.key_part(name)) + 1 :] if row is None else view.tool_table.names[row]


def check_connected(site: Site, owner: ConnectorView) -> Account:
    """Return the caller's default account, or raise NEEDS_ACCOUNT."""
    if owner.default is None:
        raise _needs_account(site, owner.connector.key, owner.connector.display_name)
    return owner.default


def choose_account(site: Site, owner: ConnectorView, wanted: str | None) -> Account:
    """Never falls back to another account."""
    default = check_connected(site, owner)
    if wanted is None:
        return default
    by_id = [each for each in owner.accounts if each.id == wanted]
    matches = by_id or [each for each in owner.accounts if each.label == wanted]
    if len(matches) == 1:
        return matches[0]
    problem = "is the label of several accounts, so give an id" if matches else "is not one of your accounts"
    choices = ", ".join(f"{each.label!r} ({each.id})" for each in matches or owner.accounts)
    raise CallError("UNKNOWN_ACCOUNT", f"account {wanted[:_ECHO_LENGTH]!r} {problem}. The choices: {choices}.")


def needs_sign_in(site: Site, account: Account, why: str, detail: str = "") -> CallError:
    sentences = f"Account {account.label!r} {why}.", detail, f"Connect it again at {site.connect(account.key)}"
    return CallError("NEEDS_SIGN_IN", " ".join(filter(None, sentences)))


def find_row(gateway: Gateway, site: Site, view: View, owner: ConnectorView, account: Account, name: str) -> int:
    """The tool as this account's own snapshot has it, whether or not policy allows it."""
    if not account.active:
        raise needs_sign_in(site, account, "has been signed out")
    if (listed := owner.tools_of(account)) is None:
        raise _not_listed(gateway, view, owner, account)
    if (row := view.row_named(owner, listed.rows, name)) is None:
        raise _not_on_this_account(view, owner, account, name)
    return row


def find_method(view: View, owner: ConnectorView, name: str) -> Method:
    if (method := owner.method_named(name)) is None:
        raise _no_such_tool(view, name)
    return method


def method_version(
    gateway: Gateway, site: Site, view: View, account: Account, method: Method, arguments: JsonObject
) -> str:
    """The requested prompt's version in this account's snapshot. A resource has no version."""
    if not account.active:
        raise needs_sign_in(site, account, "has been signed out")
    if method is not GET_PROMPT:
        return ""
    if not view.connectors[account.key].carries(method):
        return ""  # the check refuses it, and tells nothing of its prompts
    name = str(arguments.get("name", ""))
    if prompt := resources.find(published.snapshot_or_none(gateway, view.project.id, account.prompts), "prompt", name):
        return prompt.version
    raise CallError("TOOL_NOT_ENABLED", f"Account {account.label!r} has no prompt named {name[:_ECHO_LENGTH]!r}.")


def _needs_account(site: Site, key: str, display_name: str) -> CallError:
    return CallError("NEEDS_ACCOUNT", f"{display_name} has no account for you. Connect one at {site.connect(key)}")


def _not_listed(gateway: Gateway, view: View, owner: ConnectorView, account: Account) -> CallError:
    connector = owner.connector
    subject = connector.display_name + ("" if connector.has_implicit_account else f", on account {account.label!r},")
    sync = gateway.records.value(Layout(view.project.id).syncs(account.generation)[account.id])
    if sync and sync.error:
        return CallError("TOOL_NOT_ENABLED", f"{subject} could not list its tools. {sync.for_members(connector).error}")
    return CallError("TOOL_NOT_ENABLED", f"{subject} has not listed its tools yet. Try again shortly.")


def _not_on_this_account(view: View, owner: ConnectorView, account: Account, name: str) -> CallError:
    if view.row_named(owner, owner.rows, name) is None:
        return _no_such_tool(view, name)
    others = [each.account for each in owner.account_tools if view.row_named(owner, each.rows, name) is not None]
    labels = ", ".join(repr(each.label) for each in others)
    return CallError("TOOL_NOT_ENABLED", f"Account {account.label!r} does not have {name}. These do: {labels}.")


def _no_such_tool(view: View, name: str) -> CallError:
    name = name[:_ECHO_LENGTH]
    nearest = _nearest_names(view, name)
    hint = f"The nearest names: {', '.join(nearest)}." if nearest else "A search gives the exact names."
    if "/" in name and names.key_part(name) not in view.connectors:
        hint = f"This gateway has no connector {names.key_part(name)!r}. {hint}"
    return CallError("TOOL_NOT_ENABLED", f"You have no tool named {name!r}. {hint}")


def _nearest_names(view: View, name: str) -> list[str]:
    """A bare tool name finds its connectors. Otherwise only connectors with a key like the one given are compared."""
    same = [key for key, each in view.connectors.items() if view.tool_table.find(each.rows, name) is not None]
    if same:
        return [names.copy_paste_name(key, name) for key in same[:5]]
    part = names.key_part(name)
    keys = [part] if part in view.connectors else close_matches(part.lower(), view.connectors)
    wanted = name[len(part) + 1 :] if keys else name
    rows = list(
        islice((row for key in keys or view.connectors for row in view.connectors[key].rows), _MOST_NAMES_COMPARED)
    )
    row_of = {view.tool_table.names[row].lower(): row for row in reversed(rows)}
    close = close_matches(wanted.lower(), row_of, most=5, cutoff=0.4 if keys else 0.6)
    return [
        names.copy_paste_name(view.tool_table.key(row_of[each]), view.tool_table.names[row_of[each]]) for each in close
    ]
