"""The whole stack on one machine: what `fanboard up` does, from an empty home to the last child's exit."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import SecretStr

from fanboard.connection import Connection
from fanboard.home import local_actor
from fanboard.local import encryption_key
from fanboard.local.commands import FANBOARD, Launcher
from fanboard.local.files import write_private
from fanboard.local.occupancy import occupying
from fanboard.local.ports import HOST, free_port
from fanboard.local.postgres import Postgres
from fanboard.local.readiness import knows_key, wait_until_ready
from fanboard.local.redis import Redis
from fanboard.local.signals import until_signalled
from fanboard.local.state import State
from fanboard.local.supervisor import Supervisor
from fanboard_domain.board.verdicts import SMALL_GATE, SummaryModel, require_supported
from fanboard_domain.errors import Unavailable
from fanboard_domain.messages import Queue
from fanboard_domain.settings import Settings

Say = Callable[[str], None]

_TICK_SECONDS = 0.2


def run_stack(
    home: Path, port: int, say: Say, greet: Callable[[Connection], None], *, parent: int | None = None
) -> None:
    """Run until a signal comes, or until `parent` is no longer this process's parent."""
    settings = Settings.read(os.environ)
    with until_signalled(), occupying(home):
        free_port(port)  # Refuse now rather than after the downloads.
        supervisor = Supervisor(home, say)
        try:
            connection = _start(supervisor, home, port, settings, say)
            write_private(home / "connection.json", connection.model_dump_json())
            greet(connection)
            while parent in (None, os.getppid()):
                supervisor.tend()
                time.sleep(_TICK_SECONDS)
        finally:
            (home / "connection.json").unlink(missing_ok=True)
            say("Stopping.")
            supervisor.stop()


@contextmanager
def running_stack(
    home: Path | None = None, *, port: int = 0, env: Mapping[str, str] | None = None, apart: bool = False
) -> Iterator[Connection]:
    """Run `fanboard up` as a process for the length of the block, with its progress on standard error.

    Without `home` the stack has a temporary one. `env` is laid over this process's environment, and an
    empty value unsets a setting. `State.read(home)` lists the processes. The stack ends with this process.
    With `apart`, the terminal's Ctrl-C does not reach it, so this process can still use it while stopping.
    """
    with ExitStack() as cleanup:
        home = home or Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fanboard-")))
        up = subprocess.Popen(
            [*FANBOARD, "up", "--port", str(port), "--parent", str(os.getpid())],
            env={**os.environ, **(env or {}), "FANBOARD_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            start_new_session=apart,
        )
        cleanup.callback(up.wait)
        cleanup.callback(up.terminate)
        while not (connection := _connection_of(home, up.pid)):
            if up.poll() is not None:
                raise Unavailable("The stack did not start. The reason is printed above.")
            time.sleep(0.05)
        yield connection


def running_already(home: Path) -> Connection | None:
    """A stack that is starting or stopping is waited for, since no other could start beside it."""
    while (state := State.read(home)) and state.supervisor.alive:
        if connection := _connection_of(home, state.supervisor.pid):
            return connection
        time.sleep(_TICK_SECONDS)
    return None


def _connection_of(home: Path, supervisor: int) -> Connection | None:
    """A supervisor goes on record only after it has removed its predecessor's connection.json."""
    state = State.read(home)
    if state and state.supervisor.pid == supervisor and (home / "connection.json").exists():
        return Connection.model_validate_json((home / "connection.json").read_bytes())
    return None


def _start(supervisor: Supervisor, home: Path, port: int, settings: Settings, say: Say) -> Connection:
    model = settings.default_model or SummaryModel(name=SMALL_GATE)
    _prepare_models(model, settings.round_model, say)
    database_url = _server(Postgres, settings.database_url, supervisor, home, say)
    redis_url = _server(Redis, settings.redis_url, supervisor, home, say)
    supervisor.announce(database_url, redis_url)
    chosen = {
        "FANBOARD_DATABASE_URL": database_url,
        "FANBOARD_REDIS_URL": redis_url,
        "FANBOARD_SUMMARY_MODEL": model.name,
    }
    if keys := encryption_key.find_or_make(home):
        chosen["FANBOARD_ENCRYPTION_KEY"] = keys.get_secret_value()
    launcher = Launcher(home / "logs", {**os.environ, **chosen})
    # Processes elsewhere may share a database of the user's own, and not have the key yet.
    launcher.run("migrate", *([] if settings.database_url else ["--encrypt"]))

    say(f"Starting the API, two workers and beat. Notes are verified by {model.name}.")
    port = free_port(port)
    supervisor.start(launcher.child("api", "--host", HOST, "--port", str(port)))
    # A process for each queue, since the threads of one would share a core.
    supervisor.start(launcher.child("worker", "--queue", Queue.MUTATIONS))
    supervisor.start(launcher.child("worker", "--queue", Queue.VERIFICATION, name="verifier"))
    supervisor.start(launcher.child("beat"))
    key_file = home / "api_key"
    if not key_file.exists():
        _make_key(launcher, key_file)
    wait_until_ready(port, supervisor.require_all_running, say)
    if not knows_key(port, key_file.read_text().strip()):
        say("This home's API key is revoked or belongs to another database, so it gets a new one.")
        _make_key(launcher, key_file)
    supervisor.require_all_running()
    return Connection(url=f"http://{HOST}:{port}", api_key=key_file.read_text().strip())


def _prepare_models(model: SummaryModel, round_model: str | None, say: Say) -> None:
    require_supported(model.name)
    require_supported(round_model)
    if model.is_small_gate or model.has_gate_first:
        from fanboard_llm.gate.base import fetch  # It loads NumPy.

        fetch(say)


def _server(
    kind: type[Postgres | Redis], configured: SecretStr | None, supervisor: Supervisor, home: Path, say: Say
) -> str:
    """The URL of the user's own server, or else of a private one, started now."""
    if configured:
        return configured.get_secret_value().strip()
    server = kind(home)
    say(f"Starting {server.name}.")
    supervisor.start(server)
    server.wait_until_ready()
    return server.url


def _make_key(launcher: Launcher, key_file: Path) -> None:
    created = launcher.run("tenant", "create", "default", "--exist-ok", "--actor", local_actor())
    write_private(key_file, json.loads(created)["api_key"])
