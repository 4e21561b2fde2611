"""A browser without scripts, on the real handler. It can send only the forms that a page really has."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from http.cookies import SimpleCookie
from urllib.parse import urlencode

import httpx2

from tests.parts.gateway import SITE, Person


@dataclass
class Form:
    action: str
    fields: dict = field(default_factory=dict)
    names: set = field(default_factory=set)
    button: str = ""
    text: str = ""


class Shown(HTMLParser):
    def __init__(self, reply):
        super().__init__()
        self.status, self.headers, self.html = reply.status, reply.headers, reply.body.decode()
        self.elements, self.forms, self._text = [], [], []
        self._form = self._select = self._textarea = self._button = None
        self.feed(self.html)
        self.text = " ".join("".join(self._text).split())

    @property
    def onward(self):
        """Where a redirect or a page's refresh leads."""
        refresh = next((each["content"] for each in self.all("meta") if each.get("http-equiv") == "refresh"), "")
        return self.headers.get("location") or refresh.partition("url=")[2]

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]

    def links(self, prefix):
        return [each["href"].removeprefix(prefix) for each in self.all("a") if each["href"].startswith(prefix)]

    def form(self, button, about=""):
        (found,) = [each for each in self.forms if " ".join(each.button.split()) == button and about in each.text]
        return found

    def handle_starttag(self, tag, pairs):
        self.elements.append((tag, given := dict(pairs)))
        if tag == "form" and given.get("method") == "post":
            self.forms.append(Form(given["action"].partition("#")[0]))
            self._form = self.forms[-1]
        if (form := self._form) is None:
            return
        form.names.add(name := given.get("name"))
        if tag == "input" and (given["type"] not in ("checkbox", "file") or "checked" in given):
            form.fields[name] = given.get("value", "on")
        elif tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in given or self._select not in form.fields):
            form.fields[self._select] = given["value"]
        elif tag == "textarea":
            self._textarea = name
        elif tag == "button" and given.get("type") != "button":
            self._button, form.button = True, given.get("aria-label", "")

    def handle_endtag(self, tag):
        if tag in ("form", "textarea", "button"):
            setattr(self, f"_{tag}", None)

    def handle_data(self, data):
        self._text.append(data)
        if self._form:
            self._form.text += data
            self._form.button += data if self._button else ""
        if self._textarea:
            self._form.fields[self._textarea] = data.removeprefix("\n")


class Visitor:
    """`shown` is the page that it is on. Redirects within the gateway are followed."""

    def __init__(self, bay):
        self.bay, self.cookies, self.shown = bay, {}, None

    @classmethod
    def of(cls, person):
        visitor = cls(person.bay)
        assert "Sign out" in visitor.on("/dashboard").press("Sign in", key=person.key).text
        return visitor

    def send(self, method, target, fields=None, headers=None):
        sent = {"Cookie": "; ".join(map("=".join, self.cookies.items())), "Sec-Fetch-Site": "same-origin"}
        body = urlencode(fields or {}).encode()
        if files := {name: ("chosen", each) for name, each in (fields or {}).items() if isinstance(each, bytes)}:
            texts = {name: each for name, each in fields.items() if name not in files}
            request = httpx2.Request(method, SITE, data=texts, files=files)
            body, sent["Content-Type"] = request.read(), request.headers["content-type"]
        reply = Person(self.bay, "", None).send(method, target.removeprefix(SITE), body, sent | (headers or {}))
        self.cookies |= {name: each.value for name, each in SimpleCookie(reply.headers.get("set-cookie")).items()}
        return Shown(reply)

    def get(self, target):
        return self._follow(self.send("GET", target))

    def on(self, target):
        assert self.get(target).status == 200, self.shown.text
        return self

    def press(self, button, about="", /, **typed):
        """A value of None clears a checkbox, and bytes are a chosen file."""
        form = self.shown.form(button, about)
        assert typed.keys() <= form.names
        fields = {name: value for name, value in (form.fields | typed).items() if value is not None}
        return self._follow(self.send("POST", form.action, fields))

    def _follow(self, shown):
        self.shown = shown
        is_local = shown.status == 303 and re.match("/[^/]", shown.onward)
        return self.get(shown.onward.partition("#")[0]) if is_local else shown
