"""Savings for Fanboard's own short-lived processes. They change the interpreter, so no library uses them."""

import atexit
import gc
import sys


def trim_startup() -> None:
    """Call it before the client is imported."""
    # Where rich is installed, httpx loads it and pygments for a command line of its own. None refuses that.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Imports make many objects and little garbage, and what is left at exit need not be searched.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
