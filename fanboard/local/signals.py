"""Ending a supervisor in good order, whenever the signal comes."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from fanboard.local.child import kill_tree


class _Stop(BaseException):
    """Not an Exception, so no library on the way up takes it for a fault of its own."""


@contextmanager
def until_signalled() -> Iterator[None]:
    """Unwind the block at the first SIGINT, SIGTERM or SIGHUP, and leave no process that it started.

    A later SIGINT kills the children instead of waiting for them. Other repeats change nothing.
    """
    inherited = set(psutil.Process().children())
    stopping = False

    def kill_children() -> None:
        for child in set(psutil.Process().children()) - inherited:
            kill_tree(child.pid)

    def handle(number: int, _frame: object) -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            raise _Stop
        if number == signal.SIGINT:
            kill_children()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it.
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        with suppress(_Stop):
            yield
    finally:
        stopping = True
        kill_children()
        for number, handler in before.items():
            signal.signal(number, handler)
