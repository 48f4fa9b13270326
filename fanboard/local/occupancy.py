"""One supervisor a home, and a clean home for it whatever became of the last one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from fanboard.local.child import kill_tree
from fanboard.local.state import State
from fanboard_domain.errors import Conflict, Invalid


@contextmanager
def occupying(home: Path) -> Iterator[None]:
    """Hold the home's lock. The system frees it when this process ends, however that happens."""
    lock = FileLock(home / "stack.lock", blocking=False)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        state = State.read(home)
        holder = f" (process {state.supervisor.pid})" if state else ""
        raise Conflict(
            f"A stack is already running in {home}{holder}. Stop it first, or choose another FANBOARD_HOME."
        ) from None
    except OSError as error:
        raise Invalid(f"Cannot keep a stack in {home}: {error.strerror}. Set FANBOARD_HOME.") from None
    try:
        _clear(home)
        yield
    finally:
        _clear(home)
        lock.release()


def _clear(home: Path) -> None:
    """End what is on record as running. Every part survives being killed, so none is waited for."""
    (home / "connection.json").unlink(missing_ok=True)
    if state := State.read(home):
        for orphan in reversed(state.children):
            if orphan.alive:
                kill_tree(orphan.pid)
    State.erase(home)
