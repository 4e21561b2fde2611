"""Data folders to measure on, filled and searched through the real handlers."""

import gzip
import json
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from toolbay.search.vectors import Encoder
from toolbay.services.embedding_model import Model
from toolbay_cli.local.folder import Folder, open_folder
from toolbay_cli.local.router import QUEUE_FUNCTIONS, Router, deliver, http_event

SEARCH = "/v1/mcp-connectors/tools/search"


@contextmanager
def filled(catalog: Iterable[dict[str, Any]], encoder: Encoder | None) -> Iterator[Folder]:
    """A temporary folder with this catalog, indexed, and embedded if there is an encoder."""
    with tempfile.TemporaryDirectory() as path, open_folder(Path(path)) as folder:
        folder.gateway.model = encoder and Model(lambda: encoder)
        upload(folder, catalog)
        yield folder


def upload(folder: Folder, catalog: Iterable[dict[str, Any]]) -> None:
    """Returns when the queues are empty."""
    for server in catalog:
        settings = {name: server[name] for name in ("displayName", "providerId") if server.get(name)}
        _put(folder, f"/v1/mcp-connectors/{server['key']}", settings)
        _put(folder, f"/v1/mcp-connectors/{server['key']}/snapshot", {"tools": server["tools"]})
    while folder.queues.bodies():
        time.sleep(0.02)  # a build is held back a little, so that changes coalesce
        for queue in QUEUE_FUNCTIONS:
            while message := folder.queues.receive(queue):
                if deliver(folder.gateway, queue, str(message.id), message.body):
                    raise RuntimeError(f"The job {message.body} failed.")
                folder.queues.settle(message, failed=False)


def search_event(folder: Folder, query: str, ranking: str) -> dict[str, Any]:
    return http_event("GET", f"{SEARCH}?{urlencode({'query': query, 'ranking': ranking})}", _headers(folder))


def check_answer(answer: dict[str, Any], ranking: str) -> None:
    """An error, or BM25 standing in for hybrid, would be measured as fast and small."""
    if json.loads(answer["body"]).get("ranking") != ranking:
        raise RuntimeError(f"A {ranking} search was answered with {answer['body'][:300]}")


def _put(folder: Folder, path: str, body: object) -> None:
    headers = [*_headers(folder), ("Content-Encoding", "gzip")]
    reply = Router(folder.gateway).handle("PUT", path, headers, gzip.compress(json.dumps(body).encode(), 1))
    if reply.status != 200:
        raise RuntimeError(f"PUT {path} was answered with {reply.body.decode()}")


def _headers(folder: Folder) -> list[tuple[str, str]]:
    return [("Authorization", f"Bearer {folder.api_key}")]
