"""The process that holds a local model. It answers one request at a time, and ends with its last client."""

import asyncio
import os
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from fanboard_domain.errors import FanboardError, Unavailable
from fanboard_llm.local.cache import LocalModel
from fanboard_llm.local.engine import Engine
from fanboard_llm.local.weights import prepare
from fanboard_llm.local.wire import MAX_LINE_BYTES, ChatRequest, ChatResponse


class ModelServer:
    def __init__(self, model: LocalModel) -> None:
        self._model = model
        self._engine: Engine | None = None
        self._turns = ThreadPoolExecutor(max_workers=1)
        self._clients = 0
        self._deserted = asyncio.Event()

    async def serve(self, listener: socket.socket) -> None:
        await asyncio.start_unix_server(
            self._attend, sock=listener, limit=MAX_LINE_BYTES, backlog=socket.SOMAXCONN
        )
        await self._deserted.wait()
        # Nothing needs saving, the engine cannot be interrupted, and a quantiser may be running in our group.
        os.killpg(os.getpid(), signal.SIGKILL)

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients += 1
        withdrawn = threading.Event()
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                line = await reader.readuntil()
                turn = asyncio.get_running_loop().run_in_executor(self._turns, self._answer, line, withdrawn)
                turn.add_done_callback(lambda _: None if withdrawn.is_set() else writer.write(turn.result()))
                await reader.read()
        finally:
            withdrawn.set()
            writer.close()
            self._clients -= 1
            if not self._clients:
                self._deserted.set()

    def _answer(self, line: bytes, withdrawn: threading.Event) -> bytes:
        if withdrawn.is_set():
            return b""
        try:
            answer = self._loaded().answer(ChatRequest.model_validate_json(line), withdrawn)
        except FanboardError as error:
            answer = ChatResponse(error=error.detail)
        except BaseException as error:  # A panic in the engine is no Exception. Its text may quote a note.
            answer = ChatResponse(error=f"It could not take the request ({type(error).__name__}).")
        return answer.model_dump_json().encode() + b"\n"

    def _loaded(self) -> Engine:
        if self._engine is None:
            prepare(self._model.name, lambda line: print(line, flush=True))
            try:
                self._engine = Engine(self._model.weights)
            except (OSError, ValueError) as error:
                raise Unavailable(
                    f"It could not be loaded ({error}). Delete {self._model.weights} to have it made again."
                ) from None
        return self._engine


if __name__ == "__main__":
    asyncio.run(ModelServer(LocalModel.named(sys.argv[1])).serve(socket.socket(fileno=int(sys.argv[2]))))
