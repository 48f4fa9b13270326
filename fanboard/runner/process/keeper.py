"""The parent of a program that has no sandbox. It sees to it that nothing of the program's is left alive.

    python keeper.py PIPE SIGNAL PROGRAM...

As a subreaper it inherits every orphan, so not even `setsid` gets away. A byte on the descriptor PIPE asks it
to stop the program with SIGNAL. If that pipe closes, the runner has died, and everything is killed at once.

It is run by path for each program, and so imports as little as it can.
"""

import ctypes
import os
import select
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
STOP_SECONDS = 5
_LEFTOVER_SECONDS = 1
_CANNOT_RUN = 127


def keep(pipe: int, stop_signal: int, arguments: list[str]) -> int:
    """Gives the exit status, as a shell would."""
    os.set_inheritable(pipe, False)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    woken, waking = os.pipe()
    os.set_blocking(waking, False)
    signal.set_wakeup_fd(waking, warn_on_full_buffer=False)
    for number in signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
        signal.signal(number, lambda *_: None)
    try:
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)
        program = os.posix_spawnp(arguments[0], arguments, os.environ, setpgroup=0, setsigdef=defaults)
    except OSError as error:
        print(f"{arguments[0]} could not be started: {error.strerror}", file=sys.stderr)
        return _CANNOT_RUN

    statuses: dict[int, int] = {}
    kill_at, watched = None, [woken, pipe]
    while _reap(statuses):
        if kill_at is None and program in statuses:
            kill_at = time.monotonic() + _LEFTOVER_SECONDS
            _signal_all(program, signal.SIGTERM)
        elif kill_at is not None and time.monotonic() >= kill_at:
            _signal_all(program, signal.SIGKILL)
        ready = select.select(watched, [], [], None if kill_at is None else 0.05)[0]
        if woken in ready:
            os.read(woken, 4096)
        if pipe in ready:
            if not os.read(pipe, 1):
                kill_at, watched = 0.0, [woken]
            elif kill_at is None:
                kill_at = time.monotonic() + STOP_SECONDS
                _signal_all(program, stop_signal)
    status = statuses[program]
    return status if status >= 0 else 128 - status


def _reap(statuses: dict[int, int]) -> bool:
    """Says whether any child is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses.setdefault(ended[0], os.waitstatus_to_exitcode(ended[1]))
    except ChildProcessError:
        return False
    return True


def _signal_all(program: int, number: int) -> None:
    for process in descendants(os.getpid()) if sys.platform == "linux" else [-program]:
        send_signal(process, number)


def send_signal(process: int, number: int) -> None:
    """To a process group, if `process` is negative."""
    try:  # noqa: SIM105  contextlib is slow to import.
        os.kill(process, number)
    except (ProcessLookupError, PermissionError):
        pass


def descendants(ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for process in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{process}/stat", "rb") as file:  # noqa: PTH123
                after_name = file.read().rpartition(b")")[2]
        except OSError:
            continue
        if after_name:
            children.setdefault(int(after_name.split()[1]), []).append(int(process))
    family = children.pop(ancestor, [])
    for member in family:
        family += children.pop(member, ())
    return family


if __name__ == "__main__":
    os._exit(keep(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
