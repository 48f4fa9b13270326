"""The gate in this process: loaded once, and run on a thread for each core."""

import asyncio
import logging
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING

from fanboard_domain.board.verdicts import Candidate
from fanboard_domain.errors import Unavailable
from fanboard_llm.gate.wire import Doubts

if TYPE_CHECKING:
    from fanboard_llm.gate.model import Gate

_log = logging.getLogger(__name__)
_threads = ThreadPoolExecutor(os.cpu_count(), "gate")
_loading = threading.Lock()


async def doubts_about(notes: Sequence[Candidate]) -> list[Doubts]:
    """A request has one note under way at a time, so a flood of them cannot shut a later one out."""
    return [await asyncio.get_running_loop().run_in_executor(_threads, _doubts, note) for note in notes]


def loaded() -> "Gate":
    with _loading:
        return _load()


def _doubts(note: Candidate) -> Doubts:
    return loaded().doubts(note)


@cache
def _load() -> "Gate":
    from fanboard_llm.gate import base  # Only a process that uses the gate pays for NumPy and the runtime.
    from fanboard_llm.gate.model import Gate

    folder = base.fetch(_log.info)
    try:
        return Gate(folder)
    except Exception as error:  # The tokenizer raises a bare Exception.
        raise Unavailable(
            f"The small gate could not be loaded ({error}). Delete {folder.parents[1]} to fetch it again."
        ) from None
