"""Cuts a server's bytes into messages for the inbox: a JSON body, the lines of a process, or an event stream.

Each reader yields what the SDK should see in their place. None holds more than one message, or decodes it as text.
"""

from collections.abc import AsyncGenerator, AsyncIterable

import anyio.lowlevel

from toolbay.domain import limits
from toolbay.upstream.mcp.inbox import Inbox, Message, Pending, not_mcp
from toolbay.upstream.net.http import TooLarge

# What a server may send between one request or answer and the next. Past it, the stream is ended.
MOST_MESSAGES = 200_000
MOST_LINES = 2_000_000
MOST_STREAM_BYTES = 256 * limits.MIB

_SLICE_BYTES = 64 * limits.KIB
_FIELD_BYTES = 16 * limits.KIB  # of an event's id, or of the address that an `endpoint` event gives


async def read_body(chunks: AsyncIterable[bytes], inbox: Inbox, own: Pending) -> AsyncGenerator[bytes]:
    message = inbox.new_message(own)
    async for chunk in chunks:
        message.add(chunk)
        if message.refusal:
            break
    if small := inbox.deliver(message, own) or inbox.settle(own, not_mcp()):
        yield small


async def read_lines(chunks: AsyncIterable[bytes], inbox: Inbox) -> AsyncGenerator[bytes]:
    meter, message = _Meter(inbox), None
    async for chunk in chunks:
        pieces = chunk.split(b"\n")
        await meter.count(chunk, len(pieces) - 1)
        for number, piece in enumerate(pieces, 1):
            ends_line = number < len(pieces)
            if message is None and (not piece or (ends_line and b"{" not in piece)):
                continue
            message = message or inbox.new_message(None)
            message.add(piece)
            if small := inbox.deliver(message, None) if ends_line else inbox.refuse_early(message, None):
                yield small
            if ends_line:
                message = None


async def read_events(chunks: AsyncIterable[bytes], inbox: Inbox, own: Pending | None) -> AsyncGenerator[bytes]:
    meter, events = _Meter(inbox), _Events(inbox, own)
    try:
        async for chunk in chunks:
            for start in range(0, len(chunk), _SLICE_BYTES):  # a compressed stream comes in far larger chunks
                piece = chunk[start : start + _SLICE_BYTES]
                await meter.count(piece, piece.count(b"\n") or piece.count(b"\r"))
                if small := events.feed(piece):
                    yield small
    except TooLarge as refusal:
        if own is None:
            raise
        # Raised, it would make the SDK resume the stream, and read it all again.
        if last := inbox.settle(own, refusal.with_traceback(None)):
            yield b"data: %s\n\n" % last


class _Meter:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox, self._since = inbox, inbox.exchanges
        self._lines = self._bytes = 0
        self._messages_before = inbox.messages

    async def count(self, chunk: bytes, lines: int) -> None:
        if self._since != self._inbox.exchanges:
            self._since, self._lines, self._bytes = self._inbox.exchanges, 0, 0
            self._messages_before = self._inbox.messages
        self._lines += lines
        self._bytes += len(chunk)
        if self._inbox.messages - self._messages_before > MOST_MESSAGES:
            raise TooLarge(MOST_MESSAGES, "messages")
        if self._lines > MOST_LINES:
            raise TooLarge(MOST_LINES, "lines")
        if self._bytes > MOST_STREAM_BYTES:
            raise TooLarge(MOST_STREAM_BYTES)
        if lines > 100 or len(chunk) >= _SLICE_BYTES:
            await anyio.lowlevel.checkpoint()  # every other server's calls share this event loop


class _Events:
    """Rewrites an event stream, with each event's data replaced by what the inbox gives for it."""

    def __init__(self, inbox: Inbox, own: Pending | None) -> None:
        self._inbox, self._own = inbox, own
        self._line = b""  # the current line so far, unless it is data
        self._in_data = self._after_cr = False
        self._fields: dict[bytes, bytes] = {}
        self._data: Message | None = None

    def feed(self, chunk: bytes) -> bytes:
        skip = self._after_cr and chunk.startswith(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        *lines, rest = chunk[skip:].replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        out = []
        for line in lines:
            self._add(line)
            out.append(self._end_line())
        self._add(rest)
        if self._data and (small := self._inbox.refuse_early(self._data, self._own)):
            out.append(b"data: %s\n\n" % small)
        return b"".join(out)

    def _add(self, piece: bytes) -> None:
        if not self._in_data:
            self._line += piece
            if not self._line.startswith(b"data:"):
                self._line = self._line[:_FIELD_BYTES]
                return
            piece = (b"\n" if self._data else b"") + self._line.removeprefix(b"data:")
            self._in_data = True
        self._data = self._data or self._inbox.new_message(self._own)
        self._data.add(piece)

    def _end_line(self) -> bytes:
        line, self._line, self._in_data = self._line, b"", False
        if not line:
            return self._end_event()
        name, _, value = line.partition(b":")
        if name in (b"event", b"id", b"retry"):
            self._fields[name] = value.removeprefix(b" ")
        return b""

    def _end_event(self) -> bytes:
        fields, data, self._fields, self._data = self._fields, self._data, {}, None
        kind = fields.pop(b"event", b"") or b"message"
        if data and kind == b"message" and (data.head.strip() or data.tail.strip()):
            if small := self._inbox.deliver(data, self._own):
                fields[b"data"] = small
        elif data:
            text = data.take()[:_FIELD_BYTES]
            if kind == b"endpoint" and not self._own:
                fields |= {b"event": kind, b"data": text.removeprefix(b" ").partition(b"\n")[0]}
        return b"".join(b"%s: %s\n" % field for field in fields.items()) + b"\n" if fields else b""
