"""Keeps a stack's processes running, and their ids on record."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from fanboard.local.child import Child
from fanboard.local.state import Process, State

_STEADY_SECONDS = 10
_FIRST_DELAY_SECONDS = 0.5
_LONGEST_DELAY_SECONDS = 5

# The API finishes its requests while there is still a worker to answer them.
_STOP_ORDER = ("api", "beat", "worker", "verifier", "redis", "postgres")


def restart_delay(uptime: float, last_delay: float | None) -> float:
    """No wait after a first death or a steady run, and twice as long after each early one."""
    if last_delay is None or uptime >= _STEADY_SECONDS:
        return 0
    return min(max(2 * last_delay, _FIRST_DELAY_SECONDS), _LONGEST_DELAY_SECONDS)


@dataclass
class _Watch:
    child: Child
    started: float = 0
    delay: float | None = None
    restart_at: float | None = None
    process: Process | None = None


class Supervisor:
    def __init__(self, home: Path, say: Callable[[str], None]) -> None:
        self._say = say
        self._watches: dict[str, _Watch] = {}
        self._state = State(home=home.resolve(), supervisor=Process.of("supervisor", os.getpid()))
        self._state.write()

    def announce(self, database_url: str, redis_url: str) -> None:
        """Let the operator's commands find the servers."""
        self._state.database_url, self._state.redis_url = database_url, redis_url
        self._state.write()

    def start(self, child: Child) -> None:
        self._watches[child.name] = watch = _Watch(child)
        self._spawn(watch)
        self._state.write()

    def require_all_running(self) -> None:
        """Until the stack has been ready, a child that ends is a fault to report, not one to ride out."""
        for watch in self._watches.values():
            if watch.child.pid is None:
                raise watch.child.failure("did not start")

    def tend(self) -> None:
        """One round of supervision. It never waits."""
        for watch in self._watches.values():
            watch.child.rotate_log()
            if watch.child.pid is None:
                self._revive(watch)

    def stop(self) -> None:
        for name in _STOP_ORDER:
            if watch := self._watches.get(name):
                watch.child.stop()

    def _revive(self, watch: _Watch) -> None:
        child, now = watch.child, time.monotonic()
        if watch.restart_at is None:
            watch.delay = restart_delay(now - watch.started, watch.delay)
            watch.restart_at = now + watch.delay
            code = child.exit_code or 0
            how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
            when = f"in {watch.delay:g} s" if watch.delay else "now"
            self._say(f"{child.name} {how}, and starts again {when}. Its log is {child.log}.")
        if now >= watch.restart_at:
            try:
                self._spawn(watch)
                self._state.write()
            except OSError as error:  # Memory and disk may come back, so the others are kept running.
                self._say(f"While starting {child.name} again: {error}")

    def _spawn(self, watch: _Watch) -> None:
        watch.started, watch.restart_at = time.monotonic(), None
        watch.child.spawn()
        if pid := watch.child.pid:
            with suppress(psutil.NoSuchProcess):
                watch.process = Process.of(watch.child.name, pid)
        self._state.children = [each.process for each in self._watches.values() if each.process]
