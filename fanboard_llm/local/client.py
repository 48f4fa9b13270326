"""Reaching the machine's model server, and starting it if there is none."""

import asyncio
import os
import select
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from filelock import FileLock

from fanboard_llm.local.cache import LocalModel
from fanboard_llm.local.wire import MAX_LINE_BYTES, ChatRequest, ChatResponse

_LONGEST_SOCKET_PATH = 103

_holds: dict[LocalModel, socket.socket] = {}
"""An idle connection to each server that this process uses. A server lives as long as anyone holds one."""
_holds_lock = threading.Lock()


async def ask(model: LocalModel, request: ChatRequest) -> ChatResponse:
    if len(os.fsencode(model.socket)) > _LONGEST_SOCKET_PATH:
        return ChatResponse(
            error=f"{model.socket} is too long for a socket. Set XDG_CACHE_HOME to a shorter path."
        )
    for pause in (0, 1):  # The first try may meet a server that is leaving, and has yet to close its socket.
        await asyncio.sleep(pause)
        await asyncio.to_thread(_hold, model)
        with suppress(ConnectionError, FileNotFoundError, asyncio.IncompleteReadError):
            return await _exchange(model, request)
    return ChatResponse(
        error=f"Its server stopped. Look in {model.log}, and check that there is enough memory."
    )


def release() -> None:
    """Let go of every server, as the end of this process would."""
    with _holds_lock:
        while _holds:
            _holds.popitem()[1].close()


async def _exchange(model: LocalModel, request: ChatRequest) -> ChatResponse:
    reader, writer = await asyncio.open_unix_connection(model.socket, limit=MAX_LINE_BYTES)
    try:
        writer.write(request.model_dump_json().encode() + b"\n")
        return ChatResponse.model_validate_json(await reader.readuntil())
    finally:
        writer.transport.abort()


def _hold(model: LocalModel) -> None:
    with _holds_lock:
        if held := _holds.pop(model, None):
            if not _has_ended(held):
                _holds[model] = held
                return
            held.close()
        model.socket.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(model.socket.with_suffix(".lock")):
            try:
                _holds[model] = _connect(model)
            except (FileNotFoundError, ConnectionRefusedError):
                _holds[model] = _start(model)


def _has_ended(hold: socket.socket) -> bool:
    """The server writes nothing on a hold, so any event is its end."""
    events = select.poll()
    events.register(hold, select.POLLIN)
    return bool(events.poll(0))


def _connect(model: LocalModel) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(str(model.socket))
    except OSError:
        connection.close()
        raise
    return connection


def _start(model: LocalModel) -> socket.socket:
    """The socket is made here and handed over, so that clients can queue on it while the server starts."""
    model.socket.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener, model.log.open("wb") as log:
        listener.bind(str(model.socket))
        listener.listen(socket.SOMAXCONN)
        hold = _connect(model)
        search_path = os.pathsep.join(sys.path)  # In this order, a user's `verifier.py` cannot hide ours.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "fanboard_llm.local.server", model.name, str(listener.fileno())],
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | {"RUST_LOG": "error", "NO_COLOR": "1", "PYTHONPATH": search_path},
            process_group=0,  # Other stacks may still need it when this one is interrupted.
        )
    threading.Thread(target=server.wait, name="model-server-reaper", daemon=True).start()
    return hold
