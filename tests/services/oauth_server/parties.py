"""A browser and an OAuth client that speak to the handlers directly, so that a test can spoil any one step."""

import hashlib
import html
import re
import secrets
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field
from http.cookies import SimpleCookie
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.parts.gateway import SITE, Bay, Person

BACK = "http://127.0.0.1:7777/callback"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def anyone(bay):
    return Person(bay, None, None)


def fields_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def words(reply):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", reply.body.decode())).split())


def link(reply, label):
    return html.unescape(re.search(f'href="([^"]*)">{label}<', reply.body.decode())[1])


def error_of(reply, status=400):
    assert reply.ok(status).keys() == {"error", "error_description"}
    return reply.json["error"]


@dataclass
class Browser:
    bay: Bay
    cookies: dict = field(default_factory=dict)

    @classmethod
    def of(cls, person):
        browser = cls(person.bay)
        browser.post("/dashboard/sign-in", key=person.key).ok(303)
        return browser

    def get(self, target):
        return self._send("GET", target, b"", {})

    def post(self, target, headers=None, **form):
        return self._send("POST", target, urlencode(form).encode(), FORM | (headers or {}))

    def hidden_fields(self, target):
        page = self.get(target)
        assert page.status == 200, words(page)
        found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.body.decode())
        return {name: html.unescape(value) for name, value in found}

    def answer(self, target, answer="allow", **form):
        """Gives the address that the consent page leads on to."""
        return link(self.post(target, **self.hidden_fields(target), answer=answer, **form), "Continue")

    @property
    def is_signed_in(self):
        return self.get("/dashboard/sign-in").status == 303

    def _send(self, method, target, body, headers):
        cookie = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        reply = anyone(self.bay).send(method, target, body, {"Cookie": cookie, **headers})
        self.cookies |= {name: each.value for name, each in SimpleCookie(reply.headers.get("set-cookie", "")).items()}
        return reply


def register(bay, **metadata):
    usual = {"client_name": "Editor", "redirect_uris": [BACK], "token_endpoint_auth_method": "none"}
    return anyone(bay).post("/oauth/register", usual | metadata)


@dataclass
class Client:
    """A parameter given as None is left out."""

    bay: Bay
    id: str
    secret: str | None = None
    redirect_uri: str = BACK
    verifier: str = field(default_factory=lambda: secrets.token_urlsafe(32))

    @classmethod
    def registered(cls, bay, **metadata):
        made = register(bay, **metadata).ok(201)
        return cls(bay, made["client_id"], made.get("client_secret"), made["redirect_uris"][0])

    def request(self, **changes):
        challenge = urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).decode().rstrip("=")
        usual = {"response_type": "code", "client_id": self.id, "redirect_uri": self.redirect_uri, "state": "mine"}
        usual |= {"code_challenge": challenge, "code_challenge_method": "S256", "resource": f"{SITE}/mcp"}
        return f"/oauth/authorize?{_encoded(usual | changes)}"

    def code(self, browser, **form):
        return fields_of(browser.answer(self.request(), **form))["code"]

    def exchange(self, code, **changes):
        usual = {"code_verifier": self.verifier, "redirect_uri": self.redirect_uri, "resource": f"{SITE}/mcp"}
        return self.post("token", grant_type="authorization_code", code=code, **usual | changes)

    def connect(self, browser, **form):
        return self.exchange(self.code(browser, **form)).ok()

    def refresh(self, tokens, **changes):
        return self.post("token", grant_type="refresh_token", refresh_token=tokens["refresh_token"], **changes)

    def post(self, step, headers=None, **form):
        body = _encoded({"client_id": self.id, "client_secret": self.secret} | form).encode()
        return anyone(self.bay).send("POST", f"/oauth/{step}", body, FORM | (headers or {}))

    def using(self, tokens):
        return Person(self.bay, None, tokens["access_token"])

    def status_with(self, tokens):
        return self.using(tokens).rpc("ping").status


def _encoded(parameters):
    return urlencode({name: value for name, value in parameters.items() if value is not None}, doseq=True)
