"""A worker that is cut off from the database takes no tasks, and does not claim those that it holds.

Otherwise it would swallow its share of every renewal, while the other workers' pulses kept leases running. A
database that refuses connections is not meant: then requests fail at once, and their callers are told why.
"""

import os
import threading
import time
from collections.abc import Callable

_PAUSE_SECONDS = 0.5
_SILENCE_SECONDS = 1.5

# By process, since the child of a prefork pool has no thread that would bring it up to date.
_prompt_at: dict[int, float] = {}


def start(ask_database: Callable[[], object]) -> None:
    def watch() -> None:
        while True:
            asked_at = time.monotonic()
            try:
                ask_database()
                has_answered = True
            except Exception:
                has_answered = time.monotonic() - asked_at < _SILENCE_SECONDS
            if has_answered:
                _prompt_at[os.getpid()] = time.monotonic()
            time.sleep(_PAUSE_SECONDS)

    _prompt_at[os.getpid()] = time.monotonic()
    threading.Thread(target=watch, name="database watch", daemon=True).start()


def is_cut_off() -> bool:
    now = time.monotonic()
    return now - _prompt_at.get(os.getpid(), now) > _PAUSE_SECONDS + _SILENCE_SECONDS
