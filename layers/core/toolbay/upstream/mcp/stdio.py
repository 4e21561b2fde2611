"""MCP over a child process's pipes.

The SDK's own stdio transport buffers a line without limit, drops what a failing server said, and leaves the process
running when the gateway is killed.
"""

import os
import signal
import subprocess
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, ObjectReceiveStream, ObjectSendStream, Process
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from toolbay.domain import limits
from toolbay.domain.connectors import Command
from toolbay.upstream.mcp.framing import read_lines
from toolbay.upstream.mcp.inbox import Inbox

# Behind a company's proxy, uvx and npx cannot fetch a server without these.
_PROXY_SETTINGS = "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"
_CERTIFICATE_SETTINGS = "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"
_GRACE_SECONDS = 1
_STDERR_BYTES = 32 * limits.KIB

# Waits on a pipe that only the gateway holds open, so it wakes however the gateway ends.
_WATCHDOG = f'read _; kill -TERM -"$0" && sleep {_GRACE_SECONDS} && kill -KILL -"$0"'


class NotStarted(Exception):
    pass


class Exited(Exception):
    """`said` is the end of the process's standard error, which may hold a secret."""

    def __init__(self, status: int | None, said: str) -> None:
        super().__init__(status)
        self.status, self.said = status, said


def network_settings() -> dict[str, str]:
    """The part of the gateway's own environment that every command gets."""
    wanted = _PROXY_SETTINGS + _CERTIFICATE_SETTINGS
    return {name: value for name, value in os.environ.items() if name.upper() in wanted}


@asynccontextmanager
async def child_process(command: Command, environment: Mapping[str, str], inbox: Inbox) -> AsyncIterator[Any]:
    incoming, read = anyio.create_memory_object_stream[SessionMessage | Exception]()
    write, outgoing = anyio.create_memory_object_stream[SessionMessage]()
    with incoming, read, write, outgoing:
        async with _running(command, environment) as process, anyio.create_task_group() as tasks:
            assert process.stdin
            tasks.start_soon(_read_output, process, inbox, incoming)
            tasks.start_soon(_write_input, process.stdin, outgoing)
            yield read, write
            tasks.cancel_scope.cancel()


@asynccontextmanager
async def _running(command: Command, environment: Mapping[str, str]) -> AsyncIterator[Process]:
    with anyio.CancelScope(shield=True):
        process = await _start(command, environment)
        watchdog = await anyio.open_process(
            ["/bin/sh", "-c", _WATCHDOG, str(process.pid)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process)
            watchdog.kill()
            await watchdog.aclose()


async def _start(command: Command, environment: Mapping[str, str]) -> Process:
    try:
        return await anyio.open_process(
            [command.program, *command.arguments],
            cwd=command.folder,
            env={**get_default_environment(), **network_settings(), "PATH": command.path, **environment},
            start_new_session=True,  # launchers such as npx start the real server as a child, and all must end
        )
    except OSError as error:
        is_not_on_path = isinstance(error, FileNotFoundError) and "/" not in error.filename
        cause = "No program on its PATH has this name" if is_not_on_path else error.strerror
        raise NotStarted(f"{cause}: {error.filename}") from None
    except ValueError as error:
        raise NotStarted(str(error)) from None


async def _stop(process: Process) -> None:
    """In the order that the specification gives: close its input, then ask, then insist."""
    assert process.stdin
    with anyio.move_on_after(_GRACE_SECONDS), suppress(OSError, anyio.BrokenResourceError):
        await process.stdin.aclose()
    for ending in (signal.SIGTERM, signal.SIGKILL):
        await _wait_for_exit(process)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, ending)
    with anyio.move_on_after(_GRACE_SECONDS):
        await process.aclose()


async def _wait_for_exit(process: Process) -> None:
    with anyio.move_on_after(_GRACE_SECONDS):
        await process.wait()


async def _read_output(process: Process, inbox: Inbox, incoming: ObjectSendStream[SessionMessage | Exception]) -> None:
    assert process.stdout
    assert process.stderr
    stderr_tail = bytearray()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_keep_tail, process.stderr, stderr_tail)
        async with aclosing(read_lines(process.stdout, inbox)) as messages:
            async for message in messages:
                await incoming.send(SessionMessage(jsonrpc_message_adapter.validate_json(message)))
        tasks.cancel_scope.deadline = anyio.current_time() + _GRACE_SECONDS
        await process.wait()
    raise Exited(process.returncode, stderr_tail.decode(errors="replace"))


async def _keep_tail(stderr: ByteReceiveStream, stderr_tail: bytearray) -> None:
    async for chunk in stderr:
        stderr_tail += chunk
        del stderr_tail[:-_STDERR_BYTES]


async def _write_input(stdin: ByteSendStream, outgoing: ObjectReceiveStream[SessionMessage]) -> None:
    async for sent in outgoing:
        with suppress(OSError, anyio.BrokenResourceError, anyio.ClosedResourceError):  # `_read_output` reports the exit
            await stdin.send(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
