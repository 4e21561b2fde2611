"""The server's listening socket, which turns connections away when file descriptors run out."""

import errno
import os
import socket
import time
from contextlib import suppress
from typing import Any

from toolbay.domain.exhaustion import OUT_OF_FILES, overloaded
from toolbay.web.responses import error_response

_PAUSE_SECONDS = 0.01


class Listener(socket.socket):
    """Keeps a spare descriptor, with which it can answer 503 when there is no other.

    asyncio would leave the client waiting, and log thousands of tracebacks a second.
    """

    def __init__(self, listening: socket.socket) -> None:
        super().__init__(fileno=listening.detach())
        self._spare: int | None = None
        self._take_spare()

    def accept(self) -> tuple[socket.socket, Any]:
        self._take_spare()
        try:
            return super().accept()
        except OSError as error:
            if error.errno not in OUT_OF_FILES:
                raise
        self._refuse_one()
        raise BlockingIOError(errno.EAGAIN, "No connection was accepted.")

    def close(self) -> None:
        self._free_spare()
        super().close()

    def _refuse_one(self) -> None:
        if self._spare is None:  # another thread took its place
            time.sleep(_PAUSE_SECONDS)
            return
        self._free_spare()
        with suppress(OSError), super().accept()[0] as connection:
            connection.settimeout(_PAUSE_SECONDS)
            connection.sendall(_refusal())
            connection.recv(65536)  # closing with the request unread would reset the connection
        self._take_spare()

    def _take_spare(self) -> None:
        if self._spare is None:
            with suppress(OSError):
                self._spare = os.open(os.devnull, os.O_RDONLY)

    def _free_spare(self) -> None:
        if self._spare is not None:
            os.close(self._spare)
            self._spare = None


def _refusal() -> bytes:
    response = error_response(overloaded(), "unknown")
    body = response.body or ""
    headers = {**response.headers, "Content-Length": len(body), "Connection": "close"}
    lines = ["HTTP/1.1 503 Service Unavailable", *(f"{name}: {value}" for name, value in headers.items()), "", body]
    return "\r\n".join(lines).encode()
