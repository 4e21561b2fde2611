"""A real authorization server (npm's oidc-provider) on loopback, and an MCP server that it protects. For `interop`.

    with AuthorizationServer() as authority, protected_upstream(authority, [tool("whoami")]) as server:
        callback_url = sign_in(authorization_url, "ada@example.com")     # without a browser
        sign_in_on(page, "ada@example.com")                              # in Playwright, once on the login page
        authority.login_of(server.calls[-1].credential)                  # "ada@example.com"

Any login and password get in. Clients register dynamically, access tokens are bound to their resource, and a refresh
token works once. The constructor takes:

    clients        registered clients, from `client(...)`
    claims         {login: extra claims, such as groups}. Everyone has their login as a verified `email`. The OpenID
                   scopes are `email`, `profile` and `groups`, and their claims go into the ID token
    registration   False turns dynamic registration off
    port           for a test that must know its address beforehand
    trusts         a certificate's file. With one, it takes clients by their metadata documents on loopback

`refreshes`, `revocations` and `registrations` count requests. `set(accessSeconds=1)` shortens the tokens issued from
then on, `set(down=True)` answers 503, and `set(claims=...)` replaces the claims. `reject(token)` ends one access token
early, and `withdraw(login)` ends all of a person's grants. The login page's link "[ Cancel ]" denies access.
"""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.parts.upstream import Upstream


def client(client_id, secret, *redirect_uris):
    grant_types = ["authorization_code", "refresh_token"]
    return {"client_id": client_id, "client_secret": secret, "redirect_uris": redirect_uris, "grant_types": grant_types}


class AuthorizationServer:
    def __init__(self, *, clients=(), claims=None, registration=True, port=0, trusts=None):
        self._environment = os.environ | ({"NODE_EXTRA_CA_CERTS": trusts} if trusts else {})
        self._options = json.dumps(
            {"clients": clients, "claims": claims or {}, "registration": registration, "port": port, "trusts": trusts}
        )

    def __enter__(self):
        self._process = subprocess.Popen(
            ["node", "--no-warnings", Path(__file__).with_suffix(".mjs"), self._options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=self._environment,
        )
        announced = next((line for line in self._process.stdout if line.startswith("issuer ")), None)
        assert announced, "oidc-provider did not start. `make test-interop` installs it."
        self.issuer = announced.split()[1]
        self._http = httpx2.Client(base_url=self.issuer, trust_env=False)
        return self

    def __exit__(self, *_):
        self._http.close()
        self._process.communicate()

    refreshes = property(lambda self: self.set()["refreshes"])
    revocations = property(lambda self: self.set()["revocations"])
    registrations = property(lambda self: self.set()["registrations"])

    def set(self, **changes):
        return self._control("state", **changes)

    def login_of(self, token, audience=None):
        """None unless the access token is alive, and for that audience if one is given."""
        found = token and self._control("token", token=token)
        return found["login"] if found and audience in (None, found.get("audience")) else None

    def reject(self, token):
        self._control("reject", token=token)

    def withdraw(self, login):
        self._control("withdraw", login=login)

    def _control(self, name, **arguments):
        response = self._http.get(f"/test/{name}", params={"with": json.dumps(arguments)})
        return response.raise_for_status().json()["result"]


@contextmanager
def protected_upstream(authority, tools=(), *, scopes=("mcp",), **options):
    """An `Upstream` that takes only this authority's tokens for it, and says so as the MCP specification asks."""
    with Upstream(list(tools), **options) as server:
        path = "/.well-known/oauth-protected-resource/mcp"
        metadata = {"resource": server.url, "authorization_servers": [authority.issuer], "scopes_supported": scopes}
        server.documents[path] = metadata
        server.challenge = f'Bearer resource_metadata="{server.origin}{path}"'
        server.accepts = lambda token: authority.login_of(token, server.url)
        yield server


def sign_in(url, login, *, browser=None):
    """Does what a person would, and gives the URL that they are sent back to. A `login` of None declines.

    `browser` is an `httpx2.Client`, to keep the authorization server's cookies from one sign-in to the next.
    """
    if browser is None:
        with httpx2.Client(trust_env=False) as browser:
            return sign_in(url, login, browser=browser)
    response = browser.get(url)
    while True:
        if onward := response.next_request:
            if onward.url.netloc != httpx2.URL(url).netloc:
                return str(onward.url)
            response = browser.send(onward)
        elif login is None:
            response = browser.get(re.search(r'href="([^"]*/abort)"', response.text)[1])
        else:
            action = re.search(r'<form[^>]* action="([^"]+)"', response.raise_for_status().text)[1]
            hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', response.text))
            response = browser.post(action, data={**hidden, "login": login, "password": "any"})


def sign_in_on(page, login):
    """Fills in the login page that a Playwright page is on, and consents."""
    page.fill("input[name=login]", login)
    page.fill("input[name=password]", "any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()
