"""Takes a client's requests straight to a data folder's handlers, with no server between."""

import json
from dataclasses import dataclass

import httpx2

from toolbay_cli.local.folder import Folder
from toolbay_cli.local.router import Router, deliver


@dataclass(frozen=True)
class InProcess(httpx2.BaseTransport):
    folder: Folder

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        target, headers = request.url.raw_path.decode(), request.headers.items()
        reply = Router(self.folder.gateway).handle(request.method, target, headers, request.read())
        if reply.status == httpx2.codes.SERVICE_UNAVAILABLE:
            self._mend_index()
        return httpx2.Response(reply.status, headers=reply.headers, content=reply.body)

    def _mend_index(self) -> None:
        """A reader that meets a damaged or outdated index asks for a new one, and no server may be there to act."""
        for body in set(self.folder.queues.bodies()):
            if json.loads(body)["job"] == "tend_index":
                deliver(self.folder.gateway, "build", "mend", body)
