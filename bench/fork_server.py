"""Starting Python processes in a fraction of a second, as forks of one that has imported the large libraries.

Imports cost a worker about ten seconds and an API four. A fork is a process like any other, with an id,
signals and an exit code of its own. It has its own environment too.

The tests and the fault run start a server and name its socket in `VARIABLE`. Benchmarks start none, since
forks share memory.
"""

import gc
import importlib
import io
import json
import math
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from fanboard.local.child import Child, kill_tree

VARIABLE = "FORK_SERVER_SOCKET"

# None of these may read a setting or start a thread when it is imported.
_LIBRARIES = [
    "aiohttp.web",
    "alembic.command",
    "celery.apps.beat",
    "celery.apps.worker",
    "celery.bin.celery",
    "fanboard.client",
    "fanboard.coordination",
    "fanboard_domain.settings",
    "fastapi",
    "kombu.transport.redis",
    "litellm",
    "mcp.server",
    "openai.resources.chat",
    "prometheus_client",
    "psycopg",
    "pydantic_settings",
    "redis.asyncio",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.orm",
    "store.dispatch",
    "structlog",
    "uvicorn",
]
# Without these, importing litellm fetches files from the network and loads a .env file.
_OFFLINE = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
}
_PYTHON = [sys.executable, "-P", "-m"]


class Fork:
    """As much of `subprocess.Popen` as tests use, for a command that is `python -P -m ...`.

    The process leads a new session. Its streams are file descriptors, and its input is empty by default.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        stdin: int | None = None,
        stdout: int = 1,
        stderr: int = 2,
    ) -> None:
        words = list(map(str, command))
        if not _can_fork(command, env):
            raise ValueError(f"A fork needs a server, this PYTHONPATH and {_PYTHON}. The command is {words}.")
        order = {
            "arguments": words[len(_PYTHON) :],
            "env": dict(os.environ if env is None else env),
            "cwd": str(cwd or Path.cwd()),
        }
        self.returncode: int | None = None
        self._collecting = threading.Lock()
        self._line = socket.socket(socket.AF_UNIX)
        self._line.connect(os.environ[VARIABLE])
        with Path(os.devnull).open() as nothing:
            socket.send_fds(
                self._line, [b"\0"], [nothing.fileno() if stdin is None else stdin, stdout, stderr]
            )
        self._line.sendall(json.dumps(order).encode())
        self._line.shutdown(socket.SHUT_WR)
        self.pid = self._hear()

    def poll(self) -> int | None:
        with self._collecting, suppress(BlockingIOError):
            if self.returncode is None:
                self.returncode = self._hear(socket.MSG_DONTWAIT)
                self._line.close()
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while (code := self.poll()) is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(f"process {self.pid}", timeout or 0)
            time.sleep(0.01)
        return code

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def _hear(self, flags: int = 0) -> int:
        if not (number := self._line.recv(4, flags)):
            raise ConnectionError("The fork server has ended.")
        return int.from_bytes(number, signed=True)


class ForkedChild(Child):
    """A `Child` that is forked if it can be, and otherwise starts the usual way."""

    def __init__(self, *arguments: Any, cwd: Path | None = None) -> None:
        super().__init__(*arguments)
        self._cwd = cwd

    def spawn(self) -> None:
        if not _can_fork(self._command, self._env):
            self._spawn(self._command, cwd=self._cwd)
            return
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            fork = Fork(self._command, env=self._env, cwd=self._cwd, stdout=log.fileno(), stderr=log.fileno())
        self._process = cast("subprocess.Popen[bytes]", fork)


def run(command: Sequence[str | Path], env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    """`subprocess.run` with captured text, for a command that is `python -P -m ...`."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        fork = Fork(command, env=env, stdout=out.fileno(), stderr=errors.fileno())
        try:
            code = fork.wait()
        except BaseException:
            kill_tree(fork.pid)
            fork.wait()
            raise
        out.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(command, code, out.read(), errors.read())


@contextmanager
def serving() -> Iterator[None]:
    """Serve this process and its descendants. The libraries are imported when the first fork is ordered."""
    with tempfile.TemporaryDirectory(prefix="fanboard-forks-") as folder:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(path := f"{folder}/socket")
            listener.listen()
            command = [sys.executable, "-P", __file__]
            server = subprocess.Popen(command, stdin=listener.fileno(), start_new_session=True)
        os.environ[VARIABLE] = path
        try:
            yield
        finally:
            del os.environ[VARIABLE]
            server.terminate()
            server.wait()


def _can_fork(command: Sequence[str | Path], env: Mapping[str, str] | None) -> bool:
    """Another interpreter or PYTHONPATH could mean other code than the server has imported."""
    same_path = env is None or env.get("PYTHONPATH") == os.environ.get("PYTHONPATH")
    return VARIABLE in os.environ and same_path and list(command[: len(_PYTHON)]) == _PYTHON


def _import_libraries() -> None:
    gc.disable()
    os.environ.update(_OFFLINE)
    for name in _LIBRARIES:
        importlib.import_module(name)
    gc.freeze()  # A collection in a fork would copy every page.
    gc.enable()


def _collect_minders(*_: object) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _await_order() -> socket.socket:
    """Returns in a new process for each caller. The server itself never does."""
    with socket.socket(fileno=os.dup(0)) as listener:
        select.select([listener], [], [])
        _import_libraries()
        signal.signal(signal.SIGCHLD, _collect_minders)
        while True:
            line, _ = listener.accept()
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return line
            line.close()


def _take_order(line: socket.socket) -> Any:
    """Returns in the ordered process. Its parent stays behind to tell the caller its id and its exit code."""
    with line, line.makefile("rb") as text:
        _, streams, _, _ = socket.recv_fds(line, 1, 3)
        order = json.load(text)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        if pid := os.fork():
            with suppress(OSError):
                line.sendall(pid.to_bytes(4))
                line.sendall(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]).to_bytes(4, signed=True))
            os._exit(0)
    return order


def _become(order: Any) -> None:
    os.setsid()
    # A run under nohup, or in a script's background, ignores these, and its tests still send them.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["env"])
    tempfile.tempdir = None  # It was found in the environment of the server.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(line_buffering=sys.stdout.isatty())
    sys.argv = order["arguments"]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become(_take_order(_await_order()))
