"""A proxy on loopback that ends TLS, as one stands before a gateway on a server."""

import asyncio
import ssl
from contextlib import contextmanager, suppress

from anyio.from_thread import start_blocking_portal


@contextmanager
def tls_proxy(certificate, port):
    """Gives its https URL. Whatever it gets goes on to that port, as plain HTTP."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    connections = {}

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.transport.abort()

    async def forward(reader, writer):
        connections[asyncio.current_task()] = writer
        inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))

    async def stop(server):
        server.close()
        for writer in connections.values():
            writer.transport.abort()
        await asyncio.gather(*connections)

    async def start():
        return await asyncio.start_server(forward, "127.0.0.1", 0, ssl=context)

    with start_blocking_portal() as portal:
        server = portal.call(start)
        try:
            yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            portal.call(stop, server)
