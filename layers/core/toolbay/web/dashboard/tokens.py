"""A token that someone pastes, as an account's credential."""

from base64 import b64encode
from collections.abc import Mapping

from pydantic import Field

from toolbay.domain.accounts import Account
from toolbay.domain.errors import BadRequest, Conflict
from toolbay.domain.headers import IN_QUERY, clean_credential, split_credential
from toolbay.services.connectors import accounts, oauth_connect, probes
from toolbay.services.credentials import account_secrets
from toolbay.web.dashboard.page import Page
from toolbay.web.dashboard.subjects import subject_of
from toolbay.web.wire import Flag, Line, Query

_AUTHORIZATION = "Authorization"
_SCHEMES = ("bearer", "basic", "token", "bot", "key", "apikey", "api-key", "oauth", "ssws")


class Connecting(Query):
    account_id: Line | None = None  # to give this account a new credential, instead of adding one
    label: str = ""
    shared: Flag = False


class WithToken(Connecting):
    token: str = Field(repr=False)
    header: str = ""  # or the name of the query parameter; blank is as before
    in_query: Flag = False
    username: str | None = None  # with one, the token is a password

    def secrets(self, stored: Mapping[str, str]) -> dict[str, str]:
        """Of an account with several, the others stay."""
        name = IN_QUERY * self.in_query + self.header.strip() if self.header else _place_of_token(stored)
        others = {each: value for each, value in stored.items() if len(stored) > 1 and each.lower() != name.lower()}
        return others | {name: self._value(name, None if self.header else stored.get(name))}

    def _value(self, name: str, earlier: str | None) -> str:
        """Most people paste the token alone. A value that names its scheme is sent as it is."""
        if self.username:
            return f"Basic {b64encode(f'{self.username.strip()}:{self.token}'.encode()).decode()}"
        if name.startswith(IN_QUERY) or len(self.token.split()) > 1:
            return self.token
        scheme, *rest = (earlier or "").split() or [""]
        if not (rest and scheme.lower() in _SCHEMES):
            was_bare = earlier and not rest
            scheme = "Bearer" if name.lower() == _AUTHORIZATION.lower() and not was_bare else ""
        return f"{scheme} {self.token.strip()}"


def save_token(page: Page, key: str, given: WithToken, *, asks_the_server: bool = False) -> Account:
    gateway, caller = page.gateway, page.caller
    connector, stored = oauth_connect.ensure_connector(gateway, caller, key), {}
    if given.account_id:
        account = accounts.find_account(gateway, caller, key, given.account_id).account.value
        stored = account_secrets.secrets_of(gateway, caller.project_id, account)
    else:
        check_label_is_free(page, key, accounts.clean_label(given.label))
    headers, query = split_credential(given.secrets(stored))
    _check_host(page, key)
    if asks_the_server and connector.auth == "headers":
        probes.check_credential(gateway, caller, connector, clean_credential(headers, query))
        _check_host(page, key)  # the server may have taken seconds to answer
    if given.account_id:
        return accounts.update_account(gateway, caller, key, given.account_id, headers=headers, query=query)
    return accounts.add_account(gateway, caller, key, given.label, headers, shared=given.shared, query=query)


def check_label_is_free(page: Page, key: str, label: str, but: str | None = None) -> None:
    """The API allows two with one label, as its callers have ids. A person names accounts only by their labels."""
    if any(each.account.label == label.strip() and each.account.id != but for each in subject_of(page, key).accounts):
        raise BadRequest(f"You have an account labelled “{label.strip()}” already. Choose another label.")


def _check_host(page: Page, key: str) -> None:
    """A token goes only to the host that its form named."""
    if page.form.get("host", host := subject_of(page, key).host) != host:
        raise Conflict(f"This connector's server is now {host}, so your token was not saved. Give one for that server.")


def _place_of_token(stored: Mapping[str, str]) -> str:
    fitting = [name for name in stored if len(stored) == 1 or name.lower() == _AUTHORIZATION.lower()]
    if stored and not fitting:
        raise BadRequest("This account sends several headers. Name the token’s, under “Send it in another header”.")
    return fitting[0] if fitting else _AUTHORIZATION
