"""A REST API on loopback that records what it is sent. It can also issue tokens, and stand in for STS and Lambda."""

import json
import threading
from dataclasses import dataclass
from email.parser import BytesParser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.parts.gateway import CONNECTORS


@dataclass(frozen=True)
class Seen:
    method: str
    target: str
    headers: object
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qsl(urlsplit(self.target).query, keep_blank_values=True)

    @property
    def form(self):
        return parse_qsl(self.body.decode(), keep_blank_values=True)

    @property
    def parts(self):
        """The name, filename, content type and content of each."""
        head = f"Content-Type: {self.headers['content-type']}\r\n\r\n".encode()
        return [
            (
                each.get_param("name", header="content-disposition"),
                each.get_filename(),
                each["content-type"],
                each.get_payload(decode=True),
            )
            for each in BytesParser(policy=HTTP).parsebytes(head + self.body).iter_parts()
        ]


def reply(body=b"", status=200, **headers):
    """Anything but bytes is sent as JSON."""
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    if isinstance(body, bytes):
        return status, named, body
    return status, {"content-type": "application/json"} | named, json.dumps(body).encode()


class Api:
    """`answers` has a `reply`, or a function from `Seen` to one, for each path. Any other gets `{"ok": true}`."""

    def __init__(self):
        self.seen, self.answers = [], {}
        api = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, wbufsize = "HTTP/1.1", -1

            def answer(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                api.seen.append(seen := Seen(self.command, self.path, self.headers, body))
                found = api.answers.get(seen.path) or api.answers.get("*") or reply({"ok": True})
                status, headers, data = found(seen) if callable(found) else found
                self.send_response(status)
                for name, value in (headers | {"content-length": len(data)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else data)

            do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = do_HEAD = answer  # noqa: N815

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 64

            def handle_error(self, *_):
                pass  # a client that gave up

        self._server = Server(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def last(self):
        return self.seen[-1]

    def at(self, path):
        return [each for each in self.seen if each.path == path]


def document(paths, **fields):
    return {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths, **fields}


def operation(name, *parameters, body=None, media_type="application/json", encoding=None, **fields):
    media = {"schema": body} | ({"encoding": encoding} if encoding else {})
    sent = {} if body is None else {"requestBody": {"content": {media_type: media}}}
    return {"operationId": name, "parameters": list(parameters), **sent, **fields}


def parameter(name, place="query", kind="string", **fields):
    return {"name": name, "in": place, "schema": {"type": kind}, **fields}


ORDERS = document(
    {
        "/orders": {
            "get": operation("listOrders", parameter("page", kind="integer"), summary="List orders", tags=["Sales"]),
            "post": operation("createOrder", body={"type": "object"}, summary="Create an order"),
        },
        "/orders/{id}": {"delete": operation("deleteOrder", parameter("id", "path"), summary="Delete an order")},
    }
)


def add_api(admin, api, given=ORDERS, key="shop", **settings):
    """Gives the upload's answer."""
    admin.put(f"{CONNECTORS}/{key}", {"kind": "openapi", "url": api.url, **settings}).ok()
    uploaded = admin.put(f"{CONNECTORS}/{key}/document", given).ok()
    admin.bay.settle()
    return uploaded
