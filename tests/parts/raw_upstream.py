"""An MCP server that sends the very bytes that a call asks for, over any transport. It imports no SDK.

    with RawUpstream("sse") as server:            # or "json" or "events"; run as a script, it speaks stdio
        ...                                       # register server.url, and call its tool `say` with `result(...)`

The tool's arguments:

    parts     what to send: each a text, or [text, times]. A character is a byte. $ID is the request's id, $HELD that
              of the held call, and $N counts the repeats
    framed    false sends the parts as they are, with no `data:` before them and no line end after
    hold      answer only after the next call has been answered
    status, headers     of the HTTP response

The tool `held` says whether a call is being held. A server made with `pages` sends those parts as its list of tools.
"""

import json
import queue
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMAND = sys.executable, "-I", __file__
_READ_ONLY = {"inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


def result(*parts, id_last=False, **options):
    """Arguments that make the parts a call's result. The Python SDK puts the id first, and the TypeScript SDK last."""
    envelope = '"jsonrpc":"2.0","id":$ID'
    before, after = ('{"result":', f",{envelope}}}") if id_last else (f'{{{envelope},"result":', "}")
    return {"parts": [before, *parts, after], **options}


def rows(row, times, **options):
    return result('{"content":[],"structuredContent":{"rows":[', [f"{row},", times], "0]}}", **options)


def words(text, times=1, **options):
    return result('{"content":[{"type":"text","text":"', [text, times], '"}]}', **options)


class _Tools:
    def __init__(self, pages=None):
        self._pages, self._held, self._go_on = pages, None, threading.Event()
        self._is_holding = False

    def answer(self, request, write, before=b"", after=b""):
        """Calls `write` with each chunk of the answer."""
        asked = self._asked(request)
        if asked.get("hold"):
            self._go_on.clear()
            self._held, self._is_holding = request["id"], True
            self._go_on.wait(60)
            self._is_holding = False
        is_framed = asked.get("framed", True)
        try:
            write(self._chunks(asked["parts"], request["id"], *((before, after) if is_framed else (b"", b""))))
        finally:
            if request.get("params", {}).get("name") == "say" and not asked.get("hold"):
                self._go_on.set()

    def _asked(self, request):
        params = request.get("params", {})
        if request["method"] == "initialize":
            return result(json.dumps({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}))
        if request["method"] == "tools/list":
            tools = [{"name": name, **_READ_ONLY} for name in ("say", "held")]
            return result(*self._pages or [json.dumps({"tools": tools})])
        if request["method"] != "tools/call":
            return result("{}")
        return params["arguments"] if params["name"] == "say" else words("yes" if self._is_holding else "")

    def _chunks(self, parts, request_id, before, after):
        yield before
        for part in parts:
            text, times = (part, 1) if isinstance(part, str) else part
            data = text.replace("$ID", str(request_id)).replace("$HELD", str(self._held)).encode("latin-1")
            step = 2**16 // (len(data) + 1) + 1
            for start in range(0, times, step):
                batch = range(start, min(start + step, times))
                yield b"".join(data.replace(b"$N", b"%d" % n) for n in batch) if b"$N" in data else data * len(batch)
        yield after


class RawUpstream(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, transport, pages=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.transport, self.tools, self.streams = transport, _Tools(pages), []
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for stream in self.streams:
            stream.put(None)
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.streams.append(stream := queue.SimpleQueue())
        self._begin(200, {"content-type": "text/event-stream"})
        self._write([b"event: endpoint\ndata: /%d\n\n" % self.server.streams.index(stream)])
        for chunks in iter(stream.get, None):
            self._write(chunks)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        transport, answer = self.server.transport, self.server.tools.answer
        asked = request.get("params", {}).get("arguments", {})
        if transport == "sse" and self.path == "/mcp":
            self._begin(405, {})
        elif "id" not in request or "method" not in request:
            self._begin(202, {})
        elif transport == "sse":
            self._begin(202, {"content-length": "0"})
            answer(request, self.server.streams[int(self.path[1:])].put, b"data: ", b"\n\n")
        else:
            kind, frame = (
                ("application/json", ()) if transport == "json" else ("text/event-stream", (b"data: ", b"\n\n"))
            )
            self._begin(asked.get("status", 200), {"content-type": kind, **asked.get("headers", {})})
            answer(request, self._write, *frame)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _write(self, chunks):
        with suppress(OSError):  # the gateway has read enough
            for chunk in chunks:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    tools, writing = _Tools(), threading.Lock()

    def write_line(chunks):
        with writing:
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.buffer.flush()

    for message in map(json.loads, sys.stdin):
        if "id" in message and "method" in message:
            threading.Thread(target=tools.answer, args=(message, write_line, b"", b"\n"), daemon=True).start()
